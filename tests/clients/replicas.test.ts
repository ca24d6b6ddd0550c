// Replicas on one Redis act as one server, while they and Redis are killed.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { LEASE_MS, fleet } from "./support/fleet.ts";
import { type Reply, callText, endOf, post, send, startTask, until } from "./support/modern.ts";
import { API_KEY, balance, freePort, run, serveHttp } from "./support/processes.ts";
import { startRedis } from "./support/redis.ts";

test("the Rust tests that need Redis pass", async (t) => {
  const env = { TEST_REDIS_URL: (await startRedis(t)).env.MCP_STORE_URL };
  const words = ["cargo", "test", "--workspace", "--tests", "--", "--ignored", "redis"];
  const { stdout } = await run(words, [0], env);
  assert.equal(stdout.match(/^test .*redis.* ok$/gm)?.length, 2, stdout);
});

test("1,000 tasks end, and no write runs twice, while replicas and Redis are killed", async (t) => {
  const { redis, replicas, start, file, marks } = await fleet(t, 3);
  const { url } = await balance(t, replicas, "max_fails=0");
  const tasks = new Map<string, string>();
  let [attempts, finished] = [0, false];
  const clients = Array.from({ length: 10 }, async () => {
    while (tasks.size < 1000) {
      const number = attempts++;
      const name = number % 2 ? "writing_job" : "reading_job";
      const args = { file, label: `${name}-${number}`, ms: (number * 37) % 1200 };
      const reply = await send(url, "tools/call", { name, arguments: args }).catch((): Reply => ({}));
      if (reply.result?.taskId) tasks.set(reply.result.taskId, args.label);
      await sleep(150);
    }
    finished = true;
  });
  for (let turn = 0; !finished; turn += 1) {
    await sleep(1200);
    const index = turn % 3;
    if (turn % 4 === 1) {
      replicas[index].child.kill("SIGSTOP");
      await sleep(2 * LEASE_MS);
      replicas[index].child.kill("SIGCONT");
    } else if (turn % 4 === 3) {
      await redis.kill();
      await redis.start();
    } else {
      await replicas[index].stop("SIGKILL");
      replicas[index] = await start(replicas[index].port);
    }
  }
  await Promise.all(clients);

  const ends = new Map<string, string>();
  for (const [id, label] of tasks) ends.set(label, await endOf(url, id));
  const [all, tally] = [marks(), { done: 0, cutOff: 0, givenUp: 0, repeated: 0 }];
  const writes = all.filter((line) => line.startsWith("writing"));
  assert.equal(new Set(writes).size, writes.length, "a write ran twice");
  for (const [label, end] of ends) {
    const isWrite = label.startsWith("writing");
    if (end === label) assert.ok(all.includes(isWrite ? `${label} done` : label), label);
    else assert.match(end, isWrite ? /may have run/ : /given up/, label);
    tally[end === label ? "done" : isWrite ? "cutOff" : "givenUp"] += 1;
    tally.repeated += Number(all.indexOf(label) !== all.lastIndexOf(label));
  }
  t.diagnostic(JSON.stringify(tally));
  assert.ok(tally.cutOff > 0 && tally.repeated > 0, "the faults hit no task");
  assert.ok(tally.done > 500);
});

test("a replica that lost its lease stops the handler, and its result is not stored", async (t) => {
  const { replicas: [one, other], file, marks } = await fleet(t, 2);
  const id = await startTask(one.url, "writing_job", { file, label: "a", ms: 8000 });
  await until(() => marks().length > 0);
  one.child.kill("SIGSTOP");
  assert.match(await endOf(other.url, id), /not run again.*may have run/);
  one.child.kill("SIGCONT");
  await sleep(8000);
  assert.deepEqual(marks(), ["a"]);
  assert.match(await endOf(one.url, id), /may have run/);
});

test("a stopping replica finishes its write, and hands its read over", async (t) => {
  const { replicas: [one, other], file, marks } = await fleet(t, 2);
  const write = await startTask(one.url, "writing_job", { file, label: "write", ms: 2000 });
  const read = await startTask(one.url, "reading_job", { file, label: "read", ms: 3000 });
  await until(() => marks().length === 2);
  await one.stop();
  assert.deepEqual([await endOf(other.url, write), await endOf(other.url, read)], ["write", "read"]);
  assert.deepEqual(marks().sort(), ["read", "read", "write", "write done"]);
});

test("a task that kills each replica is given up", async (t) => {
  const { replicas } = await fleet(t, 4);
  const id = await startTask(replicas[0].url, "deadly_job");
  const alive = () => replicas.filter((it) => it.child.exitCode === null);
  await until(() => alive().length === 1);
  assert.match(await endOf(alive()[0].url, id), /given up/);
});

