// The live terminal. The host emulates the screen; this draws its frames and sends back what is typed.
const terminal = document.getElementById("terminal");
const [scroller, past, lines, cursor, input, status, controlKey] =
  [".scroller", ".past", ".lines", ".cursor", "textarea", "[role=status]", "[data-control]"].map((selector) => terminal.querySelector(selector));

function say(text, tone = "") {
  status.className = `sentence ${tone}`;
  if (status.textContent !== text) status.textContent = text;
}

// Drawing.

const basicColours = ("#101214 #f4756b #5fcf8f #e5c065 #6ea8f5 #d58ae8 #5ccfd8 #d0d4d8 " +
  "#8a939c #ff9c92 #8be6b0 #f5da8c #9cc6fb #e7b0f4 #8fe6ec #ffffff").split(" ");

/** Returns one of xterm's 256 colours, which a frame counts from 1. */
function colour(fromOne) {
  if (!fromOne) return "";
  const number = fromOne - 1;
  if (number < 16) return basicColours[number];
  const cube = [36, 6, 1].map((place) => Math.floor((number - 16) / place) % 6).map((step) => step && 55 + 40 * step);
  return `rgb(${number < 232 ? cube : Array(3).fill(8 + 10 * (number - 232))})`;
}

function drawRun({ text, columns, ink, paper, reverse, ...effects }) {
  const span = document.createElement("span");
  span.textContent = text;
  span.classList.add(...Object.keys(effects));
  if (columns) span.classList.add(`columns-${columns}`);
  span.style.color = reverse ? colour(paper) || "var(--paper)" : colour(ink);
  span.style.backgroundColor = reverse ? colour(ink) || "var(--ink)" : colour(paper);
  return span;
}

function row(...content) {
  const div = document.createElement("div");
  div.append(...content);
  return div;
}

// The view follows the cursor until one scrolls up from the screen, and again once one types or comes back.
let following = true;
let followedTo = 0;
let knownHeight = scroller.clientHeight;
scroller.addEventListener("scroll", () => {
  if (scroller.scrollTop !== followedTo && scroller.clientHeight === knownHeight) following = scroller.scrollTop >= placeOfCursor() - 2;
  followedTo = scroller.scrollTop;
});
new ResizeObserver(() => {
  knownHeight = scroller.clientHeight;
  if (following) follow();
}).observe(scroller);

const placeOfCursor = () =>
  Math.min(past.offsetHeight + Math.max(0, cursor.offsetTop + 2 * cursor.offsetHeight - scroller.clientHeight), scroller.scrollHeight - scroller.clientHeight);

function follow() {
  const right = cursor.offsetLeft + 4 * cursor.offsetWidth - scroller.clientWidth;
  scroller.scrollTop = placeOfCursor();
  if (right > scroller.scrollLeft || cursor.offsetLeft < scroller.scrollLeft) scroller.scrollLeft = Math.max(right, 0);
  followedTo = scroller.scrollTop;
}

function draw(frame) {
  past.append(...(frame.past ?? []).map((text) => row(text)));
  const dropped = [...past.children].slice(0, Math.max(0, past.childElementCount - (frame.pastEnd - frame.pastFirst)));
  for (const old of dropped) old.remove();
  past.hidden = Boolean(frame.fullScreen);
  frame.rows.forEach((runs, y) => {
    if (runs) (lines.children[y] ?? lines.appendChild(row())).replaceChildren(...runs.map(drawRun));
  });
  cursor.parentElement.style.setProperty("--x", frame.cursor.x);
  cursor.parentElement.style.setProperty("--y", frame.cursor.y);
  cursor.classList.toggle("hidden", Boolean(frame.cursor.hidden));
  input.style.setProperty("--left", `${cursor.offsetLeft}px`);
  if (following) follow();
  else if (dropped.length) scroller.scrollTop -= dropped.length * cursor.offsetHeight;
}

// The socket.

const maxMessage = 2 * 1024 * 1024;
const isConnected = () => terminal.hasAttribute("data-connected");
let socket;
let retries = 0;

function describe({ started, ended, exitCode }) {
  if (!ended) return started ? "Connected." : "It starts once the workspace's setup has succeeded.";
  return exitCode === undefined ? "The program was never started." : `The program has exited with code ${exitCode}.`;
}

