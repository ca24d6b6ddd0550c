// The store on a real Redis that is full, read-only, in cluster mode, or closes its connections.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { callText, endOf, post, send, startTask, until } from "./support/modern.ts";
import { type Env, type Listening, STATE_KEY, freePort, serveHttp, temporaryFolder } from "./support/processes.ts";
import { PASSWORD, type Redis, startRedis } from "./support/redis.ts";

const NEW_KEY = "the-state-key-that-takes-over-from-it";

interface Replica extends Listening {
  /** The lines of its log that match. */
  logged(pattern: RegExp): string[];
  isStoreUp(): Promise<boolean>;
}

async function startReplica(t: TestContext, redis: Redis, env: Env = {}): Promise<Replica> {
  const metricsPort = await freePort();
  // Hooks run in order, and the replica must be gone before the folder of its log is removed.
  const started: Listening[] = [];
  t.after(() => started[0]?.stop("SIGKILL"));
  const folder = temporaryFolder(t);
  const observed = { LOG_LEVEL: "info", LOG_CONSOLE: "false", LOG_PATH: folder, MCP_METRICS_PORT: `${metricsPort}` };
  started.push(await serveHttp(t, "conformance-fixture", { ...redis.env, ...observed, ...env }));
  const log = join(folder, "conformance-fixture.log");
  return {
    ...started[0],
    logged: (pattern) => (existsSync(log) ? readFileSync(log, "utf8") : "").split("\n").filter((line) => pattern.test(line)),
    isStoreUp: async () => {
      const reply = await fetch(`http://127.0.0.1:${metricsPort}/metrics`);
      return (await reply.text()).includes("\nmcp_store_up 1\n");
    },
  };
}

/** Adds a user with every right but those that `rules` take away, and gives the variable that signs in as it. */
async function addUser(redis: Redis, name: string, ...rules: string[]): Promise<Env> {
  assert.equal(await redis.ask("acl", "setuser", name, "on", `>${PASSWORD}`, "~*", "&*", "+@all", ...rules), "OK");
  return { MCP_STORE_URL: redis.env.MCP_STORE_URL.replace("//", `//${name}`) };
}

/** How often Redis has run each command since its counts were reset, leaving out the test's own. */
async function commandCounts(redis: Redis): Promise<Map<string, number>> {
  const rows = [...(await redis.ask("info", "commandstats")).matchAll(/^cmdstat_(\S+):calls=(\d+)/gm)];
  const others = rows.filter(([, name]) => !/^(auth|config|info)/.test(name));
  return new Map(others.map(([, name, calls]) => [name, Number(calls)]));
}

async function waitForSubscribers(redis: Redis, count: number): Promise<void> {
  await until(async () => (await redis.ask("pubsub", "numsub", "conformance-fixture:1:events")).endsWith(`\n${count}`));
}

/** Subscribes to one resource and to the list of tools, and gives a function that counts what has come. */
async function subscribe(t: TestContext, replica: Replica, uri: string): Promise<(method: string) => number> {
  const leave = new AbortController();
  t.after(() => leave.abort());
  const notifications = { toolsListChanged: true, resourceSubscriptions: [uri] };
  const stream = await post(replica.url, "subscriptions/listen", { notifications }, leave.signal);
  let heard = "";
  stream.body?.pipeTo(new WritableStream({ write: (bytes) => void (heard += Buffer.from(bytes)) })).catch(() => {});
  await until(() => heard.includes("acknowledged"));
  return (method) => heard.split(`"notifications/${method}"`).length - 1;
}

async function runTask(replica: Replica, label: string): Promise<void> {
  const id = await startTask(replica.url, "slow_compute", { seconds: 0, label });
  assert.equal(await endOf(replica.url, id), `Computed ${label}`);
}

test("start-up names the eviction setting, without CONFIG, or says that it cannot", async (t) => {
  const redis = await startRedis(t);
  const report = async (env: Env): Promise<string> => {
    const replica = await startReplica(t, redis, env);
    await runTask(replica, "a");
    return until(() => replica.logged(/maxmemory-policy/).join("\n"));
  };
  const managed = await addUser(redis, "managed", "-config");
  assert.match(await report(managed), /^.*INFO.*maxmemory-policy noeviction$/);
  await redis.ask("config", "set", "maxmemory-policy", "volatile-lru");
  assert.match(await report(managed), /^.*WARN.*maxmemory-policy volatile-lru.*to noeviction$/);
  assert.match(await report(await addUser(redis, "blind", "-config", "-info")), /^.*WARN.*did not tell.*$/);
});

test("start-up warns of a Redis that keeps only snapshots", async (t) => {
  const redis = await startRedis(t);
  await redis.ask("config", "set", "appendonly", "no");
  const replica = await startReplica(t, redis, {});
  await runTask(replica, "a");
  assert.match(await until(() => replica.logged(/appendonly/).join("\n")), /^.*WARN.*appendonly no.*to yes$/);
});

