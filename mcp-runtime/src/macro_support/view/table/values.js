// The values of a result, and their text.
/* exported Numeral, isRecord, isNumber, asText */

/** A number that a JavaScript number cannot hold. */
class Numeral {
  /**
   * @param {string} digits
   * @param {boolean} isRounded The true digits did not reach the view.
   */
  constructor(digits, isRounded) {
    this.digits = digits;
    this.isRounded = isRounded;
  }
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Numeral);
}

/**
 * Decimals and large integers often travel as strings, so those count too.
 * @param {unknown} value
 */
function isNumber(value) {
  if (typeof value === "string") return /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(value);
  return typeof value === "number" || value instanceof Numeral;
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function asText(value) {
  if (value === undefined) return "";
  return typeof value === "string" ? value : asJson(value);
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function asJson(value) {
  if (value instanceof Numeral) return value.isRounded ? `≈${value.digits}` : value.digits;
  if (Array.isArray(value)) return `[${value.map(asJson).join(", ")}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, field]) => `${asJson(name)}: ${asJson(field)}`);
  return `{${fields.join(", ")}}`;
}