function connect() {
  const url = new URL(terminal.dataset.socket, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const own = (socket = new WebSocket(url, `toolyard-terminal.${document.querySelector("meta[name=csrf]").content}`));
  let state;
  let ending;
  own.onmessage = ({ data }) => {
    const { frame, problem, over, passing } = JSON.parse(data);
    if (over) ending = { problem, passing };
    if (!frame) return passing || say(problem, "bad");
    if (!state) past.replaceChildren();
    terminal.toggleAttribute("data-connected", !frame.ended);
    retries = 0;
    draw(frame);
    if (state !== describe(frame)) say((state = describe(frame)));
    if (frame.ended) ending = {};
    // A hidden tab is not painted, and so is sent no more.
    requestAnimationFrame(() => own.readyState === WebSocket.OPEN && own.send('{"drawn":true}'));
  };
  own.onclose = () => {
    terminal.removeAttribute("data-connected");
    if (ending && !ending.passing) return;
    if (!ending && retries >= 20) return say("The terminal cannot be reached. Reload the page; a proxy must pass WebSockets on.", "bad");
    say(`${ending?.problem ?? "The connection was lost."} Trying again…`, "warn");
    setTimeout(connect, Math.min(250 * 2 ** retries++, 5000));
  };
}

/** Sends a stroke, unless there is no connection. Kept for later, it would meet a screen that one had not seen. */
function send(stroke) {
  if (!isConnected()) return;
  const message = JSON.stringify(stroke);
  if (new Blob([message]).size > maxMessage) return say("That is more than 2 MiB, so it was not sent.", "bad");
  socket.send(message);
  if (status.matches(".bad")) say("Connected.");
  following = true;
  follow();
}

// Typing.

const namedKeys = /^(Enter|Escape|Tab|Backspace|Delete|Insert|Home|End|Page(Up|Down)|Arrow(Up|Down|Left|Right)|F([1-9]|10))$/;
const isApple = /Mac|iPhone|iPad/.test(navigator.platform);

/** Returns the control character that Ctrl makes of a character, if any. */
function control(character) {
  const code = ({ " ": "@", "/": "_" }[character] ?? character).toUpperCase().charCodeAt(0);
  return character.length === 1 && code >= 64 && code <= 95 ? String.fromCharCode(code - 64) : undefined;
}

/** Returns the key that the host is to press, or nothing for text and for the browser's own shortcuts. */
function keyOf(event) {
  const { key, code, ctrlKey, altKey, shiftKey, metaKey } = event;
  // 229 marks a key that belongs to an input method.
  if (metaKey || event.isComposing || event.keyCode === 229 || event.getModifierState("AltGraph")) return;
  if (namedKeys.test(key)) {
    if (key === "Insert" && (shiftKey || ctrlKey)) return;
    if (ctrlKey) return { ArrowLeft: "Ctrl-Left", ArrowRight: "Ctrl-Right", Backspace: "Ctrl-W" }[key];
    if (key === "Tab" && shiftKey) return "Shift-Tab";
    return altKey || (key === "Enter" && shiftKey) ? `Alt-${key}` : key;
  }
  if (key.length !== 1) return;
  if (ctrlKey && !altKey) {
    // On a keyboard of another alphabet, the letter is that of the key's place.
    const letter = (key > "~" && code.startsWith("Key") ? code[3] : key).toLowerCase();
    return letter === "v" && !isApple ? undefined : control(letter);
  }
  if (altKey && !ctrlKey && !isApple && /[a-z0-9.<>]/i.test(key)) return `Alt-${key}`;
}

input.addEventListener("keydown", (event) => {
  if (event.shiftKey && ["Escape", "PageUp", "PageDown"].includes(event.key)) {
    event.preventDefault();
    if (event.key === "Escape") scroller.focus();
    else scroller.scrollBy(0, (event.key === "PageUp" ? -0.9 : 0.9) * scroller.clientHeight);
    return;
  }
  // With nothing to type in, Tab moves on as it does anywhere.
  const key = isConnected() && keyOf(event);
  if (!key) return;
  event.preventDefault();
  send({ key });
});

// Phones and input methods name no keys, so text is taken from the field. The padding gives Backspace something to
// delete there.
const padding = "\u200b\u200b";

function resetInput() {
  input.value = padding;
  input.setSelectionRange(padding.length, padding.length);
}

function takeInput() {
  const text = input.value.replaceAll("\u200b", "");
  const deleted = !text && input.value.length < padding.length;
  resetInput();
  if (deleted) send({ key: "Backspace" });
  if (!text) return;
  const key = text === "\n" ? "Enter" : controlKey.ariaPressed === "true" && control(text);
  controlKey.ariaPressed = "false";
  // Several lines at once come from a phone keyboard's own clipboard.
  send(key ? { key } : text.includes("\n") ? { paste: text } : { text });
}

input.addEventListener("input", (event) => event.isComposing || takeInput());
input.addEventListener("compositionstart", () => input.classList.add("composing"));
input.addEventListener("compositionend", () => {
  input.classList.remove("composing");
  takeInput();
});
scroller.addEventListener("paste", (event) => {
  event.preventDefault();
  const paste = event.clipboardData.getData("text/plain");
  if (paste) send({ paste });
});

// A click types, and a drag selects. While text is selected the field has no focus, so Ctrl-C copies.
const focusInput = () => input.focus({ preventScroll: true });
scroller.addEventListener("click", () => (getSelection().isCollapsed || !scroller.contains(getSelection().anchorNode)) && focusInput());
scroller.addEventListener("keydown", (event) => {
  if (event.target !== scroller || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter") event.preventDefault();
  if (event.key === "Enter" || event.key.length === 1) focusInput();
});

const keys = terminal.querySelector(".keys");
// The field keeps the focus, and so a phone its keyboard.
keys.addEventListener("mousedown", (event) => event.preventDefault());
keys.addEventListener("click", async ({ target }) => {
  if (input.matches(".composing")) {
    input.blur(); // This ends the composition, whose text must go first.
    focusInput();
  }
  if (target.dataset.key) send({ key: target.dataset.key });
  else if (target === controlKey) {
    controlKey.ariaPressed = String(controlKey.ariaPressed !== "true");
    focusInput();
  } else if (target.matches("[data-paste]")) {
    try {
      send({ paste: await navigator.clipboard.readText() });
    } catch {
      say("The browser did not hand over the clipboard. Paste with the keyboard instead.", "bad");
    }
  }
});

resetInput();
connect();
// A phone's keyboard takes the lower half of the screen, so it opens only when asked to.
if (matchMedia("(pointer: coarse)").matches) input.addEventListener("focus", () => terminal.scrollIntoView());
else focusInput();
