// Finds the rows in a result's data, and their columns. Whatever is no row is kept as a fact.
/* exported listingOf, mergeFacts, tabulate */

/**
 * @typedef {object} Listing
 * @property {unknown[]} rows
 * @property {[string, unknown][]} facts The other fields.
 * @property {string} [name] The path of the field that has the rows, unless that says nothing.
 * @property {string[]} [columnNames] For rows that are lists.
 *
 * @typedef {{ value: unknown, text: string }} Cell
 * @typedef {{ label: string, isNumeric: boolean }} Column
 * @typedef {{ columns: Column[], rows: Cell[][] }} Table
 */

/** The runtime puts a value under one of these names. Any other name may be data, such as the key of a map. */
const WRAPPERS = ["result", "items", "data"];

/**
 * @param {unknown} data
 * @param {string} [pagedField] The field in which a paged tool has its items.
 * @returns {Listing}
 */
function listingOf(data, pagedField) {
  if (!isRecord(data)) return { rows: Array.isArray(data) ? data : [data], facts: [] };
  const names = Object.keys(data);
  if (names.length === 0) return { rows: [], facts: [] };
  if (names.length === 1 && isRecord(data[names[0]])) {
    const inner = listingOf(data[names[0]]);
    const path = [WRAPPERS.includes(names[0]) ? undefined : names[0], inner.name];
    return { ...inner, name: path.filter(Boolean).join(".") };
  }

  const isPage = pagedField !== undefined && Array.isArray(data[pagedField]);
  const field = isPage ? pagedField : guessField(data);
  if (field === undefined) return { rows: [data], facts: [] };

  const rows = /** @type {unknown[]} */ (data[field]);
  const columnNames = field === "columns" ? undefined : namesOfPositions(data, rows);
  const facts = Object.entries(data).filter(([name]) => name !== field && !(columnNames && name === "columns"));
  const isWrapper = facts.length === 0 && WRAPPERS.includes(field);
  return { rows, facts, columnNames, name: isPage || isWrapper ? undefined : field };
}

/**
 * A fact that is not the same on all pages, such as a warning or a subtotal, names the pages that gave it.
 * @param {Listing["facts"][]} factsOfPages
 * @returns {Listing["facts"]}
 */
function mergeFacts(factsOfPages) {
  /** @type {{ name: string, text: string, first: number, last: number }[]} */
  const runs = [];
  for (const [index, facts] of factsOfPages.entries()) {
    const page = index + 1;
    for (const [name, value] of facts) {
      const text = asText(value);
      const run = runs.findLast((earlier) => earlier.name === name);
      if (run?.text === text && run.last === page - 1) run.last = page;
      else runs.push({ name, text, first: page, last: page });
    }
  }
  return runs.map(({ name, text, first, last }) => {
    if (first === 1 && last === factsOfPages.length) return [name, text];
    return [first === last ? `${name} (page ${first})` : `${name} (pages ${first}–${last})`, text];
  });
}

/**
 * The field whose list is the point of the result, or nothing if the result is one record.
 * @param {Record<string, unknown>} data
 */
function guessField(data) {
  const lists = Object.entries(data).flatMap(([name, items]) => (Array.isArray(items) ? [{ name, items }] : []));
  const otherFields = Object.keys(data).length - lists.length;
  // In the description of a database's table, `columns` names no positions, and is itself the rows.
  const hasPositions = lists.some(({ items }) => items.some(Array.isArray));
  const isHeadings = (/** @type {(typeof lists)[0]} */ { name, items }) => name === "columns" && (hasPositions || !items.some(isRecord));
  const candidates = lists.length > 1 ? lists.filter((list) => !isHeadings(list)) : lists;
  const hasColumns = (/** @type {unknown} */ item) => isRecord(item) || Array.isArray(item);

  const table =
    candidates.find(({ items }) => items.some(hasColumns)) ??
    candidates.find(({ name, items }) => name !== "columns" && namesOfPositions(data, items));
  if (table) return table.name;
  // A list of plain values, such as tags, is only a part of a record that has several other fields.
  const filled = candidates.find(({ items }) => items.length > 0);
  if (filled) return otherFields <= 1 ? filled.name : undefined;
  return otherFields === 0 ? candidates[0].name : undefined;
}

/**
 * @param {Record<string, unknown>} data
 * @param {unknown[]} rows
 */
function namesOfPositions({ columns }, rows) {
  return Array.isArray(columns) && rows.every(Array.isArray) ? columns.map(asText) : undefined;
}

/**
 * Columns are in the order in which they first appear, so more rows never move one.
 * @param {Listing} listing
 * @returns {Table}
 */
function tabulate({ rows, columnNames = [] }) {
  const fieldsOfRows = rows.map(fieldsOf);
  const keys = [...new Set([...columnNames.keys(), ...fieldsOfRows.flatMap((fields) => [...fields.keys()])])];
  const columns = keys.map((key) => {
    const values = fieldsOfRows.map((fields) => fields.get(key) ?? "").filter((value) => value !== "");
    const label = typeof key === "number" ? (columnNames[key] ?? String(key + 1)) : (key ?? "value");
    return { label, isNumeric: values.length > 0 && values.every(isNumber) };
  });
  const cellOf = (/** @type {unknown} */ value) => ({ value, text: asText(value) });
  return { columns, rows: fieldsOfRows.map((fields) => keys.map((key) => cellOf(fields.get(key)))) };
}

/**
 * By position, by name, or under `null` for a row that is one plain value.
 * @param {unknown} row
 * @returns {Map<number | string | null, unknown>}
 */
function fieldsOf(row) {
  if (Array.isArray(row)) return new Map(row.entries());
  return isRecord(row) ? new Map(Object.entries(row)) : new Map([[null, row]]);
}
