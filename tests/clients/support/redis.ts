// A Redis of the test's own, which keeps every write in its append-only file.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { type Env, STATE_KEY, freePort, run, temporaryFolder } from "./processes.ts";

export const PASSWORD = "the-password-of-this-redis";

export interface Redis {
  /** What a replica needs to use it. */
  env: Env;
  folder: string;
  start(): Promise<void>;
  kill(): Promise<void>;
  /** Stops its process for a while. It then carries out the commands that were sent meanwhile. */
  freeze(ms: number): Promise<void>;
  ask(...words: string[]): Promise<string>;
}

/** `settings` are added to those of its command line. */
export async function startRedis(t: TestContext, settings: Env = {}): Promise<Redis> {
  let child: ChildProcess | undefined;
  const kill = async (): Promise<void> => {
    const running = child;
    child = undefined;
    if (running?.kill("SIGKILL")) await once(running, "exit");
  };
  t.after(kill);
  const [folder, port] = [temporaryFolder(t), `${await freePort()}`];
  const options = { bind: "127.0.0.1", port, dir: folder, requirepass: PASSWORD, appendonly: "yes", appendfsync: "always" };
  const start = (): Promise<void> =>
    new Promise((resolve, reject) => {
      const words = Object.entries({ ...options, ...settings }).flatMap(([key, value]) => [`--${key}`, value]);
      child = spawn("redis-server", words).on("error", reject).on("exit", reject);
      child.stdout?.on("data", (text) => `${text}`.includes("Ready to accept connections") && resolve());
    });
  await start();
  const ask = async (...words: string[]): Promise<string> =>
    (await run(["redis-cli", "-p", port, ...words], [0], { REDISCLI_AUTH: PASSWORD })).stdout.trim();
  const freeze = async (ms: number): Promise<void> => {
    child?.kill("SIGSTOP");
    await sleep(ms);
    child?.kill("SIGCONT");
  };
  const env = { MCP_STORE_URL: `redis://:${PASSWORD}@127.0.0.1:${port}`, MCP_STATE_KEY: STATE_KEY };
  return { env, folder, start, kill, freeze, ask };
}
