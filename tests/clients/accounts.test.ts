// A user connects an account at a second oidc-provider in Chromium, with the official client and two replicas.

import assert from "node:assert/strict";
import { once } from "node:events";
import { type TestContext, test } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import Provider, { type AccessToken } from "oidc-provider";
import type { Page } from "playwright-core";

import { newPage, picture } from "./support/browser.ts";
import { freePort } from "./support/processes.ts";
import { type Deployment, VERIFIER, allow, authorization, callbackUrl, deploy, logIn, register, tokens } from "./support/sign-in.ts";

const SECRET = "the calendar's secret: 100% + more";
const ADAS_CALENDAR = /"sub":"ada-at-the-calendar"/;

/** The tool `ask_api` asks the second provider whose token it was sent. That provider ends a grant whose refresh token is used twice. */
async function deployWithCalendar(t: TestContext) {
  const port = await freePort();
  const deployment = await deploy(t, {
    FIXTURE_SETUP: "wrapping",
    API_CREDENTIAL: "account",
    API_ISSUER: `http://127.0.0.1:${port}`,
    API_CLIENT_KEY: SECRET,
  });
  const provider = new Provider(`http://127.0.0.1:${port}`, {
    clients: [
      {
        client_id: "wrapper",
        client_secret: SECRET,
        grant_types: ["authorization_code", "refresh_token"],
        redirect_uris: [`${deployment.origin}/oauth/connected/127.0.0.1:${port}/auth`],
      },
    ],
    pkce: { required: () => true },
    rotateRefreshToken: true,
  });
  const calendar = { refreshes: 0, accessTokens: [] as AccessToken[] };
  provider.on("refresh_token.consumed", () => (calendar.refreshes += 1));
  provider.on("access_token.saved", (token) => calendar.accessTokens.push(token));
  const server = provider.listen(port, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return { deployment, calendar };
}

/** Signs in at the browser, and gives a function that calls `ask_api`. A host with `open` can be asked to open a URL. */
async function signIn(t: TestContext, { origin, url }: Deployment, page: Page, era = "modern", open?: (url: string) => void) {
  const callback = await callbackUrl(t);
  const clientId = await register(origin, "Host", callback);
  await page.goto(authorization(origin, clientId, callback));
  const code = (await allow(page)).searchParams.get("code") ?? "";
  const { access_token } = await tokens(origin, { grant_type: "authorization_code", client_id: clientId, code, code_verifier: VERIFIER });
  const pinned = era === "modern" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
  const client = new Client({ name: "host", version: "1.0.0" }, { ...pinned, capabilities: open ? { elicitation: { url: {} } } : {} });
  if (open) {
    client.setRequestHandler("elicitation/create", ({ params }) => {
      open(params.mode === "url" ? params.url : assert.fail("a form"));
      return { action: "accept" };
    });
  }
  const requestInit = { headers: { authorization: `Bearer ${access_token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  t.after(() => client.close());
  return async () => ((await client.callTool({ name: "ask_api" })).content[0] as { text: string }).text;
}

function linkIn(said: string): string {
  return /http:\S+\/oauth\/connect\?\S+/.exec(said)?.[0] ?? assert.fail(said);
}

/** From our connect page, in a browser that the identity provider knows, to the end. */
async function connect(page: Page): Promise<void> {
  await page.getByRole("button", { name: "Connect" }).click();
  await logIn(page, "ada-at-the-calendar");
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByRole("heading", { name: "Your Calendar account is connected" }).waitFor();
}

for (const era of ["modern", "legacy"]) {
  test(`a ${era} host opens the connect page, and its call goes on once the user has connected`, async (t) => {
    const { deployment } = await deployWithCalendar(t);
    const page = await newPage(t);
    const visits: Promise<void>[] = [];
    const ask = await signIn(t, deployment, page, era, (url) => visits.push(page.goto(url).then(() => connect(page))));
    const said = await ask();
    await Promise.all(visits);
    // On a busy machine the call may stop waiting first.
    assert.match(said.includes("has not finished") ? await ask() : said, ADAS_CALENDAR);
    assert.equal(visits.length, 1);
  });
}

test("a link connects only its own user's account, which is refreshed once, outlasts a restart and can be disconnected", async (t) => {
  const { deployment, calendar } = await deployWithCalendar(t);
  const page = await newPage(t);
  const ask = await signIn(t, deployment, page);
  const link = linkIn(await ask());

  const bobs = await newPage(t);
  await bobs.goto(link);
  await bobs.getByRole("button", { name: "Connect" }).click();
  await logIn(bobs, "bob@example.com");
  await bobs.getByRole("button", { name: "Continue" }).click();
  await bobs.getByRole("heading", { name: "This link is for someone else" }).waitFor();
  await picture(bobs, "connect-someone-else");

  await page.goto(link);
  await picture(page, "connect");
  await connect(page);
  await picture(page, "connected");
  assert.match(await ask(), ADAS_CALENDAR);

  for (const refreshes of [1, 2]) {
    await calendar.accessTokens.at(-1)?.destroy();
    for (const said of await Promise.all(Array.from({ length: 8 }, ask))) assert.match(said, ADAS_CALENDAR);
    assert.equal(calendar.refreshes, refreshes);
  }
  await deployment.restart();
  assert.match(await ask(), ADAS_CALENDAR);

  await page.getByRole("link", { name: "Manage connected accounts" }).click();
  await page.getByRole("button", { name: "Disconnect Calendar" }).waitFor();
  await picture(page, "accounts");
  await page.getByRole("button", { name: "Disconnect Calendar" }).click();
  await page.getByText("No account is connected for ada@example.com").waitFor();
  await picture(page, "accounts-empty");
  await page.goto(link);
  await page.getByRole("heading", { name: "This link has expired" }).waitFor();
  await picture(page, "connect-expired");
  assert.match(await ask(), /has not connected/);
});

test("an API at the identity provider gets the signed-in user's own token", async (t) => {
  const deployment = await deploy(t, (issuer) => ({ FIXTURE_SETUP: "wrapping", API_CREDENTIAL: "user", API_ISSUER: issuer }));
  const ask = await signIn(t, deployment, await newPage(t));
  assert.match(await ask(), /"sub":"ada@example.com"/);
});
