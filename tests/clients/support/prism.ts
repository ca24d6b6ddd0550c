// An API on loopback that hands each request to Prism, a validator that shares no code with us.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type IncomingHttpHeaders, type Server, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { parse } from "node:querystring";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";

import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Client } from "@modelcontextprotocol/client";
import { type IHttpRequest, getHttpOperationsFromSpec } from "@stoplight/prism-http";
import router from "@stoplight/prism-http/dist/router/index.js";
import { validateInput } from "@stoplight/prism-http/dist/validator/index.js";

import { newClient } from "./clients.ts";
import { binary, temporaryFolder } from "./processes.ts";

export interface Sent {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Checked {
  client: Client;
  /** Calls a tool, and gives the first request that this made. It throws if the call fails. */
  send(tool: string, args: Record<string, unknown>): Promise<Sent>;
  /** What Prism finds wrong with a request for the operation that has this id. */
  errors(id: string, sent: Sent): string[];
}

export async function listen(t: TestContext, api: Server): Promise<string> {
  await once(api.listen(0, "127.0.0.1"), "listening");
  t.after(() => void api.close());
  return `http://127.0.0.1:${(api.address() as AddressInfo).port}`;
}

/** Runs `mcp-runtime openapi` on a description, for the API at `url`. */
export async function serveDescription(t: TestContext, description: object, url: string): Promise<Client> {
  const file = join(temporaryFolder(t), "api.json");
  writeFileSync(file, JSON.stringify(description));
  const client = newClient("2.6 modern");
  t.after(() => client.close());
  const args = ["openapi", file, "--base-url", url];
  await client.connect(new StdioClientTransport({ command: binary("command-fixture"), args, env: { LOG_LEVEL: "off" } }));
  return client;
}

export async function checkedApi(t: TestContext, description: object): Promise<Checked> {
  const requests: Sent[] = [];
  const api = createServer(async (request, reply) => {
    const { method = "", url = "", headers } = request;
    requests.push({ method, url, headers, body: await buffer(request) });
    reply.writeHead(204).end();
  });
  const client = await serveDescription(t, description, await listen(t, api));
  const operations = await getHttpOperationsFromSpec(structuredClone(description));
  return {
    client,
    async send(name, args) {
      const result = await client.callTool({ name, arguments: args });
      const made = requests.splice(0);
      // An empty page does not prove the end of a list, so a walk reads on.
      const isWalk = "items" in Object(result.structuredContent) && made.every(({ method }) => method === "GET");
      const isCountRight = made.length === 1 || (isWalk && made.length > 1);
      if (result.isError || !isCountRight) throw new Error(`${made.length} requests: ${JSON.stringify(result.content)}`);
      return made[0];
    },
    errors(id, sent) {
      const element = forPrism(sent);
      const routed = router.default({ resources: operations.filter((it) => it.iid === id), input: element });
      if (routed._tag === "Left") return [routed.left.message];
      const checked = validateInput({ resource: routed.right, element });
      // The other severities are for such things as a deprecated parameter.
      const errors = checked._tag === "Left" ? checked.left.filter((it) => it.severity === 0) : [];
      return errors.map((it) => it.message);
    },
  };
}

function forPrism({ method, url, headers, body }: Sent): IHttpRequest {
  const [path, query = ""] = url.split("?");
  const isJson = body.length > 0 && /[/+]json/.test(headers["content-type"] ?? "");
  return {
    method: method.toLowerCase(),
    // Its router would split a value at each comma, before its validator can.
    url: { path: path.replaceAll(",", "%2C"), query: parse(query) },
    headers,
    body: isJson ? JSON.parse(`${body}`) : `${body}` || undefined,
  } as IHttpRequest;
}
