// Keeps a toolset's preview in step with its form.
import { morph } from "./console.js";

const form = document.getElementById("rules");
let typing, request;

function preview() {
  const body = new URLSearchParams(new FormData(form));
  body.set("preview", "yes");
  request?.abort();
  request = new XMLHttpRequest();
  request.open("POST", form.getAttribute("action"));
  request.responseType = "document";
  request.setRequestHeader("X-Refresh", "1");
  request.onload = ({ target }) => {
    const next = target.response?.getElementById("preview");
    if (next) morph(document.getElementById("preview"), next);
  };
  request.send(body);
}

form?.addEventListener("input", ({ target }) => {
  if (["name", "description"].includes(target.name)) return;
  clearTimeout(typing);
  typing = setTimeout(preview, 250);
});

form?.addEventListener("click", ({ target }) => {
  const slug = target.closest("[data-includes]")?.dataset.includes;
  if (!slug) return;
  const { include } = form.elements;
  include.value = [...new Set([...include.value.split(/\s+/).filter(Boolean), slug])].join("\n");
  preview();
});
