// One tenant of several callers fills each pool in turn, and every request of a quiet tenant still succeeds.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";

import { type Reply, post, until } from "./support/modern.ts";
import { type Env, serveHttp } from "./support/processes.ts";
import { startRedis } from "./support/redis.ts";

const CALLS = 16;
const RUNNING_TASKS = 8;
/** With less room than these two give, what the quiet tenant keeps from its many visits is more than its own share. */
const STORE_BYTES = 2 << 20;
const KEPT_BYTES = 1 << 20;
const SESSIONS = 16;
const SUBSCRIPTIONS = 1024;
/** These only make the pools small. Nothing is set for any one caller. */
const SETTINGS = {
  FIXTURE_SETUP: "shares",
  MCP_OAUTH_TENANT_CLAIM: "org",
  MCP_HTTP_SESSIONS: "true",
  MCP_KEEP_OVERSIZE: "true",
  MCP_MAX_CONCURRENT_CALLS: `${CALLS}`,
  MCP_MAX_RUNNING_TASKS: `${RUNNING_TASKS}`,
  MCP_MAX_STORE_BYTES: `${STORE_BYTES}`,
  MCP_MAX_KEPT_BYTES: `${KEPT_BYTES}`,
  MCP_MAX_BUFFERED_BYTES: `${512 << 10}`,
  MCP_HTTP_MAX_SESSIONS: `${SESSIONS}`,
};
const OVER_SHARE = /(you are over your|your organization is over its) share/;

type Params = Record<string, unknown>;
type Result = NonNullable<Reply["result"]>;

const textOf = (result?: Pick<Result, "content">): string => result?.content?.[0].text ?? "";

class Caller {
  readonly url: string;
  readonly token: string;

  constructor(url: string, org: string, id: string) {
    this.url = url;
    this.token = JSON.stringify({ id, org });
  }

  post(method: string, params: Params, signal?: AbortSignal): Promise<Response> {
    return post(this.url, method, params, signal, this.token);
  }

  async send(method: string, params: Params): Promise<Result> {
    const reply = (await (await this.post(method, params)).json()) as Reply;
    assert.ok(reply.result, JSON.stringify(reply));
    return reply.result;
  }

  call(name: string, args: Params = {}, more: Params = {}): Promise<Result> {
    return this.send("tools/call", { name, arguments: args, ...more });
  }

  /** The text of the task's result, or of its refusal. */
  async runTask(bytes: number): Promise<string> {
    const started = await this.call("instant_task", { bytes });
    if (!started.taskId) return textOf(started);
    return until(async () => textOf((await this.send("tasks/get", { taskId: started.taskId })).result));
  }

  subscribe(signal: AbortSignal): Promise<Response> {
    return this.post("subscriptions/listen", { notifications: { toolsListChanged: true } }, signal);
  }

  openSession(): Promise<Response> {
    const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "shares", version: "1" } };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });
    return fetch(this.url, { method: "POST", headers: this.headers(), body });
  }

  async closeSession(opened: Response): Promise<void> {
    const headers = { ...this.headers(), "mcp-session-id": opened.headers.get("mcp-session-id") ?? "" };
    assert.equal((await fetch(this.url, { method: "DELETE", headers })).status, 202);
  }

  headers(): Record<string, string> {
    return { authorization: `Bearer ${this.token}`, "content-type": "application/json", accept: "application/json" };
  }
}

async function useEveryPool(quiet: Caller): Promise<void> {
  await quiet.send("tools/list", {});
  const large = "x".repeat(20_000);
  assert.equal(textOf(await quiet.call("echo", { text: large })), large);
  assert.equal(await quiet.runTask(2000), "x".repeat(2000));

  const { requestState } = await quiet.call("confirmed_write");
  const inputResponses = { confirm: { action: "accept", content: {} } };
  assert.equal(textOf(await quiet.call("confirmed_write", {}, { requestState, inputResponses })), "written");

  const outline = textOf(await quiet.call("large_write", { bytes: 5000 }));
  const handle = /handle: (\w+)/.exec(outline)?.[1];
  assert.ok(handle, outline);
  assert.match(textOf(await quiet.call("read_result", { handle })), /^x{1000}/);

  const listening = new AbortController();
  assert.equal((await quiet.subscribe(listening.signal)).status, 200);
  listening.abort();
  await quiet.closeSession(await quiet.openSession());
}

/** Each caller takes until it is refused. `take` gives the refusal. Returns how often they succeeded. */
async function fill(callers: Caller[], take: (caller: Caller) => Promise<string | undefined>): Promise<number> {
  let taken = 0;
  const takeAll = async (caller: Caller): Promise<void> => {
    let refusal;
    while ((refusal = await take(caller)) === undefined) taken += 1;
    assert.match(refusal, OVER_SHARE);
    assert.match(refusal, /in \d+ s|in a second/);
  };
  await Promise.all(callers.map(takeAll));
  return taken;
}

async function refusalIn(response: Response): Promise<string | undefined> {
  if (response.status === 200) return undefined;
  assert.equal(response.status, 429);
  const refusal = await response.text();
  // A session lasts half an hour unused, and any other place may be free at once.
  const wait = Number(response.headers.get("retry-after"));
  assert.ok(refusal.includes("MCP_HTTP_MAX_SESSIONS") ? wait > 1500 && wait <= 1800 : wait === 1, `${wait}: ${refusal}`);
  return refusal;
}

function assertMostOf(capacity: number, taken: number): void {
  assert.ok(taken > capacity / 2 && taken < capacity, `${taken} of ${capacity}`);
}

