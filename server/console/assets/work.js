// The pages under Work: parts that wait for a host, menus, and the choice of a time zone.
import { refresh } from "./console.js";

// Each has a request of its own, so that one host holds up no other.
for (const waiting of document.querySelectorAll("[data-pending]")) refresh(waiting.parentElement);

document.addEventListener("refreshed", ({ target }) => {
  const title = target.querySelector("[data-title]")?.dataset.title;
  const heading = document.querySelector("h1");
  if (!title || heading.textContent === title) return;
  heading.textContent = title;
  document.title = `${title} · Toolyard`;
});

const openMenu = () => document.querySelector(".menu[open]");
for (const kind of ["click", "focusin"]) {
  document.addEventListener(kind, ({ target }) => {
    // Safari gives a clicked button no focus, which then goes to the main part.
    if (!openMenu()?.contains(target) && !(kind === "focusin" && target.matches("main"))) openMenu()?.removeAttribute("open");
  });
}
document.addEventListener("keydown", ({ key }) => {
  const menu = openMenu();
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

const zone = document.querySelector(".schedule [name=timezone]");
if (zone) {
  const known = document.createElement("datalist");
  known.id = "zones";
  known.append(...Intl.supportedValuesOf("timeZone").map((name) => new Option(name)));
  zone.after(known);
  zone.setAttribute("list", known.id);
  if (zone.closest("[data-guess-zone]")) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
}
