// Views in headless Chromium, under a host that is built on the official `AppBridge`.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";

import type { McpUiHostContext } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { Frame, Locator } from "playwright-core";

import { type Arguments, type Options, type Shown, clientOf, paste, show } from "./support/views.ts";

const MOONS = `SELECT moons.name AS moon, planets.name AS planet, moons.radius_km, discovered
  FROM moons JOIN planets ON planets.id = planet_id ORDER BY moons.id`;
const PHONE = { width: 390 };

const query = (t: TestContext, args: Arguments, options: Options = {}): Promise<Shown> =>
  show(t, "query", args, { server: "example-sqlite", ...options });
const showJson = (t: TestContext, data: unknown, options?: Options): Promise<Shown> =>
  show(t, "same_json", { json: JSON.stringify(data) }, options);

const says = (view: Frame, text: string): Promise<void> => view.getByText(text, { exact: true }).waitFor();
const click = (view: Frame, name: string): Promise<void> => view.getByRole("button", { name, exact: true }).click();
const column = (view: Frame, number: number): Promise<string[]> => view.locator(`td:nth-child(${number})`).allTextContents();
const headings = (view: Frame): Promise<string[]> => view.locator("th").allTextContents();
const cells = (view: Frame): Promise<string[]> => view.locator("td").allTextContents();
const facts = (view: Frame): Promise<string[]> => view.locator("dt, dd").allTextContents();
const focused = (view: Frame): Promise<string> =>
  view.evaluate(() => (document.hasFocus() && (document.activeElement?.id || document.activeElement?.textContent)) || "nothing");

/** Whether the whole element can be seen without scrolling. */
const isInSight = (element: Locator): Promise<boolean> =>
  element.evaluate((inner) => {
    const box = inner.getBoundingClientRect();
    const corners = [document.elementFromPoint(box.left + 1, box.top + 1), document.elementFromPoint(box.right - 1, box.bottom - 1)];
    return corners.every((found) => inner.contains(found));
  });

test("the table shows rows and loads each next page by a click", async (t) => {
  const { view, calls } = await query(t, { sql: MOONS, limit: 8 });
  await says(view, "8 rows so far");
  assert.deepEqual(await headings(view), ["moon", "planet", "radius_km", "discovered"]);
  assert.deepEqual(await view.locator("tbody tr:first-child td").allTextContents(), ["Moon", "Earth", "1737", "null"]);
  await click(view, "Load more");
  await says(view, "16 rows so far");
  await click(view, "Load more");
  await says(view, "20 rows");
  assert.equal(new Set(await column(view, 1)).size, 20);
  assert.equal(await view.getByRole("button", { name: "Load more" }).count(), 0);
  assert.deepEqual(calls.map((call) => [call.sql, typeof call.cursor]), [[MOONS, "undefined"], [MOONS, "string"], [MOONS, "string"]]);
});

test("a column sorts up, down and back", async (t) => {
  const { view } = await query(t, { sql: MOONS, limit: 7 });
  const original = ["1737", "11", "6", "1822", "1561", "2634", "2410"];
  const ascending = ["6", "11", "1561", "1737", "1822", "2410", "2634"];
  for (const expected of [ascending, ascending.toReversed(), original, ascending, ascending.toReversed()]) {
    await click(view, "radius_km");
    assert.deepEqual(await column(view, 3), expected);
  }
});

test("markup in a cell or a heading stays text", async (t) => {
  const markup = ["<script>document.title = 1</script>", "<img src=x onerror=alert(1)>", "&amp; <b>bold</b>"];
  const sql = markup.map((text) => `SELECT '${text}' AS "<i>name</i>"`).join(" UNION ALL ");
  const { view } = await query(t, { sql });
  await says(view, "3 rows");
  assert.deepEqual([await headings(view), await column(view, 1)], [["<i>name</i>"], markup]);
  assert.equal(await view.locator("table :is(script, img, b, i)").count(), 0);
  assert.equal(await view.title(), "Table");
});

