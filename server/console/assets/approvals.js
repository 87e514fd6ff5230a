// Keeps the queue current without moving anything in it, so that a tap meant for one call never lands on another.
// A new call is added at the end, and its buttons work only after a moment. A settled one keeps its place and size.
import { post, refresh } from "./console.js";

const armAfter = 1000;
const queue = document.getElementById("queue");
const incoming = document.getElementById("incoming");

const cardOf = (id) => queue.querySelector(`[data-approval="${CSS.escape(id)}"]`);

function askAboutOpenCards() {
  const open = [...queue.querySelectorAll("[data-approval]:not(:has(.verdict))")].map((card) => ["open", card.dataset.approval]);
  incoming.dataset.source = "/approvals/incoming" + (open.length ? `?${new URLSearchParams(open)}` : "");
}

function settle(card, verdict) {
  const decision = card.querySelector(".decision");
  const hadFocus = decision.contains(document.activeElement);
  decision.querySelector(".verdict")?.remove();
  decision.append(verdict);
  if (hadFocus) verdict.focus({ preventScroll: true });
}

function takeIncoming() {
  for (const verdict of incoming.querySelectorAll("[data-settles]")) settle(cardOf(verdict.dataset.settles), verdict);
  for (const card of incoming.querySelectorAll("[data-approval]")) {
    if (cardOf(card.dataset.approval)) continue;
    const buttons = card.querySelector(".buttons");
    buttons.inert = true;
    document.getElementById("idle")?.remove();
    queue.append(card);
    // Timers run in a hidden tab too, but frames do not.
    requestAnimationFrame(() => setTimeout(() => (buttons.inert = false), armAfter));
  }
  askAboutOpenCards();
}

function failureOf(form) {
  const verdict = Object.assign(document.createElement("p"), { className: "verdict bad", tabIndex: -1 });
  verdict.append("That did not work.", Object.assign(document.createElement("a"), { href: form.getAttribute("action"), textContent: "Open the call" }));
  return verdict;
}

async function decide(event) {
  const { target: form, submitter } = event;
  event.preventDefault();
  if (form.querySelector("[aria-busy]")) return;
  submitter.setAttribute("aria-busy", "true");
  const reply = await post(form.getAttribute("action"), new FormData(form, submitter)).catch(() => null);
  if (reply && new URL(reply.url).pathname !== form.getAttribute("action")) return location.assign(reply.url);
  await refresh(incoming);
  submitter.removeAttribute("aria-busy");
  const card = form.closest("[data-approval]");
  if (!reply?.ok && !card.querySelector(".verdict")) settle(card, failureOf(form));
}

if (queue) {
  askAboutOpenCards();
  incoming.addEventListener("refreshed", takeIncoming);
  queue.addEventListener("submit", decide);
}