const FAULTS = {
  full: async (_: TestContext, redis: Redis) => {
    await redis.ask("config", "set", "maxmemory", "1");
    return () => redis.ask("config", "set", "maxmemory", "0");
  },
  "read-only": async (t: TestContext, redis: Redis) => {
    // A primary that hangs up at once leaves Redis a replica with its own data.
    const primary = createServer((socket) => socket.destroy());
    await once(primary.listen(0, "127.0.0.1"), "listening");
    t.after(() => void primary.close());
    await redis.ask("replicaof", "127.0.0.1", `${(primary.address() as AddressInfo).port}`);
    return () => redis.ask("replicaof", "no", "one");
  },
};

for (const [fault, begin] of Object.entries(FAULTS)) {
  test(`a Redis that is ${fault} counts as down while it answers reads, with one log line each way`, async (t) => {
    const redis = await startRedis(t);
    const replica = await startReplica(t, redis, { MCP_RATE_LIMIT: "1000/s" });
    const taskId = await startTask(replica.url, "slow_compute", { seconds: 0 });
    await endOf(replica.url, taskId);

    const end = await begin(t, redis);
    await until(async () => !(await replica.isStoreUp()));
    for (let round = 0; round < 20; round += 1) {
      assert.equal((await send(replica.url, "tasks/get", { taskId })).result?.status, "completed");
      assert.equal(await replica.isStoreUp(), false);
      assert.equal(await callText(replica.url, "greet", { name: "a" }), "Hello, a!");
      await sleep(200);
    }
    assert.match(await callText(replica.url, "slow_compute", { seconds: 0 }), /did not run/);

    await end();
    await until(() => replica.logged(/store is up again/).length);
    assert.ok(await replica.isStoreUp());
    await runTask(replica, "after");
    const lines = replica.logged(/The store is/);
    assert.equal(lines.length, 2, lines.join("\n"));
    assert.match(lines[0], new RegExp(`ERROR.*Redis is ${fault}`));
  });
}

test("an idle replica sends fewer than one command in two seconds", async (t) => {
  const redis = await startRedis(t);
  await startReplica(t, redis);
  await waitForSubscribers(redis, 1);
  await sleep(1000);
  const started = Date.now();
  await redis.ask("config", "resetstat");
  await sleep(30_000);
  const counts = await commandCounts(redis);
  // Each of the sweep's scripts runs two commands, which Redis counts too.
  const sent = [...counts.values()].reduce((sum, calls) => sum + calls, 0) - 2 * (counts.get("eval") ?? 0);
  const rate = (1000 * sent) / (Date.now() - started);
  t.diagnostic(`${rate.toFixed(2)} a second: ${JSON.stringify([...counts])}`);
  assert.ok(counts.has("set") && rate < 0.5, `${rate}`);
});

test("in cluster mode, rates, tasks, confirmed writes and events work", async (t) => {
  const redis = await startRedis(t, { "cluster-enabled": "yes", "cluster-port": `${await freePort()}` });
  await redis.ask("cluster", "addslotsrange", "0", "16383");
  await until(async () => (await redis.ask("cluster", "info")).includes("cluster_state:ok"));
  const one = await startReplica(t, redis, { MCP_RATE_LIMIT: "1000/day" });
  const other = await startReplica(t, redis, { MCP_RATE_LIMIT: "1000/day" });

  const texts = [];
  for (const replica of [one, other, one, other]) texts.push(await callText(replica.url, "rationed"));
  assert.deepEqual(texts.slice(0, 2), ["admitted", "admitted"]);
  for (const text of texts.slice(2)) assert.match(text, /rationed allows 2/);

  assert.equal(await endOf(other.url, await startTask(one.url, "slow_compute", { seconds: 0, label: "a" })), "Computed a");

  const call = { name: "confirmed_write", arguments: { file: join(temporaryFolder(t), "marks") } };
  const { requestState } = (await send(one.url, "tools/call", call)).result ?? {};
  const confirmed = { ...call, requestState, inputResponses: { confirm: { action: "accept", content: {} } } };
  assert.equal((await send(other.url, "tools/call", confirmed)).result?.isError, false);
  assert.match(JSON.stringify(await send(one.url, "tools/call", confirmed)), /already ran/);

  await waitForSubscribers(redis, 2);
  const heard = await subscribe(t, other, "test://template/1/data");
  await callText(one.url, "announce_changes", { count: 1 });
  await until(() => heard("resources/updated"));
  assert.deepEqual([...one.logged(/store is down/), ...other.logged(/store is down/)], []);
});

test("a tool and a prompt of one name each have their own rate", async (t) => {
  const replica = await startReplica(t, await startRedis(t));
  const admitted = [];
  for (let round = 0; round < 3; round += 1) {
    for (const method of ["tools/call", "prompts/get"]) {
      admitted.push(JSON.stringify(await send(replica.url, method, { name: "rationed" })).includes("admitted"));
    }
  }
  assert.deepEqual(admitted, [true, true, true, true, false, false]);
});

