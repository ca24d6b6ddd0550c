// Headless Chromium, which reaches only this machine.
// With SCREENSHOTS set to a folder, the pages are pictured there: light and dark, wide and narrow.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { type TestContext, after } from "node:test";

import { type Page, chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--no-proxy-server", "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
after(() => browser.close());

export async function newPage(t: TestContext): Promise<Page> {
  const context = await browser.newContext();
  t.after(() => context.close());
  return context.newPage();
}

export async function picture(page: Page, name: string): Promise<void> {
  for (const width of [1100, 340]) {
    await page.setViewportSize({ width, height: 760 });
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width, `${name} scrolls sideways`);
    for (const colorScheme of process.env.SCREENSHOTS ? (["light", "dark"] as const) : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(process.env.SCREENSHOTS ?? "", `${name}-${width}-${colorScheme}.png`), fullPage: true });
    }
  }
}