test("any replica answers and cancels a task, and Redis learns nothing of it", async (t) => {
  const { redis, replicas: [one, other] } = await fleet(t, 2, { MCP_RATE_LIMIT: "1000/day" });
  const taskId = await startTask(one.url, "confirm_delete", { filename: "private-name" });
  await until(async () => (await send(other.url, "tasks/get", { taskId })).result?.status === "input_required");
  const inputResponses = { confirm: { action: "accept", content: { confirm: true } } };
  await send(other.url, "tasks/update", { taskId, inputResponses });
  assert.equal(await endOf(one.url, taskId), "Deleted private-name");

  const slow = await startTask(one.url, "slow_compute", { seconds: 600 });
  await until(async () => (await send(other.url, "tasks/get", { taskId: slow })).result?.statusMessage);
  for (const key of (await redis.ask("keys", "*")).split("\n")) {
    assert.match(key, /^conformance-fixture:1:/);
    assert.notEqual(await redis.ask("pttl", key), "-1", key);
  }
  await send(other.url, "tasks/cancel", { taskId: slow });
  assert.equal(await endOf(other.url, slow), "cancelled");

  const folder = join(redis.folder, "appendonlydir");
  const written = readdirSync(folder).map((name) => readFileSync(join(folder, name), "latin1")).join();
  assert.ok(written.includes(taskId));
  for (const secret of ["private-name", "confirm_delete", "api-key", API_KEY]) assert.ok(!written.includes(secret), secret);
});

test("a rate of 100 a minute admits 100 calls across three replicas, at one round trip each", async (t) => {
  const { redis, replicas } = await fleet(t, 3, { MCP_RATE_LIMIT: "100/min", MCP_TASK_LEASE_MS: "3600000" });
  await sleep(500);
  await redis.ask("config", "resetstat");
  const started = Date.now();
  const calls = Array.from({ length: 150 }, (_, call) => callText(replicas[call % 3].url, "greet", { name: "a" }));
  const admitted = (await Promise.all(calls)).filter((text) => text === "Hello, a!").length;
  const earnedMeanwhile = Math.floor((Date.now() - started) / 600);
  assert.ok(admitted >= 100 && admitted <= 100 + earnedMeanwhile, `${admitted}`);
  assert.match(await redis.ask("info", "commandstats"), /cmdstat_eval:calls=150,/);
});

test("a client hears each change once, whichever replica makes it", async (t) => {
  const { redis, replicas } = await fleet(t, 3);
  await until(async () => (await redis.ask("pubsub", "numsub", "conformance-fixture:1:events")).endsWith("\n3"));
  const leave = new AbortController();
  t.after(() => leave.abort());
  const notifications = { promptsListChanged: true };
  const stream = await post(replicas[0].url, "subscriptions/listen", { notifications }, leave.signal);
  let heard = "";
  stream.body?.pipeTo(new WritableStream({ write: (bytes) => void (heard += Buffer.from(bytes)) })).catch(() => {});
  await until(() => heard.includes("acknowledged"));
  const count = () => heard.split("prompts/list_changed").length - 1;
  for (const replica of replicas) await callText(replica.url, "test_trigger_prompt_change");
  await until(() => count() >= 3);
  await sleep(500);
  assert.equal(count(), 3);
});

test("a confirmed write runs once, and while Redis is down only plain calls run", async (t) => {
  const metrics = await freePort();
  const { redis, replicas: [one], file, marks } = await fleet(t, 1, { MCP_METRICS_PORT: `${metrics}`, MCP_RATE_LIMIT: "50/day" });
  const other = await serveHttp(t, "conformance-fixture", redis.env);
  const reports = (up: number) =>
    until(async () => (await (await fetch(`http://127.0.0.1:${metrics}/metrics`)).text()).includes(`\nmcp_store_up ${up}\n`));
  const call = { name: "confirmed_write", arguments: { file } };
  const { requestState } = (await send(one.url, "tools/call", call)).result ?? {};
  const inputResponses = { confirm: { action: "accept", content: {} } };
  const confirm = async (url: string) =>
    (await send(url, "tools/call", { ...call, requestState, inputResponses })).result?.content?.[0].text ?? "";

  await redis.kill();
  await reports(0);
  assert.equal((await fetch(one.url.replace("mcp", "ready"))).status, 200);
  assert.match(await confirm(one.url), /did not run/);
  assert.match(await callText(one.url, "writing_job", { file, label: "a", ms: 0 }), /did not run/);
  const texts = [];
  while (texts.length < 60) texts.push(await callText(one.url, "greet", { name: "a" }));
  assert.equal(texts.filter((text) => text === "Hello, a!").length, 48);
  assert.deepEqual(marks(), []);

  await redis.start();
  await reports(1);
  await until(async () => (await send(other.url, "tools/call", { name: "slow_compute", arguments: { seconds: 0 } })).result?.taskId);
  const outcomes = (await Promise.all([confirm(one.url), confirm(other.url)])).sort();
  assert.equal(outcomes[0], "Done.");
  assert.match(outcomes[1], /already ran/);
  assert.deepEqual(marks(), ["written"]);
});
