// Reads a result's data with all its digits.
//
// A host parses `structuredContent` before the view sees it, which rounds an integer past 2^53. The
// digits survive in the copy of the JSON that the runtime sends as the first text block. A tool
// that writes its own text has no such copy, and its large integers are marked as rounded.
/* exported textsOf, parseOrNothing, readExactly */

/**
 * @typedef {object} Reading
 * @property {unknown} data
 * @property {boolean} hasRounded
 * @property {string[]} notes What is said after the first text, such as that a secret was masked or a limit lowered.
 */

/** A JavaScript number holds any decimal of this many digits. */
const SAFE_DIGITS = 15;

/** @param {ToolResult} result */
function textsOf(result) {
  return (result.content ?? []).flatMap((block) => block.text ?? []);
}

/**
 * @param {string} text
 * @param {(key: string, value: unknown, context?: { source?: string }) => unknown} [reviver]
 * @returns {unknown}
 */
function parseOrNothing(text, reviver) {
  try {
    return JSON.parse(text, reviver);
  } catch {
    return undefined;
  }
}

/**
 * @param {ToolResult} result
 * @returns {Reading}
 */
function readExactly(result) {
  const rounded = { ...result.structuredContent };
  // This note is for the model. What a person must know of it is in the text blocks too.
  delete rounded["mcp-runtime/note"];
  const [first = "", ...later] = textsOf(result);
  // A page with its own text repeats its cursor for the model.
  const notes = later.filter((text) => typeof rounded.nextCursor !== "string" || !text.includes(`"${rounded.nextCursor}"`));
  const copy = shapesOf(parseOrNothing(first, keepDigits), rounded).find((shape) => roundsTo(shape, rounded));
  // An older browser gives a reviver no source, and so does this second route.
  const data = copy ?? JSON.parse(JSON.stringify(rounded), (key, value) => keepDigits(key, value));
  return { data, hasRounded: holdsRounded(data), notes };
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
function keepDigits(_key, value, context) {
  if (typeof value !== "number") return value;
  const source = context?.source;
  if (source === undefined) return Math.abs(value) > Number.MAX_SAFE_INTEGER ? new Numeral(String(value), true) : value;
  return source.length > SAFE_DIGITS && source !== String(value) ? new Numeral(source, false) : value;
}

/**
 * The text of `Reply::success_or_error` has the data under `data`, and without its wrapper.
 * @param {unknown} copy
 * @param {object} rounded
 */
function shapesOf(copy, rounded) {
  if (!isRecord(copy)) return [copy];
  const [wrapper] = Object.keys(rounded);
  return [copy, copy.data, { [wrapper]: copy.data }];
}

/**
 * @param {unknown} exact
 * @param {unknown} rounded
 * @returns {boolean}
 */
function roundsTo(exact, rounded) {
  if (exact instanceof Numeral) return Number(exact.digits) === rounded;
  if (Array.isArray(exact) && Array.isArray(rounded)) {
    return exact.length === rounded.length && exact.every((item, index) => roundsTo(item, rounded[index]));
  }
  if (isRecord(exact) && isRecord(rounded)) {
    const names = Object.keys(exact);
    const matches = (/** @type {string} */ name) => Object.hasOwn(rounded, name) && roundsTo(exact[name], rounded[name]);
    return names.length === Object.keys(rounded).length && names.every(matches);
  }
  return exact === rounded;
}

/**
 * @param {unknown} value
 * @returns {boolean}
 */
function holdsRounded(value) {
  if (value instanceof Numeral) return value.isRounded;
  return (isRecord(value) || Array.isArray(value)) && Object.values(value).some(holdsRounded);
}
