// Replicas of the conformance fixture on a Redis of their own.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "node:test";

import { type Env, type Listening, serveHttp, temporaryFolder } from "./processes.ts";
import { type Redis, startRedis } from "./redis.ts";

export const LEASE_MS = 1500;

export interface Fleet {
  redis: Redis;
  replicas: Listening[];
  start(port?: number): Promise<Listening>;
  /** Where jobs leave a line each time that they run. */
  file: string;
  marks(): string[];
}

export async function fleet(t: TestContext, count: number, env: Env = {}): Promise<Fleet> {
  const redis = await startRedis(t);
  const start = (port?: number) =>
    serveHttp(t, "conformance-fixture", { ...redis.env, MCP_TASK_LEASE_MS: `${LEASE_MS}`, ...env }, port);
  const replicas = [];
  while (replicas.length < count) replicas.push(await start());
  const file = join(temporaryFolder(t), "marks");
  writeFileSync(file, "");
  return { redis, replicas, start, file, marks: () => readFileSync(file, "utf8").split("\n").slice(0, -1) };
}
