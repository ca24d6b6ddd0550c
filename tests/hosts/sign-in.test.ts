// Hosts sign in through the built-in sign-in, in front of oidc-provider, and then call a tool.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { type Env, binary } from "../clients/support/processes.ts";
import { deploy } from "../clients/support/sign-in.ts";
import { CLAUDE, type Host, claudeCode, codex, converse, geminiCli, geminiSettings } from "./support/hosts.ts";
import { Machine, type Running } from "./support/machine.ts";
import { scriptedModel } from "./support/model.ts";

const SERVER = "transport-fixture";

/** The server would fetch these hosts' own documents, so without a network it is given stand-ins. */
const PINNED = [
  { client_id: "https://claude.ai/oauth/claude-code-client-metadata", redirect_uris: ["http://localhost/callback"] },
  { client_id: "https://chatgpt.com/oauth/codex/client.json", redirect_uris: ["http://127.0.0.1/callback"] },
];

/** Agrees to each page as Ada, and gives the address at which the host expects its answer. */
async function browse(start: string): Promise<string> {
  const cookies = new Map<string, string>();
  const callback = new URL(start).searchParams.get("redirect_uri") ?? assert.fail(start);
  let url = new URL(start);
  let form: URLSearchParams | undefined;
  while (!url.href.startsWith(callback)) {
    const headers = { cookie: [...cookies.values()].join("; "), ...(form && { origin: url.origin }) };
    const page = await fetch(url, { method: form ? "POST" : "GET", body: form, headers, redirect: "manual" });
    for (const [pair] of page.headers.getSetCookie().map((cookie) => cookie.split(";"))) cookies.set(pair.split("=")[0], pair);
    const html = await page.text();
    const hidden = [...html.matchAll(/type="hidden" name="(\w+)" value="(.*?)"/g)].map(([, name, value]) => [name, value]);
    const answers = [["decision", "allow"], ["login", "ada@example.com"], ["password", "any"]];
    form = page.ok ? new URLSearchParams([...hidden, ...answers]) : undefined;
    url = new URL(page.headers.get("location") ?? html.match(/action="(.*?)"/)?.[1] ?? assert.fail(`${url}\n${html}`), url);
  }
  return url.href;
}

async function waitFor(running: Running, pattern: RegExp): Promise<string> {
  for (;;) {
    const found = running.output().match(pattern);
    if (found) return found[0];
    const ended = running.ended.then(() => assert.fail(`no ${pattern} in ${running.output()}`));
    await Promise.race([once(running.child.stdout, "data"), ended]);
  }
}

const AUTHORIZE = /http:\S+?\/oauth\/authorize\?[\w%&=+.~*:/-]+(?=[^\w%&=+.~*:/-])/;

/** The terminal is so wide that no address is wrapped. */
function atTerminal(machine: Machine, words: string[], env: Env = {}): Running {
  const command = `stty cols 2000 rows 60; ${words.map((word) => `'${word}'`).join(" ")}`;
  return machine.start(["script", "--quiet", "--return", "--command", command, "/dev/null"], env);
}

/** The user pastes the address at which the browser ends. */
async function logIn(machine: Machine, program: string[]): Promise<void> {
  const login = atTerminal(machine, [...program, "mcp", "login", "--no-browser", SERVER]);
  login.child.stdin.write(`${await browse(await waitFor(login, AUTHORIZE))}\r`);
  await login.ended;
}

async function logInWithGemini(machine: Machine): Promise<void> {
  const model = await scriptedModel(machine.t, geminiCli.api);
  const words = ["gemini", "--screen-reader", "--prompt-interactive", `/mcp auth ${SERVER}`];
  const login = atTerminal(machine, words, geminiSettings(machine, model.url));
  await waitFor(login, /Enter to select/);
  // Its dialog may be drawn before it listens for keys.
  const agreeing = setInterval(() => login.child.stdin.write("\r"), 500);
  const start = await waitFor(login, AUTHORIZE).finally(() => clearInterval(agreeing));
  await fetch(await browse(start));
  await waitFor(login, /Successfully authenticated and reloaded/);
  login.child.kill();
}

const WAYS: [Host, (machine: Machine) => Promise<void>][] = [
  [claudeCode, (machine) => logIn(machine, CLAUDE)],
  [codex, (machine) => logIn(machine, ["codex"])],
  [geminiCli, logInWithGemini],
];

for (const [host, signIn] of WAYS) {
  test(`${host.title} signs in, calls a tool, and refreshes its token`, { timeout: 180_000 }, async (t) => {
    const machine = new Machine(t);
    machine.write("clients.json", JSON.stringify(PINNED));
    const deployment = await deploy(t, { MCP_SIGN_IN_PINNED_CLIENTS: join(machine.home, "clients.json") });
    const published = { MCP_PUBLIC_URL: deployment.url, MCP_SIGN_IN: "github" };
    machine.write(host.file, await machine.run([binary(SERVER), "host-config", host.name], published));
    // This is the user's approval of the project's server, which only Claude Code asks for.
    machine.write(".claude/settings.json", JSON.stringify({ enabledMcpjsonServers: [SERVER] }));

    await signIn(machine);
    await converse(machine, host, SERVER, async (tools) => {
      assert.match((await tools.call("whoami")).text, /ada@example\.com/);
      assert.equal(deployment.refreshes, 0);
      if (host === geminiCli) return;
      deployment.spoilsNextToken = true;
      assert.match((await tools.call("whoami")).text, /ada@example\.com/);
    });
    // Gemini CLI refreshes by its own clock, and not when a token is refused.
    if (host === geminiCli) {
      const file = ".gemini/mcp-oauth-tokens.json";
      machine.write(file, readFileSync(join(machine.home, file), "utf8").replace(/"expiresAt": *\d+/, '"expiresAt": 1'));
      await converse(machine, host, SERVER, async (tools) => assert.match((await tools.call("whoami")).text, /ada@example\.com/));
    }
    assert.equal(deployment.refreshes, 1);
  });
}
