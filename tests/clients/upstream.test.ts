// The upstream client against a server that speaks TLS and HTTP/2 alone, and against a real authorization server.

import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createSecureServer } from "node:http2";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test } from "node:test";

import Provider from "oidc-provider";

import { connect, place } from "./support/clients.ts";
import { freePort, run, temporaryFolder } from "./support/processes.ts";

test("the GitHub example talks HTTP/2 over TLS", async (t) => {
  const folder = temporaryFolder(t);
  const [key, cert] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api".split(" ");
  const extensions = ["subjectAltName=IP:127.0.0.1", "basicConstraints=CA:FALSE"].flatMap((it) => ["-addext", it]);
  await run([...request, ...extensions, "-keyout", key, "-out", cert]);

  const api = createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }, (asked, reply) => {
    reply.end(JSON.stringify([{ id: 1, user: null, body: `HTTP ${asked.httpVersion}`, created_at: "", html_url: "" }]));
  }).listen(0, "127.0.0.1");
  t.after(() => void api.close());
  await once(api, "listening");

  const env = { GITHUB_API_URL: `https://127.0.0.1:${(api.address() as AddressInfo).port}`, SSL_CERT_FILE: cert };
  const client = await connect(t, "2.6 modern", await place(t, "stdio", "example-github", env));
  const result = await client.call("list_comments", { owner: "acme", repo: "app", number: 1 });
  assert.match(JSON.stringify(result), /HTTP 2\.0/);
});

test("oidc-provider takes an assertion that is signed with the client's key, in each usual encoding", async (t) => {
  const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const [ec, stranger] = [0, 1].map(() => generateKeyPairSync("ec", { namedCurve: "P-256" }));
  const port = await freePort();
  const provider = new Provider(`http://127.0.0.1:${port}`, {
    clients: [
      {
        client_id: "wrapper",
        token_endpoint_auth_method: "private_key_jwt",
        jwks: { keys: [rsa, ec].map((pair) => pair.publicKey.export({ format: "jwk" })) },
        grant_types: ["client_credentials"],
        redirect_uris: [],
        response_types: [],
      },
    ],
    features: { clientCredentials: { enabled: true } },
  });
  provider.use(async (context, next) => {
    if (context.path !== "/me") return next();
    const token = await provider.ClientCredentials.find(context.get("authorization").replace("Bearer ", ""));
    context.body = `a token of ${token?.clientId}`;
  });
  const server = provider.listen(port, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");

  for (const [pair, type, said] of [
    [rsa, "pkcs8", /a token of wrapper/],
    [rsa, "pkcs1", /a token of wrapper/],
    [ec, "pkcs8", /a token of wrapper/],
    [ec, "sec1", /a token of wrapper/],
    [stranger, "pkcs8", /replace API_CLIENT_KEY/],
  ] as const) {
    const key = pair.privateKey.export({ format: "pem", type }).toString();
    const env = { FIXTURE_SETUP: "wrapping", API_ISSUER: provider.issuer, API_CLIENT_KEY: key };
    const client = await connect(t, "2.6 modern", await place(t, "stdio", "transport-fixture", env));
    assert.match(JSON.stringify(await client.call("ask_api", {})), said);
  }
});
