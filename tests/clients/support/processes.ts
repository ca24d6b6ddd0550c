// Starts the built servers, nginx and other programs, and stops them when a test ends.

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

export type Env = Record<string, string>;

export const API_KEY = "a-key-for-the-client-tests";
export const STATE_KEY = "a-state-key-that-all-the-replicas-share";

export function inRepository(path: string): string {
  return join(import.meta.dirname, "../../..", path);
}

const metadata = execFileSync("cargo", ["metadata", "--no-deps", "--format-version=1"], { encoding: "utf8" });
const targetFolder: string = JSON.parse(metadata).target_directory;

export function binary(name: string): string {
  return join(targetFolder, "debug", name);
}

export function temporaryFolder(t: TestContext): string {
  const folder = mkdtempSync(join(tmpdir(), "mcp-clients-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const givenPorts = new Set<number>();

/** It is below the ports that the system hands out by itself, so no connection takes it before its server does. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(12_000, 32_000);
    if (givenPorts.has(port)) continue;
    givenPorts.add(port);
    const probe = createServer().listen(port, "127.0.0.1");
    try {
      await once(probe, "listening");
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") continue;
      throw error;
    }
    await once(probe.close(), "close");
    return port;
  }
}

/** Runs a program to its end, which must be with one of `codes`. */
export async function run(words: string[], codes = [0], env: Env = {}): Promise<{ stdout: string; stderr: string }> {
  const child = spawn(words[0], words.slice(1), { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  const [code] = await once(child, "close");
  assert.ok(codes.includes(code), `${words.join(" ")} exited with ${code}\n${output.stdout}${output.stderr}`);
  return output;
}

export interface Listening {
  port: number;
  url: string;
  child: ChildProcess;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

async function listening(t: TestContext, child: ChildProcess, port: number): Promise<Listening> {
  const exit = once(child, "exit");
  const stop = async (signal?: NodeJS.Signals): Promise<void> => {
    child.kill(signal);
    await exit;
  };
  t.after(() => stop("SIGKILL"));
  const origin = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${origin}/health`).then((reply) => reply.ok, () => false))) {
    assert.equal(child.exitCode, null, `${child.spawnfile} ended before it listened`);
    await sleep(20);
  }
  return { port, url: `${origin}/mcp`, child, stop };
}

export async function serveHttp(t: TestContext, name: string, env: Env = {}, port?: number): Promise<Listening> {
  port ??= await freePort();
  const usual = { MCP_TRANSPORT: "http", MCP_HTTP_HOST: "127.0.0.1", MCP_API_KEY: API_KEY, LOG_LEVEL: "off" };
  const child = spawn(binary(name), { env: { ...usual, PORT: `${port}`, ...env }, stdio: "inherit" });
  return listening(t, child, port);
}

/** Puts the manual's nginx configuration in front of three replicas. `served` gives the port that answered each POST. */
export async function balance(t: TestContext, replicas: Listening[], options = ""): Promise<Listening & { served(): number[] }> {
  const [folder, port] = [temporaryFolder(t), await freePort()];
  const [, documented] = readFileSync(inRepository("docs/guides/production.md"), "utf8").split(/```nginx|\n```\n\nnginx/);
  const site = documented
    .replace(/10\.0\.0\.(\d):8080/g, (_, number) => `127.0.0.1:${replicas[number - 1].port} ${options}`)
    .replace("listen 80;", `listen 127.0.0.1:${port};`);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const log = "log_format served '$request_method $upstream_addr'; access_log served.log served;";
  const main = "daemon off; master_process off; pid nginx.pid; events { worker_connections 4096; }";
  writeFileSync(join(folder, "nginx.conf"), `${main} http { ${folders.join(" ")} ${log} ${site}\n}`);
  const nginx = spawn("nginx", ["-p", folder, "-e", "error.log", "-c", "nginx.conf"], { stdio: "inherit" });
  const served = (): number[] =>
    [...readFileSync(join(folder, "served.log"), "utf8").matchAll(/^POST .*:(\d+)$/gm)].map((line) => Number(line[1]));
  return { ...(await listening(t, nginx, port)), served };
}
