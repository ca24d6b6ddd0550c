// The pages of one list: what has come, what is known to be missing, and how to ask for more.
/* exported Walk */

/**
 * @typedef {object} Paging What the server tells about a paged tool.
 * @property {string} tool
 * @property {string} cursor The name of that argument.
 * @property {string} items The field that has the rows.
 * @property {string[] | null} firstPage The cursors that mean none. Unknown if the tool takes another system's cursors.
 *
 * @typedef {object} Failure
 * @property {string} text
 * @property {string | null} [cursorAfter] If one row is too large: the cursor after it, or `null` if it is the last.
 */

class Walk {
  /** @type {Listing} */
  listing = { rows: [], facts: [] };
  /** @type {Listing["facts"][]} */
  factsOfPages = [];
  pages = 0;
  hasMore = false;
  /** @type {number | undefined} The rows on all pages, if the tool tells. */
  total;
  /** @type {string | undefined} Why the list ended before its true end. */
  truncation;
  skipped = 0;
  hasRounded = false;
  /** @type {Set<string>} */
  notes = new Set();
  /** @type {Failure | undefined} Why the last result added nothing. */
  failure;

  #paging;
  #otherArguments;
  /** @type {string | undefined} */
  #cursor;
  /** @type {Set<string>} */
  #seenCursors = new Set();

  /**
   * @param {Paging | null} paging
   * @param {Record<string, unknown>} firstArguments
   */
  constructor(paging, firstArguments) {
    // The server takes other spellings of a name, and the model may have used one.
    const plain = (/** @type {string} */ name) => name.replace(/[-_]/g, "").toLowerCase();
    const isCursor = (/** @type {string} */ name) => paging !== null && plain(name) === plain(paging.cursor);
    const given = Object.entries(firstArguments);
    const cursor = asText(given.find(([name]) => isCursor(name))?.[1] ?? "");

    this.#paging = paging;
    this.#otherArguments = Object.fromEntries(given.filter(([name]) => !isCursor(name)));
    this.startsAtCursor = !(paging?.firstPage ?? [""]).includes(cursor.trim().toLowerCase());
    /** Another system's cursor may also stand for its first page. */
    this.surelyStartsLater = this.startsAtCursor && Boolean(paging?.firstPage);
  }

  /** A walk of the same list, which has yet to load its first page. */
  fromStart() {
    const walk = new Walk(this.#paging, this.#otherArguments);
    walk.hasMore = true;
    return walk;
  }

  /** The call that gives the next page. */
  nextCall() {
    const { tool, cursor } = /** @type {Paging} */ (this.#paging);
    const position = this.#cursor === undefined ? {} : { [cursor]: this.#cursor };
    // Behind a gateway, the host may know the tool by another name.
    return { name: mcp.host.toolInfo?.tool.name ?? tool, arguments: { ...this.#otherArguments, ...position } };
  }

  /** @param {ToolResult} result */
  add(result) {
    if (result.isError || !result.structuredContent) {
      this.failure = this.#failureOf(result);
      return;
    }
    const { data, hasRounded, notes } = readExactly(result);
    const page = listingOf(this.#paging && isRecord(data) ? this.#takePageFields(data) : data, this.#paging?.items);
    this.listing = { ...page, rows: this.listing.rows.concat(page.rows) };
    this.factsOfPages.push(page.facts);
    this.pages += 1;
    // A list that is not paged can be cut short too.
    const facts = new Map(page.facts);
    if (facts.get("truncated") === true) this.truncation = asText(facts.get("truncatedBecause"));
    this.hasRounded ||= hasRounded;
    for (const note of notes) this.notes.add(note);
  }

  /** Goes past the row that the failure is about. */
  skip() {
    this.#moveTo(this.failure?.cursorAfter);
    this.skipped += 1;
    this.failure = undefined;
  }

  /**
   * Notes what a `Page` says about its list, and gives its other fields.
   * @param {Record<string, unknown>} page
   */
  #takePageFields({ nextCursor, total, truncated, truncatedBecause, ...others }) {
    this.#moveTo(nextCursor);
    if (truncated === true) this.truncation = asText(truncatedBecause);
    if (typeof total === "number") this.total = total;
    // The tool's own extra fields may have these names, with other meanings.
    else if (total !== undefined) others.total = total;
    if (truncated !== true && truncated !== undefined) others.truncated = truncated;
    return others;
  }

  /** @param {unknown} cursor */
  #moveTo(cursor) {
    this.hasMore = false;
    if (typeof cursor !== "string") return;
    if (this.#seenCursors.has(cursor)) {
      this.truncation = "The server led back to a page that it had given already.";
      return;
    }
    this.#seenCursors.add(cursor);
    this.#cursor = cursor;
    this.hasMore = true;
  }

  /**
   * @param {ToolResult} result
   * @returns {Failure}
   */
  #failureOf(result) {
    const texts = textsOf(result);
    const cursors = texts.map((text) => {
      const details = parseOrNothing(text);
      const cursor = this.#paging && isRecord(details) ? details.cursorAfterThisItem : undefined;
      return typeof cursor === "string" || cursor === null ? cursor : undefined;
    });
    return {
      text: texts.filter((_, index) => cursors[index] === undefined).join("\n"),
      cursorAfter: cursors.find((cursor) => cursor !== undefined),
    };
  }
}