test("the table follows the theme, colours and height of its host", async (t) => {
  const { page, view } = await query(t, { sql: MOONS }, { context: { theme: "light", containerDimensions: { maxHeight: 300 } } });
  await page.waitForFunction(() => document.querySelector("iframe")?.style.height === "300px");
  const follows = async (change: McpUiHostContext, colour: string): Promise<void> => {
    await page.evaluate((json) => window.bridge.sendHostContextChange(JSON.parse(json)), JSON.stringify(change));
    await view.waitForFunction((wanted) => getComputedStyle(document.body).backgroundColor === wanted, colour);
  };
  await follows({ theme: "dark" }, "rgb(28, 29, 32)");
  const variables = { "--color-background-primary": "rgb(20, 30, 40)" } as NonNullable<McpUiHostContext["styles"]>["variables"];
  await follows({ styles: { variables } }, "rgb(20, 30, 40)");
  assert.deepEqual(await page.evaluate(() => window.bridge.teardownResource({})), {});
});

for (const theme of ["light", "dark"] as const) {
  test(`a narrow table scrolls inside its frame, in ${theme}`, async (t) => {
    const sql = "SELECT name, 'It goes round the Sun once in ' || year_days || ' days, far from here.' AS remark, radius_km FROM planets";
    const { view } = await query(t, { sql, limit: 4 }, { width: 340, context: { theme } });
    await click(view, "name");
    const overflows = (selector: string) => view.locator(selector).evaluate((box) => box.scrollWidth > box.clientWidth);
    assert.deepEqual([await overflows("#scroller"), await overflows("html")], [true, false]);
  });

  test(`no rows are said to be none, in ${theme}`, async (t) => {
    const { view } = await query(t, { sql: "SELECT id, name FROM moons WHERE 0" }, { context: { theme } });
    await says(view, "No rows");
    assert.deepEqual(await headings(view), ["id", "name"]);
  });

  test(`a failed call shows its reason, in ${theme}`, async (t) => {
    const { view } = await query(t, { sql: 'SELECT * FROM "<b>stars</b>"' }, { context: { theme } });
    assert.match(await view.getByRole("alert").innerText(), /no such table: <b>stars<\/b>/);
  });

  test(`a page that fails keeps the rows and can be tried again, in ${theme}`, async (t) => {
    const shown = await query(t, { sql: MOONS, limit: 2 }, { context: { theme } });
    for (const [isOffline, text] of [[true, "not connected"], [false, "4 rows so far"], [true, "not connected"]] as const) {
      shown.answer = isOffline ? () => Promise.reject(new Error("The server is not connected.")) : undefined;
      await click(shown.view, "Load more");
      await shown.view.getByText(text).waitFor();
    }
    assert.deepEqual(await column(shown.view, 1), ["Moon", "Phobos", "Deimos", "Io"]);
  });
}

test("a page of records gets a column for each field", async (t) => {
  const { view } = await show(t, "notes", { count: 5, limit: 3 });
  await click(view, "Load more");
  await says(view, "5 rows");
  assert.deepEqual([await headings(view), await column(view, 1)], [["id", "title"], ["1", "2", "3", "4", "5"]]);
});

test("a list may hold anything", async (t) => {
  const list: unknown[] = [{ name: "a", tags: ["x"] }, { constructor: 1 }, "plain"];
  const { view } = await show(t, "same_list", { list });
  await says(view, "3 rows");
  assert.deepEqual(await headings(view), ["name", "tags", "constructor", "value"]);
  assert.deepEqual(await view.locator("td").allTextContents(), ["a", '["x"]', "", "", "", "", "1", "", "", "", "", "plain"]);
});

test("the page of the manual gets its result and calls a tool", async (t) => {
  const { view } = await show(t, "note", { id: 7 });
  await says(view, "Note 7");
  await click(view, "Star");
  await says(view, "Starred note 7");
});

