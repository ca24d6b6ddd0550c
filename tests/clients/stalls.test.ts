// What a caller is told about a write stays true while a real Redis stalls or evicts, and while a replica is stopped.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { LEASE_MS, fleet } from "./support/fleet.ts";
import { endOf, send, startTask, until } from "./support/modern.ts";

/** Gets the question of a write, and gives a function that confirms it at a replica. */
async function askToWrite(url: string, file: string): Promise<(url: string) => Promise<string>> {
  const call = { name: "confirmed_write", arguments: { file } };
  const requestState = await until(async () => (await send(url, "tools/call", call)).result?.requestState);
  const inputResponses = { confirm: { action: "accept", content: {} } };
  return async (replica) =>
    (await send(replica, "tools/call", { ...call, requestState, inputResponses })).result?.content?.[0].text ?? "";
}

test("while Redis stalls, a task gives its id or never runs, and a refused one does not count", async (t) => {
  const clients = 16;
  const { redis, replicas, file, marks } = await fleet(t, 2, { MCP_MAX_TASKS_PER_CALLER: "200" });
  const tasks = new Map<string, string>();
  const refused: string[] = [];
  let isOver = false;
  const calling = Array.from({ length: clients }, async (_, client) => {
    for (let attempt = 0; !isOver; attempt += 1) {
      const label = `${client}-${attempt}`;
      const call = { name: "writing_job", arguments: { file, label, ms: 0 } };
      const { result } = await send(replicas[client % 2].url, "tools/call", call);
      if (result?.taskId) {
        tasks.set(label, result.taskId);
      } else {
        assert.match(result?.content?.[0].text ?? "", /did not run/);
        refused.push(label);
        await sleep(100);
      }
    }
  });
  for (const ms of [4000, 4000, 8000]) {
    const before = tasks.size;
    await until(() => tasks.size > before + clients);
    await redis.freeze(ms);
  }
  isOver = true;
  await Promise.all(calling);

  const ends = new Map<string, string>();
  for (const [label, id] of tasks) ends.set(label, await endOf(replicas[0].url, id));
  await sleep(3 * LEASE_MS);
  const written = marks();
  assert.equal(new Set(written).size, written.length, "a write ran twice");
  assert.ok(refused.length > 0, "the stalls hit no start");
  assert.deepEqual(refused.filter((label) => written.includes(label)), []);
  for (const [label, end] of ends) {
    if (end === label) assert.ok(written.includes(`${label} done`), label);
    else assert.match(end, /may have run/);
  }
  const counted = await redis.ask("keys", "*:tasks-of:*");
  assert.equal(await redis.ask("zcount", counted, `${Date.now()}`, "+inf"), "0");
  t.diagnostic(`${tasks.size} tasks, ${refused.length} refusals`);
});

test("a confirmed write runs once although Redis stalls during it", async (t) => {
  const { redis, replicas: [one, other], file, marks } = await fleet(t, 2);
  // The second kind of stall lets the first read through, and so hits the write that follows it.
  const stalls = [3000, 9000].flatMap((ms) => [
    async () => void redis.freeze(ms),
    () => redis.ask("client", "pause", `${ms}`, "write"),
  ]);
  for (const [index, stall] of stalls.entries()) {
    const confirm = await askToWrite(one.url, file);
    await stall();
    let reply = await confirm(one.url);
    while (reply.includes("did not run, because")) {
      assert.equal(marks().length, index);
      await sleep(100);
      reply = await confirm(other.url);
    }
    assert.equal(reply, "Done.");
    assert.match(await confirm(other.url), /already ran/);
    assert.equal(marks().length, index + 1);
  }
});

test("a confirmed write does not run again after Redis has evicted its records", async (t) => {
  const { redis, replicas: [one, other], file, marks } = await fleet(t, 2);
  const confirm = await askToWrite(one.url, file);
  assert.equal(await confirm(one.url), "Done.");
  await redis.ask("config", "set", "maxmemory-policy", "volatile-lru");
  await redis.ask("config", "set", "maxmemory", "1");
  await until(async () => (await redis.ask("dbsize")) === "0");
  await redis.ask("config", "set", "maxmemory", "0");
  assert.match(await redis.ask("info", "stats"), /evicted_keys:[1-9]/);
  assert.match(await confirm(other.url), /may have run/);
  assert.deepEqual(marks(), ["written"]);
});

test("a replica that wakes after another has ended its tasks makes no more writes", async (t) => {
  const threads = 2;
  const env = { MCP_TASK_LEASE_MS: "4000", TOKIO_WORKER_THREADS: `${threads}` };
  const { replicas: [one, other], file, marks } = await fleet(t, 2, env);
  const labels = Array.from({ length: 30 }, (_, number) => `${number}`);
  const ids = await Promise.all(labels.map((label) => startTask(one.url, "endless_job", { file, label })));
  await until(() => new Set(marks()).size === labels.length);
  one.child.kill("SIGSTOP");
  for (const id of ids) assert.match(await endOf(other.url, id), /may have run/);
  const before = marks().length;
  one.child.kill("SIGCONT");
  assert.match(await endOf(one.url, ids[0]), /may have run/);
  await sleep(1000);
  // The signal may have caught each thread in the middle of a step, which nothing can take back.
  assert.ok(marks().length - before <= threads, `${marks().length - before} more writes`);
});
