// Both official clients get the scopes of every tool from a real authorization server, and lose none on the way.

import assert from "node:assert/strict";
import { once } from "node:events";
import { type TestContext, test } from "node:test";

import { StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { type OAuthClientProvider, UnauthorizedError as OldUnauthorized } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import Provider from "oidc-provider";

import { VERSIONS, type Version, newClient } from "./support/clients.ts";
import { freePort, serveHttp } from "./support/processes.ts";
import { SignedInUser } from "./support/user.ts";

const SCOPES = ["notes:export", "notes:read", "notes:write"];

/** The provider lists `listed` in its metadata, and lets a client have only those of them that it registered with. */
async function deploy(t: TestContext, listed: string[], required: string): Promise<string> {
  const [issuerPort, port] = [await freePort(), await freePort()];
  const provider = new Provider(`http://127.0.0.1:${issuerPort}`, {
    scopes: ["openid", "offline_access", ...listed],
    features: {
      registration: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_context, audience) => ({ audience, scope: SCOPES.join(" "), accessTokenFormat: "jwt" }),
      },
    },
  });
  const server = provider.listen(issuerPort, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");

  const url = `http://127.0.0.1:${port}/mcp`;
  const env = { FIXTURE_SETUP: "wrapping", MCP_OAUTH_ISSUER: provider.issuer, MCP_PUBLIC_URL: url, MCP_REQUIRED_SCOPES: required };
  await serveHttp(t, "transport-fixture", env, port);
  return url;
}

function open(t: TestContext, version: Version, url: string, user: SignedInUser) {
  if (version === "1.32") {
    const client = new OldClient({ name: "client-tests", version: "1.0.0" });
    const transport = new OldHttp(new URL(url), { authProvider: user as OAuthClientProvider });
    t.after(() => client.close());
    const finish = () => transport.finishAuth(user.callback.get("code") ?? assert.fail(`${user.callback}`));
    return { connect: () => client.connect(transport), call: (name: string) => client.callTool({ name }), finish };
  }
  const client = newClient(version);
  const transport = new StreamableHTTPClientTransport(new URL(url), { authProvider: user });
  t.after(() => client.close());
  const finish = () => transport.finishAuth(user.callback);
  return { connect: () => client.connect(transport), call: (name: string) => client.callTool({ name }), finish };
}

/** Signs in, and gives a function that calls a tool as a host does: if the user is sent to the provider, it calls again. */
async function signIn(t: TestContext, version: Version, url: string, user: SignedInUser) {
  const isSentToSignIn = (error: unknown) => error instanceof UnauthorizedError || error instanceof OldUnauthorized;
  const first = open(t, version, url, user);
  await assert.rejects(first.connect(), isSentToSignIn);
  await first.finish();
  const host = open(t, version, url, user);
  await host.connect();
  return async (name: string) => {
    const result = await host.call(name).catch(async (error: unknown) => {
      assert.ok(isSentToSignIn(error), `${error}`);
      await host.finish();
      return host.call(name);
    });
    assert.ok(!result.isError);
    return result.structuredContent as { scopes: string[] };
  };
}

for (const version of VERSIONS) {
  for (const [kind, listed, visits] of [
    ["lists the tools' scopes", SCOPES, 1],
    ["lists one of them", ["notes:read", "notes:write"], 2],
    ["lists none of them", ["notes:read"], 3],
  ] as const) {
    test(`${version} can call every tool at a provider that ${kind}`, async (t) => {
      const user = new SignedInUser("ada");
      // With a refresh token, 1.32 answers a 403 by refreshing, which cannot add a scope.
      if (version === "1.32") user.clientMetadata.grant_types = ["authorization_code"];
      const call = await signIn(t, version, await deploy(t, [...listed], "notes:read"), user);
      for (const tool of ["scoped", "export", "scoped"]) await call(tool);
      assert.deepEqual((await call("whoami")).scopes.sort(), SCOPES);
      assert.equal(user.visits, visits);
    });
  }

  test(`${version} gets a refresh token by offline_access, which its access token lacks`, async (t) => {
    const user = new SignedInUser("ada");
    const call = await signIn(t, version, await deploy(t, SCOPES, "notes:read offline_access"), user);
    user.spoilAccessToken();
    assert.deepEqual((await call("whoami")).scopes.sort(), SCOPES);
    assert.equal(user.visits, 1);
  });
}
