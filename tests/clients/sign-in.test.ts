// The built-in authorization server in front of oidc-provider, with the official clients and headless Chromium.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type TestContext, test } from "node:test";

import { StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { UnauthorizedError as OldUnauthorized } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Page } from "playwright-core";

import { inApis } from "./support/apis.ts";
import { newPage, picture } from "./support/browser.ts";
import { VERSIONS, type Version, newClient } from "./support/clients.ts";
import { type Env, freePort, run, temporaryFolder } from "./support/processes.ts";
import { type Deployment, VERIFIER, allow, authorization, callbackUrl, deploy, listen, register, tokens } from "./support/sign-in.ts";

const DOCUMENT = "https://app.test/client.json";

/** A host's memory, and the person who is sent to the browser. */
function host(page: Page, redirectUrl: string, clientMetadataUrl?: string) {
  const saved = new Map<string, never>();
  const load = (name: string) => () => saved.get(name) as never;
  const save = (name: string) => (value: unknown) => void saved.set(name, value as never);
  return {
    redirectUrl,
    clientMetadataUrl,
    clientMetadata: { client_name: "TypeScript client", redirect_uris: [redirectUrl] },
    visits: [] as URL[],
    clientInformation: load("client"),
    saveClientInformation: save("client"),
    discoveryState: load("discovery"),
    saveDiscoveryState: save("discovery"),
    tokens: load("tokens"),
    saveTokens: save("tokens"),
    codeVerifier: load("verifier"),
    saveCodeVerifier: save("verifier"),
    async redirectToAuthorization(url: URL) {
      await page.goto(url.href);
      this.visits.push(await allow(page));
    },
  };
}

/** Signs in, and gives a function that calls a tool. */
async function connect(t: TestContext, version: Version, url: string, authProvider: ReturnType<typeof host>) {
  const answer = () => authProvider.visits[0].searchParams;
  if (version === "1.32") {
    const client = new OldClient({ name: "client-tests", version: "1.0.0" });
    const transport = () => new OldHttp(new URL(url), { authProvider });
    const first = transport();
    await assert.rejects(new OldClient({ name: "first", version: "1.0.0" }).connect(first), OldUnauthorized);
    await first.finishAuth(answer().get("code") ?? "");
    await client.connect(transport());
    t.after(() => client.close());
    return async (name: string) => (await client.callTool({ name })).structuredContent;
  }
  const client = newClient(version);
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const first = transport();
  await assert.rejects(newClient(version).connect(first), UnauthorizedError);
  await first.finishAuth(answer());
  await client.connect(transport());
  t.after(() => client.close());
  return async (name: string) => (await client.callTool({ name })).structuredContent;
}

/** The client must go on as the same person, with no second visit to the browser. */
async function assertLasts(deployment: Deployment, call: (tool: string) => Promise<unknown>): Promise<void> {
  const assertIsAda = async () => {
    const caller = (await call("whoami")) as { id: string; scopes: string[] };
    assert.equal(caller.id, "ada@example.com");
    assert.ok(caller.scopes.includes("notes:write"));
  };
  await assertIsAda();
  await assertIsAda();
  await deployment.restart();
  await assertIsAda();
  for (const refreshes of [1, 2]) {
    deployment.spoilsNextToken = true;
    await assertIsAda();
    assert.equal(deployment.refreshes, refreshes);
  }
}

for (const version of VERSIONS) {
  const byDocument = version === "2.6 modern";
  test(`TypeScript ${version} signs in by ${byDocument ? "a document" : "registering"}, and outlasts a restart`, async (t) => {
    const pinned = join(temporaryFolder(t), "clients.json");
    writeFileSync(pinned, JSON.stringify({ client_id: DOCUMENT, redirect_uris: ["http://127.0.0.1/callback"] }));
    const deployment = await deploy(t, { MCP_SIGN_IN_PINNED_CLIENTS: pinned });
    const person = host(await newPage(t), await callbackUrl(t), byDocument ? DOCUMENT : undefined);
    await assertLasts(deployment, await connect(t, version, deployment.url, person));
    assert.equal(person.visits.length, 1);
    assert.equal((person.clientInformation() as Env).client_id === DOCUMENT, byDocument);
  });
}

