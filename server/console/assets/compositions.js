// Finds tools as one types, keeps the open node in sight, and warns before unsaved edits are lost.
import { refresh } from "./console.js";

const graph = document.getElementById("graph");
const node = graph?.querySelector("[aria-current=true]") ?? graph?.querySelector(".node");
if (node) {
  const [frame, box] = [graph, node].map((each) => each.getBoundingClientRect());
  graph.scrollBy(box.x + box.width / 2 - frame.x - frame.width / 2, box.y + box.height / 2 - frame.y - frame.height / 2);
}

const choices = document.getElementById("tool-choices");
if (choices) {
  const { tool, arguments: given } = document.getElementById("node").elements;
  let typing;
  tool.addEventListener("input", () => {
    clearTimeout(typing);
    choices.dataset.source = `/compositions/tools?${new URLSearchParams({ q: tool.value })}`;
    typing = setTimeout(() => choices.dataset.source && refresh(choices), 200);
  });
  choices.addEventListener("click", ({ target }) => {
    const picked = target.closest("[data-picks]")?.dataset;
    if (!picked) return;
    tool.value = picked.picks;
    given.value ||= picked.arguments;
    delete choices.dataset.source;
    choices.replaceChildren();
    given.focus();
  });
}

const guarded = document.querySelector("form[data-guarded]");
let isUnsaved = false;
guarded?.addEventListener("input", () => (isUnsaved = true));
guarded?.addEventListener("submit", () => (isUnsaved = false));
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