test("the rows are found among other fields, and no field is lost", async (t) => {
  const notes = [{ id: 1 }, { id: 2 }];
  const cases: [data: object, name: string, cells: string[], facts: string[]][] = [
    [{ id: 7, title: "Seven", tags: [] }, "", ["7", "Seven", "[]"], []],
    [{ id: 7, title: "Seven", tags: ["a", "b"] }, "", ["7", "Seven", '["a", "b"]'], []],
    [{ title: "Seven", tags: [] }, "", ["Seven", "[]"], []],
    [{ names: ["a", "b"], count: 2 }, "names", ["a", "b"], ["count", "2"]],
    [{ warnings: ["w", "x", "y"], notes }, "notes", ["1", "2"], ["warnings", '["w", "x", "y"]']],
    [{ notes: [], warnings: ["late"] }, "warnings", ["late"], ["notes", "[]"]],
    [{ result: { notes } }, "notes", ["1", "2"], []],
    [{ items: notes }, "", ["1", "2"], []],
    [{ europe: { paris: { id: 1 } } }, "europe.paris", ["1"], []],
    [{ columns: notes, indexes: [] }, "columns", ["1", "2"], ["indexes", "[]"]],
    [{ columns: notes, rows: [[3, 4]] }, "rows", ["3", "4"], []],
    [{ notes, warnings: [] }, "notes", ["1", "2"], ["warnings", "[]"]],
  ];
  for (const [data, ...expected] of cases) {
    const { view } = await showJson(t, data);
    assert.deepEqual([await view.locator("h1").textContent(), await cells(view), await facts(view)], expected);
    assert.equal(await view.getByText("No rows").count(), 0);
  }
});

test("a large integer keeps its digits, in a cell, a nested value, a fact and the order", async (t) => {
  const rows = '[{"id":9007199254740993,"more":[-9007199254740995]},{"id":18446744073709551615},{"id":9007199254740992}]';
  const { view } = await show(t, "same_json", { json: `{"rows":${rows},"sum":9007199254740997}` });
  await click(view, "id");
  assert.deepEqual(await column(view, 1), ["9007199254740992", "9007199254740993", "18446744073709551615"]);
  assert.deepEqual([await column(view, 2), await facts(view)], [["", "[-9007199254740995]", ""], ["sum", "9007199254740997"]]);
});

test("a large integer whose digits did not arrive is marked as rounded", async (t) => {
  // The second text is JSON, but no copy of the data.
  for (const text of ["One row", '{"id":9007199254740993,"small":6}']) {
    const { view } = await show(t, "same_json", { json: '{"id":9007199254740993,"small":5}', text });
    assert.deepEqual(await cells(view), ["≈9007199254740992", "5"]);
    await view.getByText("may have been rounded").waitFor();
  }
});

test("sorting shows the top of the new order, and says that it is of a part", async (t) => {
  const { view } = await show(t, "notes", { count: 350, limit: 50 });
  await click(view, "Load more");
  await says(view, "100 rows so far");
  assert.ok(await isInSight(view.getByText("Note 51", { exact: true })));
  await click(view, "id");
  await click(view, "id");
  await says(view, "100 rows so far, sorted among themselves");
  assert.equal((await column(view, 1))[0], "100");
  assert.ok(await isInSight(view.getByText("Note 100")));
});

test("numbers sort by value, times by instant, and other text in plain order", async (t) => {
  const ascending: Record<string, unknown[]> = {
    weight: ["0.5 kg", "1.25 kg", "1.5 kg", "9 kg", "10 kg", "n/a"],
    change: ["-20%", "-5%", "−0.5%", "0%", "+3%", "12%"],
    small: ["-1E3", "1e-7", "0.000001", 0.5, "2", "1e400"],
    price: ["-$12", "$-3", "$.5", "$9", "$10", "$10.000000000000000001"],
    utc: ["00Z", "00.125Z", "00.25Z", "00.5Z", "01Z", "10Z"].map((end) => `2026-01-01T10:00:${end}`),
    zones: ["1969-12-31T23:59:59.25Z", "1969-12-31T23:59:59.5Z", ...["11:00:00+05:00", "09:00:00+01:00", "08:30:00Z", "04:00:00-05:00"].map((end) => `2026-01-01T${end}`)],
    clock: ["09:59:59", "10:00:00", "10:00:00.125", "10:00:00.25", "10:00:00.5", "10:00:01"],
    uuid: ["0a000000", "10000000", "1e500000", "9f000000", "aa000000", "b0000000"].map((start) => `${start}-0000-4000-8000-000000000000`),
    hash: ["0fa1b2c", "1000000", "12e4567", "9abcdef", "9b1c2d3", "a000000"],
    grouped: ["-$1,000", "$45", "$300", "$1,200.50", "$12,000", "$1,000,000"],
    endless: ["-inf", -3, 0, 1, "1e400", "Infinity"],
    offsets: [" 10:00:00+05", "T11:00+05:30", "T08:00Z", " 08:30:00 UTC", " 07:00:00 -0200", " 06:00:00.5-03"].map((end) => `2026-01-01${end}`),
    mixed: [2, 10, "a1", "A2", "b", true],
  };
  const names = Object.keys(ascending);
  const rows = [3, 5, 0, 4, 1, 2].map((place) => Object.fromEntries(names.map((name) => [name, ascending[name][place]])));
  // In Danish, `aa` comes after `z`.
  const { view } = await showJson(t, { rows: [{ weight: null }, ...rows] }, { context: { locale: "da" } });
  for (const [index, name] of names.entries()) {
    const empty = index === 0 ? "null" : "";
    const expected = ascending[name].map(String);
    await click(view, name);
    assert.deepEqual(await column(view, index + 1), [...expected, empty]);
    await click(view, name);
    assert.deepEqual(await column(view, index + 1), [...expected.toReversed(), empty]);
  }
});

