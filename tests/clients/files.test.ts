// Uploads and downloads with the official clients, two replicas on Redis, curl and Chromium.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { pathToFileURL } from "node:url";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { newPage, picture } from "./support/browser.ts";
import { type Result, TRANSPORTS, VERSIONS, connect, place } from "./support/clients.ts";
import { API_KEY, binary, freePort, run, serveHttp, temporaryFolder } from "./support/processes.ts";
import { startRedis } from "./support/redis.ts";

const FIXTURE = "files-fixture";
const INFO = { name: "client-tests", version: "1.0.0" };
const ERAS = { modern: { versionNegotiation: { mode: { pin: "2026-07-28" } } }, legacy: {} };
const RECEIVED = { name: "my list.csv", media_type: "text/csv", size: 3, start: "a,b" };

function listIn(folder: string): string {
  const path = join(folder, RECEIVED.name);
  writeFileSync(path, "a,b");
  return path;
}

function linkOf(result: Result): string {
  assert.ok(!result.isError, JSON.stringify(result));
  return `${result.structuredContent?.url}`;
}

function rows(count: number): string {
  return Array.from({ length: count }, (_, number) => `${`${number}`.padEnd(99)}\n`).join("");
}

for (const version of VERSIONS) {
  for (const transport of TRANSPORTS) {
    test(`${version} on ${transport} sends a file and gets it back`, async (t) => {
      const client = await connect(t, version, await place(t, transport, FIXTURE, { TMPDIR: temporaryFolder(t) }));
      const link = linkOf(await client.call("copy", { file: "data:text/csv;name=a.csv;base64,YSxi" }));
      const text = transport === "http" ? await (await fetch(link)).text() : readFileSync(new URL(link), "utf8");
      assert.equal(text, "a,b");
    });
  }
}

for (const [era, options] of Object.entries(ERAS)) {
  test(`a ${era} client's roots say where a path may lead`, async (t) => {
    const folder = temporaryFolder(t);
    const client = new Client(INFO, { ...options, capabilities: { roots: {} } });
    client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(folder).href }] }));
    t.after(() => client.close());
    await client.connect(new StdioClientTransport({ command: binary(FIXTURE), env: { LOG_LEVEL: "off" } }));
    const attach = (file: string) => client.callTool({ name: "attach", arguments: { file } });
    assert.deepEqual((await attach(listIn(folder))).structuredContent, RECEIVED);
    assert.equal((await attach(listIn(temporaryFolder(t)))).isError, true);
  });

  test(`a ${era} client sends its user to the page, and the call goes on with the file`, async (t) => {
    const folder = temporaryFolder(t);
    const server = await serveHttp(t, FIXTURE, { TMPDIR: folder, MCP_MAX_UPLOAD_BYTES: "1048576" });
    const page = await newPage(t);
    const client = new Client(INFO, { ...options, capabilities: { elicitation: { url: {} } } });
    const opened = new Promise<string>((open) => {
      client.setRequestHandler("elicitation/create", ({ params }) => {
        open("url" in params ? params.url : "");
        return { action: "accept" };
      });
    });
    t.after(() => client.close());
    const requestInit = { headers: { authorization: `Bearer ${API_KEY}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit }));
    const calling = client.callTool({ name: "attach", arguments: { file: "/home/ada/March & April.csv" } });

    await page.goto(await opened);
    await page.getByText("It was asked to use “March & April.csv”.").waitFor();
    await picture(page, "upload");
    await page.getByLabel("File").setInputFiles({ name: "large.bin", mimeType: "text/plain", buffer: Buffer.alloc(1048577) });
    await page.getByRole("button", { name: "Upload" }).click();
    await page.getByText("This file is over the limit of 1 MiB.").waitFor();
    await page.getByLabel("File").setInputFiles(listIn(folder));
    await page.getByRole("button", { name: "Upload" }).click();
    await page.getByText("my list.csv is uploaded.").waitFor();
    assert.deepEqual((await calling).structuredContent, RECEIVED);
  });
}

test("a browser saves a page that is a download, and runs none of it", async (t) => {
  const server = await serveHttp(t, FIXTURE, { TMPDIR: temporaryFolder(t) });
  const client = await connect(t, "2.6 modern", server);
  const html = "<script>localStorage.ran = 1</script>";
  const link = linkOf(await client.call("copy", { file: `data:text/html;name=Résumé 1.html,${html}` }));
  const page = await newPage(t);
  await page.goto(new URL("/health", link).href);
  const [download] = await Promise.all([page.waitForEvent("download"), page.evaluate(`location.href = "${link}"`)]);
  assert.equal(download.suggestedFilename(), "Résumé 1.html");
  assert.equal(readFileSync(await download.path(), "utf8"), html);

  // Even behind a proxy that drops the disposition, the page's script does not run.
  await page.route(link, async (route) => {
    const response = await fetch(link);
    const headers = Object.fromEntries([...response.headers].filter(([name]) => name !== "content-disposition"));
    await route.fulfill({ headers, body: await response.text() });
  });
  await page.goto(link);
  await page.goto(new URL("/health", link).href);
  assert.equal(await page.evaluate("localStorage.length"), 0);
});

async function twoReplicas(t: TestContext) {
  const redis = await startRedis(t);
  // Links name the second replica, and calls go to the first.
  const port = await freePort();
  const env = { ...redis.env, MCP_PUBLIC_URL: `http://127.0.0.1:${port}/mcp` };
  await serveHttp(t, FIXTURE, env, port);
  const first = await serveHttp(t, FIXTURE, env);
  return { redis, first, client: await connect(t, "2.6 modern", first) };
}

test("one replica takes the file that another asked for", async (t) => {
  const { client } = await twoReplicas(t);
  const asked = await client.call("attach", { file: RECEIVED.name });
  const [, link, reference] = /(http:\S+).*"(upload:\w+)"/.exec(asked.content[0].text ?? "") ?? [];
  await run(["curl", "--fail", "--noproxy", "*", "-T", listIn(temporaryFolder(t)), link]);
  assert.deepEqual((await client.call("attach", { file: reference })).structuredContent, RECEIVED);
});

test("an export of 6.5 MB outlives its replica, and Redis learns neither it nor its link", async (t) => {
  const { redis, first, client } = await twoReplicas(t);
  const link = linkOf(await client.call("export", { count: 65_000 }));
  await first.stop("SIGKILL");
  assert.ok((await (await fetch(link)).text()) === rows(65_000));

  const keys = (await redis.ask("keys", "*")).split("\n");
  assert.ok(!keys.join().includes(link.split("=")[1]));
  const [label] = keys.filter((key) => key.includes(":download:"));
  const seconds = Number(await redis.ask("ttl", label));
  assert.ok(seconds > 3000 && seconds <= 3600, `${seconds}`);
  const [chunk] = keys.filter((key) => /:chunk:\w+:3$/.test(key));
  assert.ok(!(await redis.ask("get", chunk)).includes(" ".repeat(20)));

  // A file that has lost a part must not look complete.
  await redis.ask("del", chunk);
  await assert.rejects(async () => (await fetch(link)).text());
});
