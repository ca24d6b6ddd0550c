// What the table says about its rows. It must never let a part pass for the whole.
/* exported counted, countOf, noticesOf, placeholderOf, failureHeadingOf */

/**
 * @param {number} count
 * @param {string | undefined} locale
 */
function counted(count, locale, one = "row", many = "rows") {
  return `${count.toLocaleString(locale)} ${count === 1 ? one : many}`;
}

/**
 * @param {Walk} walk
 * @param {{ matches?: number, isSorted?: boolean, caveat?: string, locale?: string }} shown `matches` is set while there is a filter.
 */
function countOf(walk, { matches, isSorted, caveat, locale }) {
  const loaded = walk.listing.rows.length;
  const total = walk.total ?? 0;
  let text = counted(loaded, locale);
  if (total > loaded) text = `${loaded.toLocaleString(locale)} of ${counted(total, locale)}`;
  else if (walk.hasMore) text += " so far";
  else if (walk.truncation !== undefined) text += " of an incomplete list";

  if (walk.startsAtCursor) text += walk.surelyStartsLater ? ", after earlier ones" : ", from a cursor";
  if (matches !== undefined) text = `${counted(matches, locale, "match", "matches")} in ${text}`;
  const manner = [isSorted && !isWhole(walk) && "among themselves", caveat].filter(Boolean).join(" and ");
  return manner ? `${text}, sorted ${manner}` : text;
}

/** @param {Walk} walk */
function isWhole(walk) {
  const lacksRows = (walk.total ?? 0) > walk.listing.rows.length || walk.skipped > 0;
  return !lacksRows && !walk.hasMore && !walk.startsAtCursor && walk.truncation === undefined;
}

/**
 * @param {Walk} walk
 * @param {string | undefined} locale
 */
function noticesOf(walk, locale) {
  const notices = [];
  if (walk.startsAtCursor && walk.pages > 0) {
    notices.push(walk.surelyStartsLater ? "Earlier rows are not shown." : "There may be earlier rows, which are not shown.");
  }
  if (walk.skipped > 0) notices.push(`Skipped ${counted(walk.skipped, locale)} that the server could not send.`);
  if (walk.truncation !== undefined) notices.push(`The list is incomplete. ${walk.truncation}`.trim());
  if (walk.hasRounded) notices.push("A number with ≈ may have been rounded on its way here.");
  return [...notices, ...walk.notes];
}

/**
 * What stands in place of the rows if none is shown.
 * @param {Walk} walk
 * @param {number} shownRows
 */
function placeholderOf(walk, shownRows) {
  if (shownRows > 0 || walk.pages === 0) return "";
  if (walk.listing.rows.length > 0) return isWhole(walk) ? "No row matches" : "No loaded row matches";
  return isWhole(walk) ? "No rows" : "No rows on this page";
}

/**
 * @param {Walk} walk
 * @param {boolean} isFirstCall
 */
function failureHeadingOf(walk, isFirstCall) {
  if (walk.failure?.cursorAfter !== undefined) return "The next row is too large to load";
  return isFirstCall ? "The tool failed" : "The page did not load";
}
