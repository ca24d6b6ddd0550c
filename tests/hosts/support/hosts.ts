// How each host is given a snippet of `host-config`, and pointed at the scripted model.

import assert from "node:assert/strict";
import { join } from "node:path";
import type { Env } from "../../clients/support/processes.ts";
import { anthropic, gemini, openai } from "./apis.ts";
import type { Machine } from "./machine.ts";
import { type Api, type Model, type Shown, scriptedModel } from "./model.ts";

/** One server's tools, as a model meets them. */
export interface Tools {
  /** The description that the model was given, if the host offers the tool. */
  describe(name: string): string | undefined;
  call(name: string, input?: object): Promise<Shown>;
}

export interface Host {
  title: string;
  /** As `host-config` knows it. */
  name: string;
  api: Api;
  /** Where `host-config` says that the snippet goes, from the home folder. */
  file: string;
  /** What it calls itself as a client, and the version of the protocol that it speaks on each transport. */
  client: string;
  protocols: Record<string, string>;
  /** Runs one conversation to its end. It may call the tools of `server` without asking. */
  prompt(machine: Machine, modelUrl: string, server: string): Promise<string>;
  tools(model: Model, server: string): Promise<Tools>;
}

/** For a host that gives its model a function for each tool. */
function functions(fullName: (server: string, tool: string) => string): Host["tools"] {
  return async (model, server) => {
    const offered = new Map((await model.tools()).map((tool) => [tool.namespace ? `${tool.namespace}.${tool.name}` : tool.name, tool]));
    return {
      describe: (name) => offered.get(fullName(server, name))?.description,
      call: (name, input = {}) => model.call(offered.get(fullName(server, name)) ?? assert.fail(`no ${name} in ${[...offered.keys()]}`), input),
    };
  };
}

/** This wrapper finds the binary without the package's install script. */
export const CLAUDE = ["node", join(import.meta.dirname, "../node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs")];

export const claudeCode: Host = {
  title: "Claude Code",
  name: "claude-code",
  api: anthropic,
  file: "project/.mcp.json",
  client: "claude-code",
  protocols: { stdio: "2026-07-28", HTTP: "2026-07-28" },
  prompt: (machine, modelUrl, server) =>
    machine.run([...CLAUDE, "-p", "Go.", "--permission-mode", "default", "--allowedTools", `mcp__${server}`], {
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: "made-up",
      ENABLE_TOOL_SEARCH: "false",
    }),
  tools: functions((server, tool) => `mcp__${server}__${tool}`),
};

function codexWith(...choices: string[]): Omit<Host, "title" | "tools"> {
  return {
    name: "codex",
    api: openai,
    file: ".codex/config.toml",
    client: "codex-mcp-client",
    protocols: { stdio: "2026-07-28", HTTP: "2025-06-18" },
    prompt(machine, modelUrl) {
      const provider = `{ name = "scripted", base_url = "${modelUrl}/v1", wire_api = "responses" }`;
      const settings = [...choices, 'model_provider="scripted"', `model_providers.scripted=${provider}`];
      return machine.run(["codex", "exec", "--skip-git-repo-check", ...settings.flatMap((setting) => ["-c", setting]), "Go."]);
    },
  };
}

const codexPrefix = (server: string): string => `mcp__${server.replaceAll("-", "_")}`;

/** Its default model calls tools from JavaScript, and sees what that prints. */
export const codex: Host = {
  ...codexWith(),
  title: "Codex",
  async tools(model, server) {
    const exec = (await model.tools()).find((tool) => tool.name === "exec") ?? assert.fail("no exec");
    const listing = await model.call(exec, "text(ALL_TOOLS.map(({ name, description }) => [name, description.slice(0, 400)]))");
    const offered = new Map<string, string>(JSON.parse(listing.text.slice(listing.text.indexOf("[["))));
    return {
      describe: (name) => offered.get(`${codexPrefix(server)}__${name}`),
      call: (name, input = {}) =>
        model.call(
          exec,
          `// @exec: {"yield_time_ms": 120000}
          const { content } = await tools.${codexPrefix(server)}__${name}(${JSON.stringify(input)});
          for (const block of content) block.type === "image" ? image(block) : text(block.text);`,
        ),
    };
  },
};

export const codexWithAnotherModel: Host = {
  ...codexWith('model="unknown-to-codex"'),
  title: "Codex with a model that it does not know",
  tools: functions((server, tool) => `${codexPrefix(server)}.${tool}`),
};

/** Writes the project's settings, and gives the variables. */
export function geminiSettings(machine: Machine, modelUrl: string): Env {
  machine.write("project/.gemini/settings.json", JSON.stringify({ security: { auth: { selectedType: "gemini-api-key" } } }));
  return { GOOGLE_GEMINI_BASE_URL: modelUrl, GEMINI_API_KEY: "made-up", GEMINI_CLI_TRUST_WORKSPACE: "true" };
}

export const geminiCli: Host = {
  title: "Gemini CLI",
  name: "gemini-cli",
  api: gemini,
  file: ".gemini/settings.json",
  client: "gemini-cli-mcp-client",
  protocols: { stdio: "2025-11-25", HTTP: "2025-11-25" },
  prompt: (machine, modelUrl) =>
    machine.run(["gemini", "--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt", "Go."], geminiSettings(machine, modelUrl)),
  // It cuts the middle out of a name of more than 63 characters.
  tools: functions((server, tool) => `mcp_${server}_${tool}`.replace(/^(.{30}).{4,}(.{30})$/, "$1...$2")),
};

export const HOSTS = [claudeCode, codex, codexWithAnotherModel, geminiCli];

/** Starts a host that is set up for `server`, and has `script` play its model. */
export async function converse(machine: Machine, host: Host, server: string, script: (tools: Tools) => Promise<void>): Promise<void> {
  const model = await scriptedModel(machine.t, host.api);
  const ended = host.prompt(machine, model.url, server);
  await Promise.race([host.tools(model, server).then(script), ended.then((said) => assert.fail(`${host.title} ended early: ${said}`))]);
  model.finish();
  await ended;
}
