// Copies rows as tab-separated text, which a spreadsheet reads as the same rows and columns.
/* exported copySelection, copyTable */

/** A spreadsheet rounds a number with more digits. */
const SPREADSHEET_DIGITS = 15;

/**
 * Returns whether the browser agreed. If it did not, the table is left selected, for the user to copy.
 *
 * This goes through the selection, since `navigator.clipboard` needs a permission from the host.
 */
function copyTable() {
  const selection = getSelection();
  selection?.selectAllChildren(part("table"));
  const isCopied = document.execCommand("copy");
  if (isCopied) selection?.removeAllRanges();
  return isCopied;
}

/** @param {ClipboardEvent} event */
function copySelection(event) {
  const selection = getSelection();
  if (!selection || selection.isCollapsed || !event.clipboardData) return;
  const rows = selectedRows(selection.getRangeAt(0));
  // Words from one cell are copied as they are, unless a line or a tab in them would start a formula.
  const isOneCell = rows.length === 1 && rows[0].length === 1;
  const words = selection.toString().trim();
  if (rows.length === 0 || (isOneCell && !words.split(/[\t\n\r]/).some(isFormula))) return;

  const copied = isOneCell ? [[{ value: words, text: words }]] : rows;
  event.clipboardData.setData("text/plain", copied.map((row) => row.map(asField).join("\t")).join("\n"));
  event.preventDefault();
}

/**
 * The cells that a selection has in one row, or whole rows if it spans several.
 * @param {Range} range
 * @returns {Cell[][]}
 */
function selectedRows(range) {
  /** @param {Element} element */
  function isSelected(element) {
    if (!range.intersectsNode(element)) return false;
    // A triple click ends its selection at the very start of the next cell.
    if (!element.contains(range.endContainer) || element.contains(range.startContainer)) return true;
    const inside = range.cloneRange();
    inside.setStart(element, 0);
    return inside.toString() !== "";
  }

  const lines = [part("head"), ...part("rows").children].filter((line) => line.hasChildNodes() && isSelected(line));
  return lines.map((line) => {
    const cells = cellsOfRow.get(line) ?? [];
    return lines.length > 1 ? cells : cells.filter((_, index) => isSelected(line.children[index]));
  });
}

/** @param {Cell} cell */
function asField({ value, text }) {
  if (value === null) return "";
  // An apostrophe makes a spreadsheet keep what follows as text.
  const safe = isFormula(text) || wouldLoseDigits(value, text) || wouldBeMisread(text) ? `'${text}` : text;
  return /["\t\n\r]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** @param {string} text */
function isFormula(text) {
  return /^\s*[-=+@]/.test(text) && !isNumber(text);
}

/**
 * Whether it is an id or an amount that is too long for a spreadsheet's numbers, or that starts with a zero.
 * @param {unknown} value
 * @param {string} text
 */
function wouldLoseDigits(value, text) {
  const [, whole = "", fraction = ""] = /^-?(\d+)(?:\.(\d+))?$/.exec(text.trim()) ?? [];
  // The last digits of a float are noise, and it must stay a number.
  const decimals = typeof value === "number" ? "" : fraction.slice(0, fraction.search(/[1-9]0*$/) + 1);
  return (whole + decimals).replace(/^0+/, "").length > SPREADSHEET_DIGITS || /^0./.test(whole);
}

/**
 * A spreadsheet drops a first apostrophe, and takes `12E3` for 12000, and `3/4` or `1-2` for a date.
 * @param {string} text
 */
function wouldBeMisread(text) {
  const isIsoDate = /^\d{4}-\d\d-\d\d$/.test(text);
  return text.startsWith("'") || (/^\d+(e\d+|([-/]\d+){1,2})$/i.test(text.trim()) && !isIsoDate);
}