async function fillEachPool(t: TestContext, replicas: number, env: Env): Promise<void> {
  const urls: string[] = [];
  while (urls.length < replicas) urls.push((await serveHttp(t, "transport-fixture", { ...SETTINGS, ...env })).url);
  const greedyAt = (url: string): Caller[] => ["ada", "bob", "cy"].map((id) => new Caller(url, "greedy", id));
  // The store is filled through every replica, and the pools of one process through the first.
  const everywhere = urls.flatMap(greedyAt);
  const greedy = greedyAt(urls[0]);
  const quietIsServed = async (): Promise<void> => {
    for (const url of urls) await useEveryPool(new Caller(url, "quiet", "ada"));
  };

  await t.test("running tasks", async () => {
    const started: [Caller, string | undefined][] = [];
    for (const caller of greedy) {
      for (let count = 0; count < RUNNING_TASKS; count += 1) started.push([caller, (await caller.call("endless_task")).taskId]);
    }
    await quietIsServed();
    for (const [caller, taskId] of started) await caller.send("tasks/cancel", { taskId });
  });

  let keptBytes = 0;
  await t.test("kept results", async () => {
    const bytes = 25_000;
    const keep = async (caller: Caller): Promise<string | undefined> => {
      const text = textOf(await caller.call("large_write", { bytes }));
      return text.includes("handle: ") ? undefined : text;
    };
    keptBytes = bytes * (await fill(everywhere, keep));
    assertMostOf(KEPT_BYTES, keptBytes);
    await quietIsServed();
  });

  await t.test("finished tasks", async () => {
    const bytes = 25_000;
    const finish = async (caller: Caller): Promise<string | undefined> => {
      const text = await caller.runTask(bytes);
      return text.length === bytes ? undefined : text;
    };
    assertMostOf(STORE_BYTES, keptBytes + bytes * (await fill(everywhere, finish)));
    await quietIsServed();
  });

  await t.test("confirmations", async () => {
    const { requestState } = await greedy[0].call("confirmed_write");
    await fill(everywhere, async (caller) => {
      const asked = await caller.call("confirmed_write");
      return asked.requestState ? undefined : textOf(asked);
    });
    await quietIsServed();
    // A question that was asked can be answered, even by the one who has filled the store.
    const inputResponses = { confirm: { action: "accept", content: {} } };
    assert.equal(textOf(await greedy[0].call("confirmed_write", {}, { requestState, inputResponses })), "written");
  });

  await t.test("sessions", async () => {
    assertMostOf(SESSIONS, await fill(greedy, async (caller) => refusalIn(await caller.openSession())));
    await quietIsServed();
  });

  await t.test("subscriptions", async () => {
    const listening = new AbortController();
    // A response that nothing refers to may be collected, which closes its stream.
    const streams: Response[] = [];
    const subscribe = async (caller: Caller): Promise<string | undefined> => {
      const stream = await caller.subscribe(listening.signal);
      streams.push(stream);
      return refusalIn(stream);
    };
    // No setting makes this pool smaller, so each caller opens many at once.
    const manyAtOnce = greedy.flatMap((caller) => Array<Caller>(16).fill(caller));
    assertMostOf(SUBSCRIPTIONS, await fill(manyAtOnce, subscribe));
    await quietIsServed();
    listening.abort();
    await Promise.allSettled(streams.map((stream) => stream.body?.cancel()));
  });

  for (const [pool, bytes, variable] of [
    ["large requests", 50_000, /MCP_MAX_BUFFERED_BYTES/],
    ["calls", 0, /MCP_MAX_CONCURRENT_CALLS/],
  ] as const) {
    await t.test(pool, async () => {
      const calling = new AbortController();
      const call = { name: "endless_call", arguments: { padding: "x".repeat(bytes) } };
      const responses: Promise<Response | undefined>[] = [];
      for (const caller of greedy) {
        const sent = Array.from({ length: CALLS }, () => caller.post("tools/call", call, calling.signal).catch(() => undefined));
        responses.push(...sent);
        const refusals = sent.map(async (sending) => {
          const response = await sending;
          return (response && (await refusalIn(response))) ?? Promise.reject(new Error("it was not refused"));
        });
        const refusal = await Promise.any(refusals);
        assert.match(refusal, OVER_SHARE);
        assert.match(refusal, variable);
      }
      await quietIsServed();
      calling.abort();
      await Promise.all(responses);
    });
  }
}

test("on the memory store", (t) => fillEachPool(t, 1, {}));

test("on two replicas and Redis", async (t) => fillEachPool(t, 2, (await startRedis(t)).env));

test("after a restart, cancelling the tasks that filled a share frees it", async (t) => {
  const env = { ...SETTINGS, ...(await startRedis(t)).env, MCP_MAX_STORE_BYTES: `${128 << 10}`, MCP_TASK_LEASE_MS: "2000" };
  const first = await serveHttp(t, "transport-fixture", env);
  const startAll = async (caller: Caller): Promise<string[]> => {
    const taskIds: string[] = [];
    let taskId;
    while ((taskId = (await caller.call("endless_task")).taskId)) taskIds.push(taskId);
    return taskIds;
  };
  const taskIds = await startAll(new Caller(first.url, "acme", "ada"));
  assert.ok(taskIds.length > 5, `${taskIds.length}`);
  await first.stop("SIGTERM");

  const ada = new Caller((await serveHttp(t, "transport-fixture", env)).url, "acme", "ada");
  for (const taskId of taskIds) await ada.send("tasks/cancel", { taskId });
  let started = 0;
  await until(async () => (started += (await startAll(ada)).length) > taskIds.length / 2);
});
