// Choosing operations without leaving the page.
import { post, refresh } from "./console.js";

// Choices go out one at a time, so that the last one made is the last one stored.
let sent = Promise.resolve();

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.getAttribute("id") !== "choices") return;
  event.preventDefault();
  const fields = new FormData(form, submitter);
  const url = form.getAttribute("action");
  sent = sent
    .then(() => post(url, fields, { "X-Refresh": "1" }))
    .then((reply) => (reply.ok ? refresh(document.getElementById("operations")) : location.reload()))
    .catch(() => location.reload());
});