test("an order that a reader might take for another is named", async (t) => {
  const rows = [{ size: "2 GB", level: "10", mass: "1e3 kg" }, { size: "900 MB", level: "<0.5", mass: "-2.5 kg" }];
  const { view } = await showJson(t, { rows });
  for (const [name, count] of [["size", "2 rows, sorted without regard to units"], ["level", "2 rows, sorted as text"], ["mass", "2 rows"]]) {
    await click(view, name);
    await says(view, count);
  }
});

test("a field that differs between pages is kept for each", async (t) => {
  const shown = await show(t, "notes", { count: 2, limit: 1 });
  const pages = [{ warnings: ["Shard 3 is down"], nextCursor: "a" }, { warnings: [], nextCursor: "b" }, { warnings: [] }];
  shown.answer = () => ({ content: [], structuredContent: { items: [{ id: 2 }], ...pages.shift() } });
  await click(shown.view, "Load all");
  await says(shown.view, "4 rows");
  assert.deepEqual(await facts(shown.view), ["warnings (page 2)", '["Shard 3 is down"]', "warnings (pages 3–4)", "[]"]);
});

test("a note after a tool's own text is shown, and its cursor is not", async (t) => {
  const shown = await show(t, "notes", { count: 2, limit: 1 });
  const content = ["One note", "A secret was masked.", 'There is more: call again with cursor "abc".'].map((text) => ({ type: "text", text }));
  shown.answer = () => ({ content, structuredContent: { "mcp-runtime/note": "A secret was masked.", items: [{ id: 2 }], nextCursor: "abc" } });
  await click(shown.view, "Load more");
  await says(shown.view, "2 rows so far");
  assert.equal(await shown.view.locator("#notice-texts").textContent(), "A secret was masked.");
  assert.doesNotMatch((await facts(shown.view)).join(), /masked/);
});

test("a truncated list that is not paged is not called whole", async (t) => {
  const { view } = await showJson(t, { rows: [{ id: 1 }], truncated: true });
  await says(view, "1 row of an incomplete list");
});

test("the filter ignores the letter case of any language", async (t) => {
  const words = [["ΟΔΟΣ", "Οδοστρωμα"], ["STRASSE", "Straße"], ["istanbul", "İstanbul"]];
  const { view } = await showJson(t, { rows: words.map(([, word]) => word) });
  for (const [typed, word] of words) {
    await view.getByRole("searchbox").fill(typed);
    assert.deepEqual(await cells(view), [word]);
  }
});

