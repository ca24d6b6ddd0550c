// A scripted model. It speaks each host's API, and lets a test see what the host shows it.

import assert from "node:assert/strict";
import { EventEmitter, on, once } from "node:events";
import { type ServerResponse, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { TestContext } from "node:test";

export interface Tool {
  /** As the host names it to the model, with its prefix. */
  name: string;
  namespace?: string;
  description: string;
  schema: { properties?: Record<string, unknown> };
}

/** A tool's result, as the host passed it on. */
export interface Shown {
  text: string;
  /** In base64. */
  images: string[];
  isError?: boolean;
}

export interface Call {
  id: string;
  tool: Tool;
  /** Arguments, or the text for a tool that takes a program. */
  input: object | string;
}

export interface Api<Request = never> {
  /** Matches the path of a request for the model's next turn. */
  path: RegExp;
  tools(request: Request): Tool[];
  shown(request: Request, id: string): Shown;
  /** The events of a turn that makes this call, or else ends the conversation. */
  turn(call?: Call): object[];
}

interface Turn {
  request: never;
  response: ServerResponse;
}

function send(response: ServerResponse, events: { type?: string }[]): void {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join(""));
}

export interface Model {
  url: string;
  /** Waits for the host's first request, and gives the tools in it. */
  tools(): Promise<Tool[]>;
  call(tool: Tool, input: Call["input"]): Promise<Shown>;
  finish(): void;
}

export async function scriptedModel(t: TestContext, api: Api): Promise<Model> {
  const arrivals = new EventEmitter();
  const turns = on(arrivals, "turn");
  const server = createServer(async (incoming, response) => {
    if (!api.path.test(incoming.url ?? "")) return response.writeHead(404).end();
    const request = (await json(incoming)) as never;
    // A host also asks for titles and summaries, and offers no tools then.
    if (api.tools(request).length === 0) return send(response, api.turn());
    arrivals.emit("turn", { request, response });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());

  let current: Turn | undefined;
  let calls = 0;
  const next = async (): Promise<Turn> => (current = (await turns.next()).value[0] as Turn);
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    tools: async () => api.tools((current ?? (await next())).request),
    async call(tool, input) {
      assert.ok(current, "the host has not asked anything yet");
      const id = `call_${++calls}`;
      send(current.response, api.turn({ id, tool, input }));
      return api.shown((await next()).request, id);
    },
    finish: () => current && send(current.response, api.turn()),
  };
}
