// `mcp-runtime --sign-in` in headless Chromium: at the built-in authorization server, and at oidc-provider.

import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import Provider from "oidc-provider";
import type { Page } from "playwright-core";

import { newPage } from "./support/browser.ts";
import { binary, freePort, run, serveHttp, temporaryFolder } from "./support/processes.ts";
import { allow, deploy, logIn, serveProvider } from "./support/sign-in.ts";

/** A person's terminal. Its `BROWSER` writes down the URL, which Chromium then opens. */
function terminal(t: TestContext, url: string) {
  const folder = temporaryFolder(t);
  const opened = join(folder, "opened");
  const env = { XDG_STATE_HOME: folder, BROWSER: join(folder, "browser") };
  writeFileSync(env.BROWSER, `#!/bin/sh\nprintf %s "$1" >"${opened}.new" && mv "${opened}.new" "${opened}"\n`, { mode: 0o700 });
  const command = (words: string[], code = 0) => run([binary("command-fixture"), ...words, "--url", url], [code], env);
  const signIn = async (words: string[], visit: (page: Page, url: URL) => Promise<unknown>, code = 0) => {
    let hasEnded = false;
    const running = command([...words, "--sign-in"], code).finally(() => (hasEnded = true));
    const visiting = async () => {
      while (!existsSync(opened)) {
        assert.ok(!hasEnded, "the command opened no browser");
        await sleep(20);
      }
      const start = new URL(readFileSync(opened, "utf8"));
      rmSync(opened);
      const page = await newPage(t);
      await page.goto(start.href);
      await visit(page, start);
      await page.getByText("go back to your terminal").waitFor();
    };
    return (await Promise.all([running, visiting()]))[0];
  };
  const tokens = join(folder, "mcp-runtime/tokens");
  return { command, signIn, tokenFile: () => join(tokens, readdirSync(tokens)[0]) };
}

async function atProvider(t: TestContext, registers: boolean): Promise<string> {
  const port = await freePort();
  const provider = new Provider(`http://127.0.0.1:${port}`, {
    clients: [
      { client_id: "by-hand", application_type: "native", token_endpoint_auth_method: "none", redirect_uris: ["http://127.0.0.1/callback"] },
    ],
    features: {
      registration: { enabled: registers },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_context, audience) => ({ audience, scope: "notes:read notes:write", accessTokenFormat: "jwt" }),
      },
    },
  });
  await serveProvider(t, provider, port);
  const ours = await freePort();
  const url = `http://127.0.0.1:${ours}/mcp`;
  await serveHttp(t, "transport-fixture", { MCP_OAUTH_ISSUER: provider.issuer, MCP_PUBLIC_URL: url, MCP_REQUIRED_SCOPES: "notes:read" }, ours);
  return url;
}

async function consent(page: Page): Promise<void> {
  await logIn(page, "ada");
  await page.getByRole("button", { name: "Continue" }).click();
}

test("the command signs in at the built-in server, and keeps the token until it expires", async (t) => {
  const { command, signIn, tokenFile } = terminal(t, (await deploy(t)).url);
  assert.match((await command(["list"], 2)).stderr, /401.*--sign-in/);
  const first = await signIn(["call", "whoami"], (page) => allow(page));
  assert.equal(JSON.parse(first.stdout).id, "ada@example.com");
  assert.equal((await command(["call", "scoped"])).stdout, "scoped ran\n");

  const kept = JSON.parse(readFileSync(tokenFile(), "utf8"));
  assert.equal(statSync(tokenFile()).mode & 0o777, 0o600);
  assert.ok(!first.stderr.includes(kept.accessToken));
  assert.match((await command(["list", "--header", "Authorization: Bearer another"], 2)).stderr, /401/);
  writeFileSync(tokenFile(), JSON.stringify({ ...kept, expiresAt: 1 }));
  assert.match((await command(["list"], 2)).stderr, /401.*--sign-in/);
});

test("the command registers at oidc-provider, ignores a stray visit, and asks for another scope", async (t) => {
  const { command, signIn } = terminal(t, await atProvider(t, true));
  const first = await signIn(["call", "whoami"], async (page, start) => {
    const stray = await fetch(`${start.searchParams.get("redirect_uri")}?code=planted&state=guessed`);
    assert.match(await stray.text(), /not the sign-in/);
    await consent(page);
  });
  assert.deepEqual(JSON.parse(first.stdout).scopes, ["notes:read"]);
  assert.match((await command(["call", "scoped"], 1)).stderr, /notes:write/);
  assert.equal((await signIn(["call", "scoped", "--scope", "notes:write"], consent)).stdout, "scoped ran\n");
});

test("the command takes a client that was registered by hand, and reports a refusal or another issuer", async (t) => {
  const { command, signIn } = terminal(t, await atProvider(t, false));
  assert.match((await command(["list", "--sign-in"], 2)).stderr, /registers no clients.*--client-id/);
  const words = ["call", "whoami", "--client-id", "by-hand"];
  const cancelled = await signIn(words, (page) => page.getByRole("link", { name: "Cancel" }).click(), 2);
  assert.match(cancelled.stderr, /access_denied/);
  const mixUp = (page: Page, { searchParams }: URL) =>
    page.goto(`${searchParams.get("redirect_uri")}?code=planted&state=${searchParams.get("state")}&iss=https://other.test`);
  assert.match((await signIn(words, mixUp, 2)).stderr, /did not come from/);
  assert.equal(JSON.parse((await signIn(words, consent)).stdout).id, "ada");
});
