// The table's state, and what each control does to it.

/** **Load all** pauses after this much, since a list may have no end and each row is drawn. */
const ROWS_AT_ONCE = 5000;
const PAGES_AT_ONCE = 500;
const STATUS_MILLISECONDS = 4000;

/** @type {Paging | null} The server fills this in. */
const paging = JSON.parse(decodeURIComponent(document.body.dataset.paging ?? ""));
const filter = /** @type {HTMLInputElement} */ (part("filter"));
/** @type {Set<string>} The arguments of the calls that the table itself has made, as JSON. */
const ownCalls = new Set();

let walk = new Walk(paging, {});
let table = tabulate(walk.listing);
/** @type {Order | undefined} */
let order;
/** @type {Sorted} */
let sorted = { rows: [] };
/** @type {string | undefined} */
let locale;
/** @type {(() => void) | undefined} Set while pages load. */
let stopLoading;

function shownRows() {
  return part("rows").childElementCount;
}

function draw() {
  sorted = order ? sortRows(table.rows, order, locale) : { rows: table.rows };
  drawFacts(mergeFacts(walk.factsOfPages));
  drawHeadings(table.columns, order, sortBy);
  drawRows(table.columns, filterRows(sorted.rows, filter.value));
  setText("name", walk.listing.name ?? "");
  setText("placeholder", placeholderOf(walk, shownRows()));

  const hasRows = table.rows.length > 0;
  const canExpand = part("expand").ariaPressed === "true" || document.querySelector(".cut") !== null;
  filter.hidden = !hasRows;
  part("copy").hidden = shownRows() === 0;
  part("expand").hidden = !canExpand;
  part("toolbar").hidden = !hasRows && !canExpand && !walk.listing.name;
  drawProgress();
}

/** Draws what changes while pages load. */
function drawProgress() {
  const focused = document.activeElement;
  const isLoading = stopLoading !== undefined;
  const canSkip = walk.failure?.cursorAfter !== undefined;
  const notices = noticesOf(walk, locale);

  part("notice-texts").replaceChildren(...notices.map((notice) => textBlock(notice, notice, { canOpen: false })));
  part("notices").hidden = notices.length === 0;
  part("restart").hidden = !walk.startsAtCursor;
  setText("failure", walk.failure ? walk.failure.text || "The server gave no reason." : "");
  part("stop").hidden = !isLoading;
  part("skip").hidden = !canSkip;
  part("more").hidden = !walk.hasMore || canSkip;
  part("all").hidden = part("more").hidden;
  part("footer").hidden = walk.listing.rows.length === 0 && !walk.hasMore && !canSkip && !isLoading;
  // A disabled button would lose the keyboard's focus.
  for (const id of ["restart", "more", "all"]) part(id).ariaDisabled = String(isLoading);
  drawCount();
  if (focused instanceof HTMLElement && focused.closest("[hidden]")) rescueFocus();
}

function drawCount() {
  const matches = filter.value.trim() === "" ? undefined : shownRows();
  const shown = { matches, isSorted: order !== undefined, caveat: sorted.caveat, locale };
  setText("count", stopLoading ? `Loading… ${countOf(walk, { locale })}` : countOf(walk, shown));
}

/** The control that had the focus is gone, so the nearest one that is left takes it. */
function rescueFocus() {
  const heirs = ["skip", "more", "stop", "scroller", "count"].map(part);
  heirs.find((heir) => !heir.closest("[hidden]"))?.focus({ preventScroll: true });
}

function drawFromTop() {
  draw();
  part("scroller").scrollTop = 0;
}

/**
 * Sorts up, then down, then as the rows came.
 * @param {number} column
 */
function sortBy(column) {
  if (order?.column !== column) order = { column, isDescending: false };
  else order = order.isDescending ? undefined : { column, isDescending: true };
  drawFromTop();
}

