// The Events extension, by the official client, and a webhook on replicas that are killed.

import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { type ServerResponse, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { EventsClientExtension, type EventsClientOptions, type EventSubscription } from "@modelcontextprotocol/client/ext/events";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { type Place, place } from "./support/clients.ts";
import { fleet } from "./support/fleet.ts";
import { callText, send, until } from "./support/modern.ts";
import { API_KEY, temporaryFolder } from "./support/processes.ts";

/** So long that an event which arrives without polling was woken by news. */
const NO_POLLING = { MCP_EVENT_POLL_MS: "3600000" };

interface Post {
  headers: Record<string, string>;
  body: string;
}

/** Serves on loopback, and gives the origin. */
async function receive(t: TestContext, answer: (post: Post, response: ServerResponse) => unknown): Promise<string> {
  const server = createServer((request, response) => {
    const headers = request.headers as Record<string, string>;
    let body = "";
    request.setEncoding("utf8").on("data", (text) => (body += text));
    request.on("end", () => answer({ headers, body }, response));
  });
  t.after(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function connect(t: TestContext, at: Place, events: EventsClientExtension): Promise<Client> {
  const options = { versionNegotiation: { mode: { pin: "2026-07-28" } }, extensions: [events] };
  const client = new Client({ name: "client-tests", version: "1.0.0" }, options);
  t.after(() => client.close());
  const withKey = { requestInit: { headers: { authorization: `Bearer ${API_KEY}` } } };
  await client.connect(
    "url" in at ? new StreamableHTTPClientTransport(new URL(at.url), withKey) : new StdioClientTransport(at),
  );
  return client;
}

const WAYS = [
  ["poll", "stdio"],
  ["poll", "http"],
  ["push", "stdio"],
  ["push", "http"],
  ["webhook", "http"],
] as const;

for (const [delivery, transport] of WAYS) {
  test(`the official client gets events by ${delivery} on ${transport}, and resumes from its cursor`, async (t) => {
    // The client's own handler verifies each signature.
    const origin = await receive(t, async (post, response) => {
      const answer = await events.createWebhookHandler()(new Request("http://127.0.0.1/", { method: "POST", ...post }));
      response.writeHead(answer.status).end(await answer.text());
    });
    const options: EventsClientOptions = { webhook: { url: `${origin}/hook` }, pollIntervalFloorMs: 20 };
    const events = new EventsClientExtension(options);
    const interval = delivery === "poll" ? { MCP_EVENT_POLL_MS: "20" } : NO_POLLING;
    const at = await place(t, transport, "conformance-fixture", { MCP_WEBHOOK_PRIVATE_ORIGINS: origin, ...interval });
    const client = await connect(t, at, events);
    const problems: unknown[] = [];
    client.onerror = (error) => problems.push(error);
    const add = (text: string) => client.callTool({ name: "add_note", arguments: { text } });

    await add("before");
    let cursor: string | null = null;
    const received = [];
    for (const texts of [["één", "two"], ["three"]]) {
      const subscribe = () => events.subscribe({ name: "note_added", delivery, cursor, onGap: () => problems.push("gap") });
      // The second round's note is added while nobody is subscribed.
      let subscription: EventSubscription | undefined = cursor === null ? await subscribe() : undefined;
      for (const text of texts) await add(text);
      subscription ??= await subscribe();
      assert.equal(subscription.deliveryMode, delivery);
      const iterator = subscription[Symbol.asyncIterator]();
      for (let left = texts.length; left > 0; left--) received.push((await iterator.next()).value.data.text);
      // To ask for the next event says that the last one is dealt with.
      const end = iterator.next();
      cursor = subscription.cursor;
      await subscription.cancel();
      assert.equal((await end).done, true);
    }
    assert.deepEqual(received, ["één", "two", "three"]);
    assert.deepEqual(problems, []);
  });
}

test("news on one replica wakes a stream on another", async (t) => {
  const { replicas } = await fleet(t, 2, { NOTES_FILE: join(temporaryFolder(t), "notes"), ...NO_POLLING });
  const events = new EventsClientExtension();
  await connect(t, replicas[0], events);
  const subscription = await events.subscribe({ name: "note_added", delivery: "push" });
  await callText(replicas[1].url, "add_note", { text: "from afar" });
  const { value } = await subscription[Symbol.asyncIterator]().next();
  assert.deepEqual(value.data, { text: "from afar" });
  await subscription.cancel();
});

test("10,000 events reach a webhook in order while replicas are killed and the receiver fails", async (t) => {
  const COUNT = 10_000;
  const key = randomBytes(32);
  const webhookIds: string[] = [];
  const problems: string[] = [];
  const counts = { posts: 0, failures: 0, repeats: 0, kills: 0 };
  const origin = await receive(t, ({ headers, body }, response) => {
    const id = headers["webhook-id"];
    const signature = createHmac("sha256", key).update(`${id}.${headers["webhook-timestamp"]}.${body}`).digest("base64");
    if (headers["webhook-signature"] !== `v1,${signature}`) problems.push(`${id} has a wrong signature`);
    const { challenge, data } = JSON.parse(body);
    if (challenge) return response.end(JSON.stringify({ challenge }));
    const turn = ++counts.posts % 500;
    if (turn === 100 || turn === 300) counts.failures++;
    if (turn === 100) return response.writeHead(503).end();
    const number = Number(data?.text);
    if (number === webhookIds.length) webhookIds.push(id);
    else if (webhookIds[number] === id) counts.repeats++;
    else problems.push(`${body} came after ${webhookIds.length - 1}`);
    // This event is taken, and its answer is lost.
    if (turn === 300) return response.destroy();
    return response.writeHead(204).end();
  });
  const file = join(temporaryFolder(t), "notes");
  const env = { NOTES_FILE: file, MCP_WEBHOOK_PRIVATE_ORIGINS: origin, MCP_EVENT_POLL_MS: "100" };
  const { replicas, start } = await fleet(t, 2, env);
  const delivery = { mode: "webhook", url: `${origin}/hook`, secret: `whsec_${key.toString("base64")}` };
  const reply = await send(replicas[0].url, "events/subscribe", { name: "note_added", delivery });
  assert.equal(reply.error, undefined);

  const lines = Array.from({ length: COUNT }, (_, number) => `{"text":"${number}","milliseconds":${Date.now()}}\n`);
  appendFileSync(file, lines.join(""));
  // The oldest replica goes each time, so no holder lasts for more than two of these.
  for (const reached of [1000, 2500, 4000, 5500, 7000, 8500]) {
    await until(() => problems.length > 0 || webhookIds.length >= reached);
    await replicas.shift()?.stop("SIGKILL");
    counts.kills++;
    replicas.push(await start());
  }
  await until(() => problems.length > 0 || webhookIds.length === COUNT);
  assert.deepEqual(problems, []);
  assert.equal(new Set(webhookIds).size, COUNT);
  t.diagnostic(JSON.stringify(counts));
});
