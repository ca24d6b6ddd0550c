// A project from `mcp-runtime new` is packaged, and real installers run what comes out.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { binary, inRepository } from "../clients/support/processes.ts";
import { CLAUDE, claudeCode, converse } from "./support/hosts.ts";
import { Machine } from "./support/machine.ts";
import { npmRegistry } from "./support/registry.ts";

const COMMAND = binary("command-fixture");
/** `tests/hosts/run` makes it, and leaves its binary there. */
const PROJECT = process.env.FRESH_PROJECT ?? assert.fail("run this with tests/hosts/run");
const UVX = ["uvx", "--no-index", "--no-python-downloads", "--find-links"];

/** Packages a binary in its crate's folder, and publishes to the machine's npm by the commands that it prints. */
async function release(machine: Machine, crate: string, program: string): Promise<string> {
  const out = join(machine.home, "dist");
  const script = 'cd "$1" && "$0" package "$2" --out "$3" --repository https://github.com/acme/server';
  const commands = await machine.run(["sh", "-c", script, COMMAND, crate, program, out]);
  await npmRegistry(machine);
  await machine.run(["sh", "-e", "-c", commands.split("\n").filter((line) => /^(cd|npm) /.test(line)).join("\n")]);
  return out;
}

test("a new project's packages", async (t) => {
  const machine = new Machine(t);
  const out = await release(machine, PROJECT, "fresh-server");
  const search = async (...launch: string[]): Promise<void> => {
    assert.match(await machine.run([COMMAND, "call", "search", "query=err", "--", ...launch]), /elderberry/);
  };

  await t.test("answer through npx", () => search("npx", "--yes", "--ignore-scripts", "fresh-server"));

  await t.test("answer through uvx", () => search(...UVX, join(out, "pypi"), "fresh-server"));

  await t.test("pass mcpb's validator, and answer from the unpacked bundle", async () => {
    for (const bundle of [join(out, "mcpb", readdirSync(join(out, "mcpb"))[0]), join(out, "plugin/fresh-server.mcpb")]) {
      const folder = `${bundle}.unpacked`.replace(out, machine.project);
      await machine.run(["mcpb", "unpack", bundle, folder]);
      await machine.run(["mcpb", "validate", join(folder, "manifest.json")]);
      const { command, args } = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8")).server.mcp_config;
      await search(...[command, ...args].map((word) => word.replace("${__dirname}", folder)));
    }
  });

  await t.test("answer as a plugin in Claude Code", async () => {
    const plugin = join(out, "plugin");
    await machine.run([...CLAUDE, "plugin", "validate", plugin]);
    await machine.run([...CLAUDE, "plugin", "validate", join(plugin, ".claude-plugin/plugin.json")]);
    await machine.run([...CLAUDE, "plugin", "marketplace", "add", plugin]);
    await machine.run([...CLAUDE, "plugin", "install", "fresh-server@fresh-server"]);
    await converse(machine, claudeCode, "plugin_fresh-server_fresh-server", async (tools) => {
      assert.match((await tools.call("search", { query: "err" })).text, /elderberry/);
      assert.match((await tools.call("token_length")).text, /set SERVICE_TOKEN/);
    });
  });

  await t.test("take a plugin's settings from its form", async (t) => {
    const user = new Machine(t);
    const settings = ["SEARCH_WORDS=terrier,poodle", "SERVICE_TOKEN=seventeen-letters"].flatMap((setting) => ["--config", setting]);
    await user.run([...CLAUDE, "plugin", "marketplace", "add", join(out, "plugin")]);
    await user.run([...CLAUDE, "plugin", "install", "fresh-server@fresh-server", ...settings]);
    await converse(user, claudeCode, "plugin_fresh-server_fresh-server", async (tools) => {
      assert.match((await tools.call("search", { query: "err" })).text, /terrier/);
      assert.match((await tools.call("token_length")).text, /\b17\b/);
    });
  });
});

test("the release workflows pass actionlint", async (t) => {
  await new Machine(t).run(["actionlint", join(PROJECT, ".github/workflows/release.yml"), inRepository(".github/workflows/release.yml")]);
});

test("the packaged command serves a REST API's description", async (t) => {
  const machine = new Machine(t);
  const program = join(machine.project, "mcp-runtime");
  await machine.run(["strip", "-o", program, COMMAND]);
  const out = await release(machine, inRepository(""), program);
  const paths = { "/pets": { get: { operationId: "list_pets", responses: {} } } };
  machine.write("project/api.json", JSON.stringify({ openapi: "3.1.0", info: { title: "Pets", version: "1" }, servers: [{ url: "http://127.0.0.1" }], paths }));
  for (const launch of [["npx", "--yes", "--ignore-scripts"], [...UVX, join(out, "pypi")]]) {
    assert.match(await machine.run([COMMAND, "list", "--", ...launch, "mcp-runtime", "openapi", "api.json"]), /list_pets/);
  }
});