test("decimals of any length and spelling sort by their exact values", async (t) => {
  let seed = 1;
  const below = (bound: number): number => (seed = (seed * 48271) % 2147483647) % bound;
  const decimals = Array.from({ length: 150 }, () => {
    // With so few different digits, many of them round to one float.
    const digits = Array.from({ length: 2 + below(30) }, () => "0001"[below(4)]).join("");
    const sign = below(2) ? "-" : "";
    const point = 1 + below(digits.length - 1);
    const exponent = below(5) - 2;
    const text = `${sign}${digits.slice(0, point)}.${digits.slice(point)}e${exponent}`;
    return [text, BigInt(sign + digits) * 10n ** BigInt(40 + exponent + point - digits.length)] as const;
  });
  const values = new Map(decimals);
  const { view } = await showJson(t, { rows: [...values.keys()] });
  await click(view, "value");
  const sorted = (await cells(view)).map((text) => values.get(text));
  assert.deepEqual(sorted, [...values.values()].toSorted((one, other) => Number(one - other)));
});

test("a later page says that earlier rows exist, and leads to them", async (t) => {
  const client = await clientOf("conformance-fixture");
  const first = await client.callTool({ name: "notes", arguments: { count: 5, limit: 3 } });
  const { nextCursor } = first.structuredContent as Arguments;
  const { view } = await show(t, "notes", { count: 5, limit: 3, Cursor: nextCursor });
  await says(view, "2 rows, after earlier ones");
  await says(view, "Earlier rows are not shown.");
  await click(view, "Go to the start");
  await says(view, "3 rows so far");
  await click(view, "Load more");
  await says(view, "5 rows");
  assert.deepEqual(await column(view, 1), ["1", "2", "3", "4", "5"]);
  assert.ok(await view.locator("aside").isHidden());

  const fromWord = await show(t, "notes", { count: 2, cursor: " None" });
  await says(fromWord.view, "2 rows");
});

test("a list that ends early is not called whole", async (t) => {
  const endings: [page: object, count: string][] = [
    [{ total: 9 }, "2 of 9 rows"],
    [{ nextCursor: "same" }, "3 rows of an incomplete list"],
    [{ truncated: true, truncatedBecause: "The API gives no more." }, "2 rows of an incomplete list"],
  ];
  for (const [ending, count] of endings) {
    const shown = await show(t, "notes", { count: 5, limit: 1 });
    shown.answer = () => ({ content: [], structuredContent: { items: [{ id: 2 }], ...ending } });
    await click(shown.view, "Load all");
    await says(shown.view, count);
  }
});

test("a cell of seven lines is whole on a phone, and a longer one opens", async (t) => {
  const lines = (count: number): string => Array.from({ length: count }, (_, index) => `Line ${index + 1}`).join("\n");
  const { view } = await showJson(t, { rows: [lines(7), lines(40), "😀".repeat(500)].map((text, id) => ({ id, text })) }, PHONE);
  assert.ok(await isInSight(view.locator("td .text").nth(1)));
  assert.deepEqual(await column(view, 2), [lines(7), `${lines(10)}… Show all`, `${"😀".repeat(400)}… Show all`]);
  await view.getByRole("button", { name: "Show all" }).first().click();
  assert.equal((await column(view, 2))[1], lines(40));
  await click(view, "Full text");
  assert.deepEqual(await column(view, 2), [lines(7), lines(40), "😀".repeat(500)]);
  assert.equal(await view.locator("td .text").evaluateAll((all) => all.some((text) => text.scrollHeight > text.clientHeight + 4)), false);
  await click(view, "Full text");
});

test("text runs in its own direction, in a cell, a heading and a fact", async (t) => {
  const arabic = "اشتريت iPhone 15 أمس!";
  const { view } = await showJson(t, { rows: [{ [arabic]: arabic }, { [arabic]: `English first\n${arabic}` }], remark: arabic });
  const orders = await view.locator(".text", { hasText: "iPhone" }).evaluateAll((all) =>
    all.map((block) => {
      const text = block.firstChild as Text;
      const left = (word: string): number => {
        const range = new Range();
        range.setStart(text, text.data.indexOf(word));
        range.setEnd(text, text.data.indexOf(word) + word.length);
        return range.getBoundingClientRect().left;
      };
      return ["اشتريت", "iPhone", "أمس", "!"].toSorted((one, other) => left(other) - left(one));
    }),
  );
  assert.deepEqual(orders, Array(4).fill(["اشتريت", "iPhone", "أمس", "!"]));
});

