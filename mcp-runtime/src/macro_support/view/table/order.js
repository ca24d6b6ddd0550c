// Which rows are shown, and in what order.
//
// A column is sorted in one way as a whole. If each cell chose its own, a UUID or a hash that happens
// to look like a number would leave its place among the others.
/* exported filterRows, sortRows */

/**
 * @typedef {{ column: number, isDescending: boolean }} Order
 *
 * @typedef {object} Sorted
 * @property {Cell[][]} rows
 * @property {string} [caveat] How they were sorted, if a reader might expect another order.
 *
 * @typedef {object} Decimal The number `sign × 0.digits × 10^exponent`, which no float has rounded.
 * @property {number} sign
 * @property {number} exponent
 * @property {string} digits With no zero at either end.
 */

/** A number that may have a currency before it or a unit after it: `-20%`, `$1,200`, `1.5 kg`, `1e-7`. */
const QUANTITY = /^\s*≈?([-−+]?)\p{Sc}?([-−]?)(?=\.?\d)([1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.(\d+))?(?:[eE]([-+]?\d+))?\D*$/u;
/** JSON has no such number, so it comes as text. */
const INFINITY = /^([-+]?)inf(?:inity)?$/i;
/** A time with its zone. One without a zone is in the right order as plain text. */
const INSTANT = /^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d:\d\d)(?:(:\d\d)(\.\d+)?)? ?(?:Z|UTC|([-+]\d\d)(?::?(\d\d))?)$/;
const HEXADECIMAL = /^[\da-f-]+$/i;
/** This makes the seconds of any year positive, so that a fraction adds to them. */
const SECONDS_BEFORE_1970 = 1e11;

/**
 * @param {Cell[][]} rows
 * @param {string} query
 */
function filterRows(rows, query) {
  const wanted = fold(query.trim());
  return wanted === "" ? rows : rows.filter((row) => row.some((cell) => fold(cell.text).includes(wanted)));
}

/**
 * Lower case alone would keep `ß` from `SS`, a final `ς` from `σ`, and the Turkish `İ` from `i`.
 * @param {string} text
 */
function fold(text) {
  return text.normalize("NFKC").toLowerCase().toUpperCase().replaceAll("I\u0307", "I");
}

/**
 * Numbers go before text. Empty cells go last in both directions.
 * @param {Cell[][]} rows
 * @param {Order} order
 * @param {string | undefined} locale
 * @returns {Sorted}
 */
function sortRows(rows, { column, isDescending }, locale) {
  const isEmpty = (/** @type {Cell[]} */ row) => row[column].value === null || row[column].text === "";
  const filled = rows.filter((row) => !isEmpty(row));
  const cells = filled.map((row) => row[column]);
  const decimals = decimalsOf(cells);
  // Danish reads `aa` as its last letter, which is wrong for an id.
  const isOfIds = cells.every((cell) => HEXADECIMAL.test(cell.text));
  const collator = new Intl.Collator(isOfIds ? "en" : locale, { ignorePunctuation: false });

  const keyed = filled.map((row, index) => ({ row, decimal: decimals[index], text: cells[index].text }));
  keyed.sort((one, other) => {
    const ascending = compareDecimals(one.decimal, other.decimal) || collator.compare(one.text, other.text);
    return isDescending ? -ascending : ascending;
  });
  return { rows: [...keyed.map(({ row }) => row), ...rows.filter(isEmpty)], caveat: caveatOf(keyed) };
}

/** @param {{ decimal?: Decimal, text: string }[]} cells */
function caveatOf(cells) {
  const startsAsNumber = /^\P{L}*\d/u;
  if (cells.some(({ decimal, text }) => !decimal && startsAsNumber.test(text))) return "as text";
  const quantities = cells.filter(({ text }) => QUANTITY.test(text));
  const units = new Set(quantities.map(({ text }) => text.replace(/(?<=\d)[eE][-+]?\d|[-−+≈\d.,\s]/g, "")));
  return units.size > 1 ? "without regard to units" : undefined;
}

/**
 * The value by which each cell is sorted, if it has one. Words such as `n/a` do not stop a column from
 * being one of numbers.
 * @param {Cell[]} cells
 */
function decimalsOf(cells) {
  for (const read of [readQuantity, readInstant]) {
    const decimals = cells.map((cell) => read(cell.text));
    if (cells.every((cell, index) => decimals[index] || !/\d/.test(cell.text))) return decimals;
  }
  return cells.map(({ value, text }) => (typeof value !== "string" && isNumber(value) ? readQuantity(text) : undefined));
}

/**
 * @param {string} text
 * @returns {Decimal | undefined}
 */
function readQuantity(text) {
  const infinity = INFINITY.exec(text);
  if (infinity) return { sign: infinity[1] === "-" ? -1 : 1, exponent: Infinity, digits: "1" };
  const match = QUANTITY.exec(text);
  if (!match) return undefined;
  const [, outerSign, innerSign, grouped, fraction = "", exponent = "0"] = match;
  const whole = grouped.replaceAll(",", "");
  const all = whole + fraction;
  const first = all.search(/[1-9]/);
  if (first < 0) return { sign: 0, exponent: 0, digits: "" };
  const last = all.split("").findLastIndex((digit) => digit !== "0");
  return {
    sign: /[-−]/.test(outerSign + innerSign) ? -1 : 1,
    exponent: whole.length - first + Number(exponent),
    digits: all.slice(first, last + 1),
  };
}

/** @param {string} text */
function readInstant(text) {
  const match = INSTANT.exec(text);
  if (!match) return undefined;
  const [, date = "1970-01-01", minute, second = "", fraction = "", zoneHours = "+00", zoneMinutes = "00"] = match;
  const seconds = Date.parse(`${date}T${minute}${second}${zoneHours}:${zoneMinutes}`) / 1000 + SECONDS_BEFORE_1970;
  return readQuantity(`${seconds}${fraction}`);
}

/**
 * @param {Decimal | undefined} one
 * @param {Decimal | undefined} other
 */
function compareDecimals(one, other) {
  if (!one || !other) return Number(!one) - Number(!other);
  const byDigits = Number(one.digits > other.digits) - Number(one.digits < other.digits);
  return one.sign - other.sign || one.sign * (one.exponent - other.exponent || byDigits);
}