/** @param {Walk} next */
function switchTo(next) {
  walk = next;
  table = tabulate(walk.listing);
  order = undefined;
}

/**
 * There is no time limit, since the host may be waiting for its user to approve the call.
 * @param {Walk} source
 * @returns {Promise<ToolResult | undefined>} Nothing if loading was stopped.
 */
function fetchPage(source) {
  const call = source.nextCall();
  ownCalls.add(JSON.stringify(call.arguments));
  return new Promise((resolve) => {
    stopLoading = () => resolve(undefined);
    const fail = (/** @type {Error} */ error) => resolve({ isError: true, content: [{ type: "text", text: error.message }] });
    mcp.callTool(call.name, call.arguments).then(resolve, fail);
    drawProgress();
  });
}

/**
 * @param {Walk} source If it is not the walk that is shown, it takes over once it has a page.
 * @param {number} pages
 */
async function load(source, pages) {
  if (stopLoading) return;
  const rowsBefore = source.listing.rows.length;
  walk.failure = undefined;
  for (let page = 0; page < pages && source.hasMore; page++) {
    const result = await fetchPage(source);
    if (!result) break;
    source.add(result);
    if (source !== walk && (source.pages > 0 || source.failure?.cursorAfter !== undefined)) switchTo(source);
    if (source.failure) {
      walk.failure = source.failure;
      part("failure").dataset.heading = failureHeadingOf(walk, false);
      break;
    }
    if (source.listing.rows.length - rowsBefore >= ROWS_AT_ONCE) break;
  }
  stopLoading = undefined;
  table = tabulate(walk.listing);
  draw();
  if (source !== walk || walk.listing.rows.length === rowsBefore) return;
  // Sorted or filtered, the new rows may be anywhere.
  revealRow(order || filter.value ? 0 : rowsBefore);
}

/** @param {ToolResult} result */
function showResult(result) {
  // A host may also announce the result of a call that the view made.
  if (ownCalls.has(JSON.stringify(mcp.arguments))) return;
  stopLoading?.();
  const first = new Walk(paging, mcp.arguments);
  const isOnlyText = !result.isError && !result.structuredContent;
  if (!isOnlyText) first.add(result);
  switchTo(first);
  filter.value = "";
  part("failure").dataset.heading = failureHeadingOf(walk, true);
  setText("text", isOnlyText ? textsOf(result).join("\n") || "The result has no text or rows." : "");
  drawFromTop();
}

/** @param {HostContext} host */
function followLocale(host) {
  let wanted;
  try {
    wanted = new Intl.Locale((host.locale ?? navigator.language).replaceAll("_", "-"));
  } catch {
    // The browser's own locale stands in for one that it cannot read.
    return;
  }
  if (wanted.toString() === locale) return;
  locale = wanted.toString();
  document.documentElement.lang = locale;
  const withDirection = /** @type {{ getTextInfo?(): { direction: string } }} */ (wanted);
  document.dir = withDirection.getTextInfo?.().direction ?? "ltr";
  if (walk.pages > 0) draw();
}

filter.oninput = drawFromTop;
part("more").onclick = () => load(walk, 1);
part("all").onclick = () => load(walk, PAGES_AT_ONCE);
part("restart").onclick = () => load(walk.fromStart(), 1);
part("stop").onclick = () => stopLoading?.();
part("skip").onclick = () => {
  walk.skip();
  load(walk, 1);
};
part("expand").onclick = () => {
  part("expand").ariaPressed = String(part("expand").ariaPressed !== "true");
  draw();
};
part("copy").onclick = () => {
  const refusal = "The browser did not let the table copy. The rows are selected, so copy them by hand.";
  setText("count", copyTable() ? `Copied ${counted(shownRows(), locale)}` : refusal);
  setTimeout(drawCount, STATUS_MILLISECONDS);
};
document.addEventListener("copy", copySelection);
mcp.onHost(followLocale);
mcp.onResult(showResult);
