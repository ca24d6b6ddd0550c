// Single requests of the modern era, for tests that decide themselves when to send each again.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { API_KEY } from "./processes.ts";

export interface Reply {
  result?: {
    taskId?: string;
    status?: string;
    statusMessage?: string;
    requestState?: string;
    isError?: boolean;
    content?: { text: string }[];
    result?: { isError: boolean; content: { text: string }[] };
  };
  error?: { code: number; message: string };
}

type Params = Record<string, unknown>;

export const FRAMING = {
  protocolVersion: "2026-07-28",
  clientInfo: { name: "client-tests", version: "1.0.0" },
  clientCapabilities: { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } },
};

export function post(url: string, method: string, params: Params, signal?: AbortSignal, token = API_KEY): Promise<Response> {
  const _meta = Object.fromEntries(Object.entries(FRAMING).map(([key, it]) => [`io.modelcontextprotocol/${key}`, it]));
  const name = params.name ?? params.taskId;
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": FRAMING.protocolVersion,
    "mcp-method": method,
    ...(name ? { "mcp-name": `${name}` } : {}),
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { _meta, ...params } });
  return fetch(url, { method: "POST", headers, body, signal });
}

export async function send(url: string, method: string, params: Params): Promise<Reply> {
  return (await post(url, method, params)).json() as Promise<Reply>;
}

export async function callText(url: string, name: string, args: Params = {}): Promise<string> {
  const reply = await send(url, "tools/call", { name, arguments: args });
  return reply.result?.content?.[0].text ?? JSON.stringify(reply);
}

export async function startTask(url: string, name: string, args: Params = {}): Promise<string> {
  const reply = await send(url, "tools/call", { name, arguments: args });
  assert.ok(reply.result?.taskId, JSON.stringify(reply));
  return reply.result.taskId;
}

/** The first thing that `look` gives, within two minutes. */
export async function until<T>(look: () => Promise<T | undefined | false> | T | undefined | false): Promise<T> {
  for (const end = Date.now() + 120_000; Date.now() < end; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  assert.fail(`waited in vain for ${look}`);
}

/** The text of a task's result. A replica or a store that is away is asked again; a lost task fails. */
export function endOf(url: string, taskId: string): Promise<string> {
  return until(async () => {
    const { result, error } = await send(url, "tasks/get", { taskId }).catch((): Reply => ({}));
    assert.notEqual(error?.code, -32602, `the task ${taskId} is lost`);
    return result?.status !== "working" && (result?.result?.content[0].text ?? result?.status);
  });
}
