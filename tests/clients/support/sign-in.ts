// Two replicas that sign people in at oidc-provider, and a person at a browser.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { type RequestListener, createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";

import Provider from "oidc-provider";
import type { Page } from "playwright-core";

import { type Env, type Listening, freePort, serveHttp } from "./processes.ts";
import { type Redis, startRedis } from "./redis.ts";

export const VERIFIER = "a-verifier-that-has-the-forty-three-characters";
const SECRET = "a client secret: 100% + more";

export interface Deployment {
  /** The issuer, which is a proxy that takes the replicas in turn. */
  origin: string;
  url: string;
  replicas: Listening[];
  redis: Redis;
  /** How often the provider has spent a refresh token. */
  refreshes: number;
  /** Makes the proxy damage the next access token, so that its client refreshes. */
  spoilsNextToken: boolean;
  /** Kills both replicas and Redis, and starts them again. */
  restart(): Promise<void>;
}

/** Gives the origin. */
export async function listen(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function serveProvider(t: TestContext, provider: Provider, port: number): Promise<void> {
  // Its pages would load a font from the web.
  provider.use(async (context, next) => {
    context.set("content-security-policy", "style-src 'unsafe-inline'");
    await next();
  });
  const server = provider.listen(port, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
}

/** Its registration is off. It is at `localhost`, so that a browser takes it for another site. */
async function startProvider(t: TestContext, callback: string): Promise<Provider> {
  const port = await freePort();
  const provider = new Provider(`http://localhost:${port}`, {
    clients: [
      { client_id: "notes", client_secret: SECRET, grant_types: ["authorization_code", "refresh_token"], redirect_uris: [callback] },
    ],
    claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name"] },
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, email: sub, email_verified: true }) }),
    pkce: { required: () => true },
    rotateRefreshToken: true,
  });
  await serveProvider(t, provider, port);
  return provider;
}

/** `env` may be made from the provider's issuer. */
export async function deploy(t: TestContext, env: Env | ((issuer: string) => Env) = {}): Promise<Deployment> {
  let turn = 0;
  const origin = await listen(t, (incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    if (deployment.spoilsNextToken && headers.authorization && method === "POST") {
      deployment.spoilsNextToken = false;
      headers.authorization += "-spoilt";
    }
    const { port } = deployment.replicas[turn++ % 2];
    const forwarded = request({ host: "127.0.0.1", port, method, path, headers, agent: false }, (answer) =>
      answer.on("error", () => outgoing.destroy()).pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });
  const provider = await startProvider(t, `${origin}/oauth/callback`);
  const redis = await startRedis(t);
  const settings = {
    ...redis.env,
    MCP_API_KEY: "",
    MCP_PUBLIC_URL: `${origin}/mcp`,
    MCP_SIGN_IN: provider.issuer,
    MCP_SIGN_IN_CLIENT_ID: "notes",
    MCP_SIGN_IN_CLIENT_SECRET: SECRET,
    MCP_SIGN_IN_ALLOW: "@example.com=notes:read, ada@example.com=notes:write",
    ...(typeof env === "function" ? env(provider.issuer) : env),
  };
  const start = async () => [await serveHttp(t, "transport-fixture", settings), await serveHttp(t, "transport-fixture", settings)];
  const deployment: Deployment = {
    origin,
    url: settings.MCP_PUBLIC_URL,
    replicas: await start(),
    redis,
    refreshes: 0,
    spoilsNextToken: false,
    async restart() {
      await Promise.all([redis.kill(), ...this.replicas.map((replica) => replica.stop("SIGKILL"))]);
      await redis.start();
      this.replicas = await start();
    },
  };
  provider.on("refresh_token.consumed", () => (deployment.refreshes += 1));
  return deployment;
}

export async function callbackUrl(t: TestContext): Promise<string> {
  return `${await listen(t, (_request, response) => response.end("Done."))}/callback`;
}

export async function register(origin: string, name: string, redirectUri: string): Promise<string> {
  const body = JSON.stringify({ client_name: name, redirect_uris: [redirectUri] });
  const registered = await fetch(`${origin}/oauth/register`, { method: "POST", body });
  return ((await registered.json()) as Env).client_id;
}

export function authorization(origin: string, client_id: string, redirect_uri: string, more: Env = {}): string {
  const code_challenge = createHash("sha256").update(VERIFIER).digest("base64url");
  const query = { response_type: "code", client_id, redirect_uri, code_challenge, code_challenge_method: "S256", ...more };
  return `${origin}/oauth/authorize?${new URLSearchParams(query)}`;
}

export async function tokens(origin: string, form: Env): Promise<Env> {
  const answer = await fetch(`${origin}/oauth/token`, { method: "POST", body: new URLSearchParams(form) });
  return (await answer.json()) as Env;
}

/** Fills in oidc-provider's login page. */
export async function logIn(page: Page, login: string): Promise<void> {
  await page.fill("[name=login]", login);
  await page.fill("[name=password]", "any");
  await page.getByRole("button", { name: "Sign-in" }).click();
}

/** From our consent page through the provider's two, until the browser has left the provider. */
export async function allow(page: Page, login = "ada@example.com"): Promise<URL> {
  await page.getByRole("button", { name: "Allow" }).click();
  await page.waitForURL(/localhost.*interaction/);
  if (await page.locator("[name=login]").count()) await logIn(page, login);
  await page.getByRole("button", { name: "Continue" }).click();
  await page.waitForURL((url) => url.hostname !== "localhost");
  return new URL(page.url());
}
