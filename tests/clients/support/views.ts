// Shows a server's views in headless Chromium. All tests share one page, and one client for each server.
// With SCREENSHOTS set to a folder, each test leaves its last picture there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { type TestContext, after } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { type McpUiHostContext, RESOURCE_MIME_TYPE, getToolUiResourceUri } from "@modelcontextprotocol/ext-apps/app-bridge";
import { buildSync } from "esbuild";
import { type Frame, type Page, chromium } from "playwright-core";

import { binary } from "./processes.ts";

export type Arguments = Record<string, unknown>;
export type Call = { name: string; arguments: Arguments };

export interface Options {
  server?: string;
  width?: number;
  context?: McpUiHostContext;
}

export interface Shown {
  page: Page;
  view: Frame;
  /** The arguments of each call, the first included. */
  calls: Arguments[];
  /** While it is set, the host answers the view's calls with it, and does not ask the server. */
  answer?: (call: Call) => unknown;
}

const hostScript = buildSync({ entryPoints: [join(import.meta.dirname, "view-host.ts")], bundle: true, write: false });
const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  // Otherwise each view would start a process of its own. It keeps its sandbox and its policy.
  args: ["--disable-site-isolation-trials"],
});
const page = await browser.newPage();
const clients = new Map<string, Client>();
const complaints: string[] = [];
let relay: (call: Call) => unknown;

page.setDefaultTimeout(20_000);
page.on("pageerror", (error) => complaints.push(error.message));
page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
await page.exposeFunction("callTool", (call: Call) => relay(call));
await page.setContent("<!doctype html><body style='margin: 0; padding: 8px'>");
await page.addScriptTag({ content: hostScript.outputFiles[0].text });
after(() => Promise.all([browser, ...clients.values()].map((open) => open.close())));

export async function clientOf(server: string): Promise<Client> {
  const known = clients.get(server);
  if (known) return known;
  const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } } };
  const client = new Client({ name: "view-tests", version: "1.0.0" }, { versionNegotiation: { mode: { pin: "2026-07-28" } }, capabilities });
  await client.connect(new StdioClientTransport({ command: binary(server), env: { LOG_LEVEL: "off" } }));
  clients.set(server, client);
  return client;
}

/** Calls a tool as the model would, and shows its view in place of the last one. */
export async function show(t: TestContext, name: string, args: Arguments, options: Options = {}): Promise<Shown> {
  const { server = "conformance-fixture", width = 720, context = { theme: "light" } } = options;
  const client = await clientOf(server);
  const tool = (await client.listTools()).tools.find((listed) => listed.name === name);
  const [content] = (await client.readResource({ uri: getToolUiResourceUri(tool ?? {}) ?? "" })).contents;
  assert.ok("text" in content);

  const shown: Shown = { page, view: page.mainFrame(), calls: [] };
  relay = (call) => {
    shown.calls.push(call.arguments);
    return shown.answer ? shown.answer(call) : client.callTool({ name: call.name, arguments: call.arguments });
  };
  t.after(async () => {
    const folder = process.env.SCREENSHOTS;
    if (folder) await page.locator("body").screenshot({ path: join(folder, `${t.name.replace(/\W+/g, "-")}.png`) });
    assert.deepEqual(complaints.splice(0), []);
  });
  await page.setViewportSize({ width, height: 640 });
  await page.evaluate(`show(...${JSON.stringify([content.text, { name, arguments: args }, context])})`);
  shown.view = page.frames()[1];
  await shown.view.waitForFunction(() => !document.body.innerText.includes("Loading…"));
  return shown;
}

/** What the clipboard holds as plain text, as another program would get it. */
export async function paste(): Promise<string> {
  await page.evaluate(() => document.body.appendChild(document.createElement("textarea")).focus());
  await page.keyboard.press("Control+V");
  return page.locator("textarea").evaluate((area: HTMLTextAreaElement) => {
    area.remove();
    return area.value;
  });
}
