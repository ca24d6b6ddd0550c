// Draws the headings, the rows and the facts above them.
/* exported cellsOfRow, drawHeadings, drawRows, drawFacts, revealRow */

const HEADING_CHARACTERS = 40;
const FACT_CHARACTERS = 200;

/** @type {WeakMap<Element, Cell[]>} The whole values of each row on the page, of which it may show less. */
const cellsOfRow = new WeakMap();

/**
 * @param {Column[]} columns
 * @param {Order | undefined} order
 * @param {(column: number) => void} onSort
 */
function drawHeadings(columns, order, onSort) {
  const head = part("head");
  const focused = [...head.children].findIndex((heading) => heading.contains(document.activeElement));
  const headings = columns.map(({ label, isNumeric }, index) => {
    const button = document.createElement("button");
    button.append(textBlock(label, startOf(label, HEADING_CHARACTERS), { canOpen: false }));
    button.onclick = () => onSort(index);

    const heading = document.createElement("th");
    heading.scope = "col";
    heading.classList.toggle("number", isNumeric);
    if (order?.column === index) heading.setAttribute("aria-sort", order.isDescending ? "descending" : "ascending");
    heading.append(button);
    return heading;
  });
  head.replaceChildren(...headings);
  headings[focused]?.querySelector("button")?.focus({ preventScroll: true });
  cellsOfRow.set(head, columns.map(({ label }) => ({ value: label, text: label })));
  part("scroller").hidden = columns.length === 0;
}

/**
 * @param {Column[]} columns
 * @param {Cell[][]} rows
 */
function drawRows(columns, rows) {
  const lines = document.createDocumentFragment();
  for (const row of rows) {
    const line = lines.appendChild(document.createElement("tr"));
    cellsOfRow.set(line, row);
    for (const [index, { value, text }] of row.entries()) {
      const cell = line.insertCell();
      cell.classList.toggle("number", columns[index].isNumeric);
      cell.classList.toggle("null", value === null);
      cell.append(textBlock(text, startOf(text, CELL_CHARACTERS), { canOpen: true }));
    }
  }
  part("rows").replaceChildren(lines);
}

/** @param {Listing["facts"]} facts */
function drawFacts(facts) {
  const pairs = facts.map(([name, value]) => {
    const pair = document.createElement("div");
    const text = asText(value);
    pair.appendChild(document.createElement("dt")).textContent = name;
    pair.appendChild(document.createElement("dd")).append(textBlock(text, startOf(text, FACT_CHARACTERS), { canOpen: true }));
    return pair;
  });
  part("facts").replaceChildren(...pairs);
  part("facts").hidden = facts.length === 0;
}

/**
 * Scrolls a row to the middle. `scrollIntoView` would move the host's page too.
 * @param {number} index
 */
function revealRow(index) {
  const row = part("rows").children[index];
  const scroller = part("scroller");
  if (row instanceof HTMLElement) scroller.scrollTop = row.offsetTop - scroller.clientHeight / 2;
}
