// Puts text into the page. Data gets there only as text nodes, and never as markup.
/* exported part, setText, startOf, textBlock, CELL_CHARACTERS */

const CELL_CHARACTERS = 400;
const CELL_LINES = 10;
/** Text up to this length does not wrap. It is that of a time with its zone. */
const UNWRAPPED_CHARACTERS = 25;

/** @param {string} id */
function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * A part with no text is hidden.
 * @param {string} id
 * @param {string} text
 */
function setText(id, text) {
  // A screen reader would say the same text again.
  if (part(id).textContent !== text) part(id).textContent = text;
  part(id).hidden = text === "";
}

/**
 * As much of a text as is shown at first, which is all of it while **Full text** is on.
 * @param {string} text
 * @param {number} characters
 */
function startOf(text, characters) {
  if (part("expand").ariaPressed === "true") return text;
  const start = [...text.slice(0, 2 * characters)].slice(0, characters).join("");
  return start.split("\n", CELL_LINES).join("\n");
}

/**
 * Shows `text`, or its start and a sign of the cut.
 * @param {string} text
 * @param {string} start
 * @param {{ canOpen: boolean }} options A heading is a button, so it can hold no other.
 */
function textBlock(text, start, { canOpen }) {
  const block = document.createElement("div");
  block.className = "text";
  block.dir = "auto";
  block.classList.toggle("long", text.length > UNWRAPPED_CHARACTERS);
  block.textContent = start === text ? text : `${start.trimEnd()}…`;
  if (start === text) return block;

  block.classList.add("cut");
  if (canOpen) block.append(" ", openingButton(() => block.replaceChildren(text)));
  else block.title = text;
  return block;
}

/** @param {() => void} open */
function openingButton(open) {
  const button = document.createElement("button");
  button.textContent = "Show all";
  button.lang = "en";
  // The keyboard opens all cells at once, from the toolbar, so that Tab does not stop at each.
  button.tabIndex = -1;
  button.onclick = open;
  return button;
}