test("a connection that Redis has closed is replaced before anything is sent", async (t) => {
  const redis = await startRedis(t);
  const replica = await startReplica(t, redis);
  await runTask(replica, "first");
  await redis.ask("config", "set", "timeout", "1");
  await until(async () => (await redis.ask("client", "list", "type", "normal")).split("\n").length === 1);
  await runTask(replica, "after a timeout");
  await redis.ask("config", "set", "timeout", "0");
  await sleep(500);
  assert.equal(await redis.ask("client", "kill", "type", "normal"), "1");
  await sleep(100);
  await runTask(replica, "after a kill");
  assert.deepEqual(replica.logged(/store is down/), []);
});

test("a command whose reply is lost is sent again only if it reads", async (t) => {
  const redis = await startRedis(t);
  const url = new URL(redis.env.MCP_STORE_URL);
  const redisPort = Number(url.port);
  let cutAfter: RegExp | undefined;
  const proxy = createServer((client) => {
    const server = connect(redisPort, "127.0.0.1");
    let isCut = false;
    client.on("data", (bytes) => {
      if (cutAfter?.test(`${bytes}`)) [isCut, cutAfter] = [true, undefined];
      server.write(bytes);
    });
    server.on("data", (bytes) => (isCut ? server.destroy() : client.write(bytes)));
    for (const [side, otherSide] of [[client, server], [server, client]]) {
      side.on("error", () => {}).on("close", () => otherSide.destroy());
    }
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => void proxy.close());
  url.port = `${(proxy.address() as AddressInfo).port}`;
  const replica = await startReplica(t, redis, { MCP_STORE_URL: `${url}` });
  const taskId = await startTask(replica.url, "slow_compute", { seconds: 0 });
  await endOf(replica.url, taskId);
  await sleep(500);

  cutAfter = /\r\nGET\r\n/;
  assert.equal((await send(replica.url, "tasks/get", { taskId })).result?.status, "completed");
  assert.deepEqual([cutAfter, replica.logged(/store is down/)], [undefined, []]);

  cutAfter = /:rate:/;
  assert.equal(await callText(replica.url, "rationed"), "admitted");
  await until(() => replica.logged(/store is up again/).length);
  assert.equal(await callText(replica.url, "rationed"), "admitted", "the first call was counted twice");
  assert.match(await callText(replica.url, "rationed"), /Rate limit exceeded/);
});

test("the last of 1,500 changes at once reaches a subscriber on another replica", async (t) => {
  const redis = await startRedis(t);
  const speaker = await startReplica(t, redis);
  const hearer = await startReplica(t, redis);
  await waitForSubscribers(redis, 2);
  const heard = await subscribe(t, hearer, "test://template/1500/data");
  // Redis holds the first event back, so that the others pile up however fast this machine is.
  await redis.ask("client", "pause", "1000", "write");
  await callText(speaker.url, "announce_changes", { count: 1500 });
  await until(() => heard("resources/updated") && heard("tools/list_changed"));
});

test("a subscriber hears that everything may have changed, whichever replica was cut off", async (t) => {
  const redis = await startRedis(t);
  const speaker = await startReplica(t, redis, await addUser(redis, "speaker"));
  const hearer = await startReplica(t, redis, await addUser(redis, "hearer"));
  await waitForSubscribers(redis, 2);
  for (const [user, replica, command] of [["speaker", speaker, "publish"], ["hearer", hearer, "subscribe"]] as const) {
    const heard = await subscribe(t, hearer, "test://template/1/data");
    await redis.ask("acl", "setuser", user, `-${command}`);
    if (command === "subscribe") await redis.ask("client", "kill", "user", user, "type", "pubsub");
    await callText(speaker.url, "announce_changes", { count: 1 });
    await until(() => replica.logged(/store is down/).length);
    assert.equal(heard("resources/updated"), 0);
    await redis.ask("acl", "setuser", user, `+${command}`);
    await until(() => heard("resources/updated") && heard("tools/list_changed"));
  }
});

test("a task that no key opens is logged once, and goes on under the previous key", async (t) => {
  const redis = await startRedis(t);
  const lease = { MCP_TASK_LEASE_MS: "500" };
  const old = await startReplica(t, redis, lease);
  const ids = [];
  for (const label of ["a", "b", "c"]) ids.push(await startTask(old.url, "slow_compute", { seconds: 3, label }));
  await old.stop("SIGKILL");

  const stranger = await startReplica(t, redis, { ...lease, MCP_STATE_KEY: NEW_KEY });
  await until(() => stranger.logged(/MCP_STATE_KEY_PREVIOUS/).length);
  await sleep(3000);
  assert.equal(stranger.logged(/ERROR|WARN/).length, 1, stranger.logged(/./).join("\n"));
  assert.ok(await stranger.isStoreUp());

  const heir = await startReplica(t, redis, { ...lease, MCP_STATE_KEY: NEW_KEY, MCP_STATE_KEY_PREVIOUS: STATE_KEY });
  const ends = await Promise.all(ids.map((id) => endOf(heir.url, id)));
  assert.deepEqual(ends, ["Computed a", "Computed b", "Computed c"]);
});