test("a long heading leaves its number in sight", async (t) => {
  for (const heading of ["The mean of all that was sold ".repeat(5).slice(0, 140), "x".repeat(140)]) {
    const { view } = await showJson(t, { rows: [{ name: "A name that is long enough to wrap", [heading]: 42 }] }, PHONE);
    assert.ok(await isInSight(view.getByText("42", { exact: true })));
    assert.equal((await headings(view))[1], `${heading.slice(0, 40)}…`);
    await click(view, "Full text");
    assert.equal((await headings(view))[1], heading);
    assert.ok(await isInSight(view.getByText("42", { exact: true })));
  }
});

test("a copy has the same rows and columns, and no formula", async (t) => {
  const long = "long ".repeat(100);
  const fields: [value: unknown, copied: string][] = [
    ["=1+1", "'=1+1"],
    ["+49 30", "'+49 30"],
    ["-2+3", "'-2+3"],
    ["@SUM(A1)", "'@SUM(A1)"],
    ["\t=1", `"'\t=1"`],
    [-5, "-5"],
    ["-1.5e3", "-1.5e3"],
    ["007", "'007"],
    ["9007199254740993", "'9007199254740993"],
    ['say "hi"\nthen go', '"say ""hi""\nthen go"'],
    ["'t Hooft", "''t Hooft"],
    ["12E3", "'12E3"],
    ["3/4", "'3/4"],
    [" 00.5", "' 00.5"],
    ["1234567890123456.78", "'1234567890123456.78"],
    ["19.900000000000000000", "19.900000000000000000"],
    [0.1 + 0.2, "0.30000000000000004"],
    ["2026-01-02", "2026-01-02"],
    [null, ""],
    [long, long],
  ];
  const { page, view } = await showJson(t, { rows: fields.map(([value], id) => ({ id, "=value": value })) });
  const lines = ["id\t'=value", ...fields.map(([, copied], id) => `${id}\t${copied}`)];
  await click(view, "Copy");
  await says(view, "Copied 20 rows");
  assert.equal(await paste(), lines.join("\n"));

  const selections: [text: string, copied: string][] = [["=1+1", "'=1+1"], ["007", "007"]];
  for (const [text, copied] of selections) {
    await view.getByText(text, { exact: true }).click({ clickCount: 3 });
    await page.keyboard.press("Control+C");
    assert.equal((await paste()).trim(), copied);
  }
  await view.getByText("007", { exact: true }).click();
  await page.keyboard.press("Control+A");
  await page.keyboard.press("Control+C");
  assert.equal(await paste(), lines.join("\n"));

  await view.getByRole("searchbox").fill("sum");
  await click(view, "Copy");
  assert.equal(await paste(), [lines[0], lines[4]].join("\n"));
});

test("a later line of one copied cell is no formula", async (t) => {
  const { page, view } = await showJson(t, { rows: ["Sum\n=1+1"] });
  await view.locator("td").click();
  await view.locator("td .text").selectText();
  await page.keyboard.press("Control+C");
  assert.equal(await paste(), '"Sum\n=1+1"');
});

test("a copy that the browser refuses is not called done", async (t) => {
  const { page, view } = await showJson(t, { rows: [{ a: 1, b: 2 }] });
  await view.evaluate(() => void (document.execCommand = () => false));
  await click(view, "Copy");
  await view.getByText("copy them by hand").waitFor();
  await page.keyboard.press("Control+C");
  assert.equal(await paste(), "a\tb\n1\t2");
});

test("one row of many is found with the filter and one click", async (t) => {
  const { view, calls } = await show(t, "notes", { count: 350, limit: 50 });
  await view.getByRole("searchbox").fill(" note 333");
  await says(view, "No loaded row matches");
  await says(view, "0 matches in 50 rows so far");
  await click(view, "Load all");
  await says(view, "1 match in 350 rows");
  assert.deepEqual([await cells(view), calls.length], [["333", "Note 333"], 7]);
});

test("loading all of a list without end pauses", async (t) => {
  const shown = await show(t, "notes", { count: 2, limit: 1 });
  await shown.view.getByRole("searchbox").fill("Note");
  shown.answer = () => ({ content: [], structuredContent: { items: Array(1000).fill({ id: 0 }), nextCursor: `${shown.calls.length}` } });
  await click(shown.view, "Load all");
  await says(shown.view, "1 match in 5,001 rows so far");
});

