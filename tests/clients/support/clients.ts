// The official clients, behind one shape.

import type { TestContext } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { API_KEY, type Env, binary, serveHttp } from "./processes.ts";

export const VERSIONS = ["2.6 modern", "2.6 legacy", "1.32"] as const;
export const TRANSPORTS = ["stdio", "http"] as const;
export type Version = (typeof VERSIONS)[number];

export type Place = { command: string; args?: string[]; env: Env } | { url: string };

export interface Result {
  isError?: boolean;
  content: { text?: string; data?: string }[];
  structuredContent?: Record<string, unknown>;
}

export interface Connected {
  /** Listing them also makes the client check each later result against its output schema. */
  tools: string[];
  call(name: string, args: Record<string, unknown>): Promise<Result>;
}

const INFO = { name: "client-tests", version: "1.0.0" };
const WITH_KEY = { requestInit: { headers: { authorization: `Bearer ${API_KEY}` } } };

export async function place(t: TestContext, transport: string, name: string, env: Env = {}): Promise<Place> {
  if (transport === "http") return { url: (await serveHttp(t, name, env)).url };
  return { command: binary(name), env: { LOG_LEVEL: "off", ...env } };
}

export function newClient(version: Version, fillIn?: (message: string) => Env): Client {
  const pinned = version === "2.6 modern" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
  const client = new Client(INFO, { ...pinned, capabilities: fillIn ? { elicitation: { form: {} } } : {} });
  if (fillIn) {
    client.setRequestHandler("elicitation/create", ({ params }) => ({ action: "accept", content: fillIn(params.message) }));
  }
  return client;
}

function oldClient(fillIn?: (message: string) => Env): OldClient {
  const client = new OldClient(INFO, { capabilities: fillIn ? { elicitation: { form: {} } } : {} });
  if (fillIn) {
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => ({ action: "accept", content: fillIn(params.message) }));
  }
  return client;
}

export async function connect(
  t: TestContext,
  version: Version,
  at: Place,
  fillIn?: (message: string) => Env,
): Promise<Connected> {
  const client = version === "1.32" ? oldClient(fillIn) : newClient(version, fillIn);
  t.after(() => client.close());
  if (client instanceof OldClient) {
    await client.connect("url" in at ? new OldHttp(new URL(at.url), WITH_KEY) : new OldStdio(at));
  } else {
    await client.connect(
      "url" in at ? new StreamableHTTPClientTransport(new URL(at.url), WITH_KEY) : new StdioClientTransport(at),
    );
  }
  const { tools } = await client.listTools();
  return {
    tools: tools.map((tool) => tool.name),
    call: async (name, args) => (await client.callTool({ name, arguments: args })) as Result,
  };
}