test("the Python client signs in, and outlasts a restart", async (t) => {
  await run([inApis("install")]);
  const deployment = await deploy(t);
  const page = await newPage(t);
  const python = spawn(inApis(".venv/bin/python"), [inApis("signing_in.py"), deployment.url], { env: {}, stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => python.kill("SIGKILL"));
  const lines = createInterface(python.stdout)[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  await page.goto((await next()).open);
  await allow(page);
  await assertLasts(deployment, async (tool) => {
    python.stdin.write(`${tool}\n`);
    return (await next()).result;
  });
});

test("both authorization-server scenarios of the conformance suite pass", async (t) => {
  const { origin, url } = await deploy(t);
  const port = await freePort();
  const clientId = await register(origin, "Conformance", `http://127.0.0.1:${port}/callback`);
  const options = ["--url", origin, "--client-id", clientId, "--resource", url, "--port", `${port}`];
  const suite = spawn("conformance", ["authorization", ...options], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => suite.kill("SIGKILL"));
  const exit = once(suite, "exit");
  let output = "";
  for await (const line of createInterface(suite.stdout)) {
    output += `${line}\n`;
    if (line.startsWith(`${origin}/oauth/authorize?`)) {
      const page = await newPage(t);
      await page.goto(line);
      await allow(page);
      await page.close();
    }
  }
  assert.deepEqual(await exit, [0, null], output);
  assert.match(output, /authorization-server-metadata-endpoint: 2 passed, 0 failed/);
  assert.match(output, /authorization-code-grant: 1 passed, 0 failed/);
});

test("refreshes that race at two replicas all succeed, spend the provider's token once, and leave no token in Redis", async (t) => {
  const deployment = await deploy(t);
  const { origin, replicas, redis } = deployment;
  const callback = await callbackUrl(t);
  const client_id = await register(origin, "Racer", callback);
  const page = await newPage(t);
  await page.goto(authorization(origin, client_id, callback));
  const code = (await allow(page)).searchParams.get("code") ?? "";
  let { refresh_token } = await tokens(origin, { grant_type: "authorization_code", client_id, code, code_verifier: VERIFIER });
  for (const round of [1, 2, 3]) {
    const form = { grant_type: "refresh_token", client_id, refresh_token };
    const racers = [...replicas, ...replicas, ...replicas];
    const answers = await Promise.all(racers.map(({ port }) => tokens(`http://127.0.0.1:${port}`, form)));
    assert.ok(answers.every((answer) => answer.access_token), JSON.stringify(answers));
    assert.equal(deployment.refreshes, round);
    refresh_token = answers[round].refresh_token;
  }
  const folder = join(redis.folder, "appendonlydir");
  const written = readdirSync(folder).map((name) => readFileSync(join(folder, name), "latin1")).join();
  assert.ok(written.includes(":grant:"));
  for (const secret of [...refresh_token.split(".").slice(2), code.split(".")[2], "ada@example.com"]) {
    assert.ok(!written.includes(secret), secret);
  }
});

test("in a browser two tabs work, a name stays text, and the page cannot be framed or forged", async (t) => {
  const { origin } = await deploy(t);
  const callback = await callbackUrl(t);
  const name = `<img src=x onerror=alert(1)>${"W".repeat(60)}`;
  const start = authorization(origin, await register(origin, name, callback), callback);
  const first = await newPage(t);
  const second = await first.context().newPage();
  const complaints: string[] = [];
  first.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && complaints.push(message.text()));
  await Promise.all([first.goto(`${start}&state=1`), second.goto(`${start}&state=2`)]);
  assert.ok((await first.innerText("h1")).includes(name.slice(0, 80)));
  assert.equal(await first.locator("img").count(), 0);
  assert.deepEqual(complaints, []);
  await picture(first, "hostile-name");

  // Another port of the same host gets the cookie, and here it even has the form's token.
  const sealed = await first.inputValue("[name=request]");
  const form = `<form method=post action=${origin}/oauth/authorize><input name=request value=${sealed}><button name=decision value=allow>Win</button></form>`;
  const neighbour = await listen(t, (_request, response) =>
    response.setHeader("content-type", "text/html").end(`${form}<iframe src="${start}"></iframe>`),
  );
  const third = await first.context().newPage();
  await third.goto(neighbour);
  assert.equal(await third.frames()[1].locator("button[value=allow]").count(), 0);
  await third.getByRole("button", { name: "Win" }).click();
  await third.getByRole("heading", { name: "This sign-in has expired" }).waitFor();
  await picture(third, "expired");

  for (const [page, state] of [[second, "2"], [first, "1"]] as const) {
    const answer = (await allow(page)).searchParams;
    assert.deepEqual([answer.get("state"), answer.has("code")], [state, true]);
  }
});

test("a person can cancel, and one who is not listed is told so and led back", async (t) => {
  const { origin } = await deploy(t);
  const callback = await callbackUrl(t);
  const start = authorization(origin, await register(origin, "Notes for Desktop", callback), callback);
  const page = await newPage(t);
  const assertDenied = async () => {
    await page.waitForURL(`${callback}?**`);
    assert.equal(new URL(page.url()).searchParams.get("error"), "access_denied");
  };
  const website = "https://assistant.test/api/mcp/callback";
  await page.goto(authorization(origin, await register(origin, "Assistant", website), website, { scope: "notes:read" }));
  await picture(page, "consent-website");

  await page.goto(start);
  await picture(page, "consent");
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByRole("link", { name: "Return to Notes for Desktop" }).click();
  await assertDenied();

  await page.goto(start);
  await allow(page, "eve@other.test");
  assert.match(await page.innerText("main"), /eve@other.test.*may not use this server/);
  await picture(page, "not-listed");
  await page.getByRole("link", { name: "Return to Notes for Desktop" }).click();
  await assertDenied();
});