test("a call that the host never answers can be stopped and made again", async (t) => {
  const shown = await show(t, "notes", { count: 4, limit: 2 });
  const { page, view } = shown;
  const asked = new Promise<(result: object) => void>((resolve) => (shown.answer = () => new Promise(resolve)));
  await click(view, "Load more");
  const answerLate = await asked;
  await view.getByRole("button", { name: "Stop" }).press("Enter");
  await says(view, "2 rows so far");
  shown.answer = undefined;
  answerLate({ content: [], structuredContent: { items: [{ id: 99 }] } });
  await page.keyboard.press("Enter");
  await says(view, "4 rows");
  assert.deepEqual(await column(view, 1), ["1", "2", "3", "4"]);
});

for (const [huge, rest] of [[1, ["2", "3", "4"]], [3, ["1", "2", "4"]], [4, ["1", "2", "3"]]] as const) {
  test(`row ${huge} of 4, which is too large, can be skipped`, async (t) => {
    const { view } = await show(t, "notes", { count: 4, huge });
    if (huge > 1) await click(view, "Load all");
    await view.getByRole("alert").getByText("byte limit").waitFor();
    await click(view, "Skip this row");
    await says(view, "3 rows");
    await says(view, "Skipped 1 row that the server could not send.");
    assert.deepEqual(await column(view, 1), rest);
  });
}

test("the result of its own call, if the host announces it too, does not replace the rows", async (t) => {
  const { page, view, calls } = await show(t, "notes", { count: 4, limit: 2 });
  await click(view, "Load more");
  await says(view, "4 rows");
  await page.evaluate(async (args) => {
    await window.bridge.sendToolInput({ arguments: args });
    await window.bridge.sendToolResult(await window.callTool({ name: "notes", arguments: args }));
    await window.bridge.teardownResource({});
  }, calls[1]);
  assert.deepEqual(await column(view, 1), ["1", "2", "3", "4"]);
});

test("the focus survives sorting and the last page", async (t) => {
  const { page, view } = await show(t, "notes", { count: 3, limit: 1 });
  await view.getByRole("button", { name: "title" }).press("Enter");
  assert.equal(await focused(view), "title");
  await view.getByRole("button", { name: "Load more" }).press("Enter");
  await says(view, "2 rows so far, sorted among themselves");
  assert.equal(await focused(view), "more");
  await page.keyboard.press("Enter");
  await says(view, "3 rows");
  assert.equal(await focused(view), "scroller");
});

test("Tab stops at the controls, and at no cell", async (t) => {
  const { page, view } = await showJson(t, { rows: [1, 2, 3].map((id) => ({ id, text: "A line\n".repeat(30) })) });
  await view.getByRole("searchbox").focus();
  for (const stop of ["expand", "copy", "scroller", "id", "text", "nothing"]) {
    await page.keyboard.press("Tab");
    assert.equal(await focused(view), stop);
  }
});

test("counts, order and direction follow the host's locale", async (t) => {
  const shown = await show(t, "notes", { count: 2, limit: 1 }, { context: { locale: "de-DE" } });
  const { page, view } = shown;
  shown.answer = () => ({ content: [], structuredContent: { items: [{ id: 1610, title: "Öl" }, { id: 3, title: "Zoo" }], total: 12345 } });
  await click(view, "Load more");
  await says(view, "3 of 12.345 rows");
  await click(view, "title");
  assert.deepEqual(await cells(view), ["1", "Note 1", "1610", "Öl", "3", "Zoo"]);

  const switchTo = async (locale: string, lang: string): Promise<void> => {
    await page.evaluate((wanted) => window.bridge.sendHostContextChange({ locale: wanted }), locale);
    await view.locator(`html[lang="${lang}"]`).waitFor();
  };
  await switchTo("sv_SE", "sv-SE");
  assert.deepEqual(await column(view, 2), ["Note 1", "Zoo", "Öl"]);
  await page.evaluate(() => window.bridge.sendHostContextChange({ locale: "no locale at all" }));
  await switchTo("he", "he");
  assert.equal(await view.locator("html").getAttribute("dir"), "rtl");
});
