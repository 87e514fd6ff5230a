// What every page has: live regions, filters that act as one types, copy buttons and local times.
// An area's own module may import what is exported here.

/** Posts fields as a form of this page would, and returns the response. */
export function post(url, fields = {}, headers = {}) {
  const body = new URLSearchParams(fields);
  body.set("csrf", document.querySelector("meta[name=csrf]").content);
  return fetch(url, { method: "POST", body, headers });
}

// XMLHttpRequest parses a page without passing it through a string, which the content security policy forbids.
function load(url) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", url);
    request.responseType = "document";
    request.setRequestHeader("X-Refresh", "1");
    request.onloadend = () => resolve(request);
    request.send();
  });
}

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function localize(root) {
  for (const time of root.querySelectorAll("time[data-local]")) time.textContent = localTime.format(new Date(time.dateTime));
}

/** Makes a node like another, and keeps what it can of it, so that focus, typed text and scrolling survive. */
export function morph(node, next) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== next.nodeValue) node.nodeValue = next.nodeValue;
    return;
  }
  if (node.isEqualNode(next) || node.matches("[data-keep], [aria-busy]")) return;
  for (const name of new Set([...node.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  // A form's own id property is hidden by a field with that name.
  const key = (child) => `${child.nodeName}#${child.getAttribute?.("id") ?? ""}`;
  const wanted = [...next.childNodes];
  const keys = new Set(wanted.map(key));
  for (const child of [...node.childNodes]) if (!keys.has(key(child))) child.remove();
  let place = node.firstChild;
  for (const child of wanted) {
    let match = place;
    while (match && key(match) !== key(child) && !key(child).endsWith("#")) match = match.nextSibling;
    if (!match || key(match) !== key(child)) {
      node.insertBefore(child, place);
      continue;
    }
    if (match === place) place = place.nextSibling;
    else node.insertBefore(match, place);
    morph(match, child);
  }
  while (place) {
    const rest = place.nextSibling;
    place.remove();
    place = rest;
  }
}

const sourceOf = (region) => new URL(region.dataset.source ?? location.href, location.href).href.split("#")[0];
const due = new WeakMap();
let restUntil = 0;

/** Brings regions that share a source up to date. Each then gets the event "refreshed". */
export async function refresh(...regions) {
  const source = sourceOf(regions[0]);
  const reply = await load(source);
  // Polling leaves half of the session's rate limit to the person.
  const header = (name) => Number(reply.getResponseHeader(`RateLimit-${name}`));
  if (header("Remaining") < header("Limit") / 2) restUntil = Date.now() + header("Reset") * 1000;
  if (source !== sourceOf(regions[0]) || reply.status === 0 || reply.status === 429 || reply.status >= 500) return;
  if (reply.responseURL !== source) return location.assign(reply.responseURL);
  if (reply.response) localize(reply.response);
  for (const region of regions) {
    const next = reply.response?.getElementById(region.id);
    // The server says only once what a form did, and it stays in sight.
    const flash = region.querySelector("#flash");
    if (flash) next?.querySelector(".page-header")?.after(flash.cloneNode(true));
    if (next) morph(region, next);
    else delete region.dataset.live;
    region.dispatchEvent(new Event("refreshed", { bubbles: true }));
  }
}

function refreshDue() {
  const now = Date.now();
  const later = (region) => due.set(region, Date.now() + region.dataset.live * 1000);
  const regions = [...document.querySelectorAll("[data-live]")];
  regions.filter((region) => !due.has(region)).forEach(later);
  if (document.hidden || now < restUntil || document.querySelector("button[aria-busy]")) return;
  for (const group of Map.groupBy(regions, sourceOf).values()) {
    if (!group.some((region) => due.get(region) <= now)) continue;
    for (const region of group) due.set(region, Infinity);
    refresh(...group).finally(() => group.forEach(later));
  }
}

let typing;
document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.dataset.refreshes) return;
  clearTimeout(typing);
  typing = setTimeout(() => {
    const url = new URL(form.getAttribute("action"), location.href);
    url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", url);
    refresh(document.getElementById(form.dataset.refreshes));
  }, 150);
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copies]");
  if (!button) return;
  const text = document.getElementById(button.dataset.copies);
  const label = button.querySelector("span");
  try {
    await navigator.clipboard.writeText(text.textContent);
    label.textContent = "Copied";
  } catch {
    // There is no clipboard over plain HTTP, except on loopback.
    getSelection().selectAllChildren(text);
    label.textContent = "Selected";
  }
  setTimeout(() => (label.textContent = "Copy"), 2000);
});

// A form is sent once, and its button shows that it is at work. This comes after an area's own listeners.
addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || form.getAttribute("method") !== "post" || !document.body.matches(".shell")) return;
  if (form.querySelector("button[aria-busy]")) event.preventDefault();
  else submitter?.setAttribute("aria-busy", "true");
});
const settle = () => document.querySelectorAll("button[aria-busy]").forEach((button) => button.removeAttribute("aria-busy"));
addEventListener("pageshow", settle);
globalThis.navigation?.addEventListener("navigateerror", settle);

localize(document);
setInterval(refreshDue, 250);
