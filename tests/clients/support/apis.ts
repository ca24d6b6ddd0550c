// Starts real API servers, imports the descriptions that they emit, and walks their lists.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import type { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { newClient } from "./clients.ts";
import { type Env, binary, freePort, inRepository, run, temporaryFolder } from "./processes.ts";

export const SECRET = "0123456789abcdef0123456789abcdef01234567";

export interface Api {
  origin: string;
  /** The file that holds the description which it emitted. */
  description: string;
}

export interface Walk {
  items: unknown[];
  /** Why its last result is truncated, if it is. */
  doubt?: string;
}

export function inApis(path: string): string {
  return inRepository(`tests/clients/apis/${path}`);
}

/** Runs `command` until the test ends, and saves the description that it serves at `url`. */
async function start(t: TestContext, command: string[], url: URL): Promise<Api> {
  const child = spawn(command[0], command.slice(1), { stdio: ["ignore", "ignore", "inherit"] });
  const exit = once(child, "exit");
  t.after(async () => {
    child.kill("SIGKILL");
    await exit;
  });
  for (;;) {
    const reply = await fetch(url).catch(() => undefined);
    if (reply) {
      assert.equal(reply.status, 200, url.href);
      const description = join(temporaryFolder(t), "description");
      writeFileSync(description, await reply.text());
      return { origin: url.origin, description };
    }
    assert.equal(child.exitCode ?? child.signalCode, null, `${command.join(" ")} ended before it listened`);
    await sleep(100);
  }
}

export async function startPython(t: TestContext, script: string, descriptionPath: string): Promise<Api> {
  const port = await freePort();
  const command = [inApis(".venv/bin/python"), inApis(script), `${port}`, temporaryFolder(t), SECRET];
  return start(t, command, new URL(descriptionPath, `http://127.0.0.1:${port}`));
}

/** A Gitea that shows nothing to an anonymous caller but its description, with the administrator `reader`. */
export async function startGitea(t: TestContext): Promise<Api & { token: string }> {
  const port = await freePort();
  const folder = temporaryFolder(t);
  const settings = `
    I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
    [server]
    HTTP_ADDR = 127.0.0.1
    HTTP_PORT = ${port}
    ROOT_URL = http://127.0.0.1:${port}/
    DISABLE_SSH = true
    OFFLINE_MODE = true
    [database]
    DB_TYPE = sqlite3
    PATH = ${folder}/gitea.db
    SQLITE_JOURNAL_MODE = WAL
    [security]
    INSTALL_LOCK = true
    PASSWORD_HASH_ALGO = pbkdf2_v1
    [service]
    DEFAULT_USER_VISIBILITY = private
    DEFAULT_ORG_VISIBILITY = private
    [cron.update_checker]
    ENABLED = false
    [log]
    LEVEL = Error`;
  const config = join(folder, "app.ini");
  writeFileSync(config, settings.replace(/^ +/gm, ""));
  const gitea = [inApis(".gitea/bin/gitea"), "--work-path", folder, "--config", config];
  await run([...gitea, "migrate"]);
  const user = ["--username", "reader"];
  await run([...gitea, "admin", "user", "create", ...user, "--admin", "--password", SECRET, "--email", "reader@example.com"]);
  const { stdout } = await run([...gitea, "admin", "user", "generate-access-token", ...user, "--scopes", "all", "--raw"]);
  const api = await start(t, [...gitea, "web"], new URL(`http://127.0.0.1:${port}/swagger.v1.json`));
  // Run as root, Gitea prints a warning before the token.
  return { ...api, token: stdout.trim().replace(/^.*\n/s, "") };
}

/** Runs `mcp-runtime openapi` on the API's own description. */
export async function serveApi(t: TestContext, api: Api, env: Env): Promise<Client> {
  const client = newClient("2.6 modern");
  t.after(() => client.close());
  const args = ["openapi", api.description, "--base-url", api.origin];
  await client.connect(new StdioClientTransport({ command: binary("command-fixture"), args, env: { LOG_LEVEL: "off", ...env } }));
  return client;
}

/** The calls take their limits from `limits` in turn. */
export async function walk(client: Client, name: string, args: object, limits: number[]): Promise<Walk> {
  const items: unknown[] = [];
  let cursor: string | undefined;
  for (let call = 0; call < 1000; call++) {
    const limit = limits[call % limits.length];
    const result = await client.callTool({ name, arguments: { ...args, limit, cursor } });
    const page = result.structuredContent as { items?: unknown[]; nextCursor?: string; truncatedBecause?: string } | undefined;
    assert.ok(page?.items && page.items.length <= limit, `${name}: ${JSON.stringify(result.content).slice(0, 500)}`);
    items.push(...page.items);
    cursor = page.nextCursor;
    if (!cursor) return page.truncatedBecause ? { items, doubt: page.truncatedBecause } : { items };
  }
  assert.fail(`the walk of ${name} has no end`);
}
