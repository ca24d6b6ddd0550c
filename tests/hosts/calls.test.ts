// Each host is set up from what `host-config` prints, and the tests read what its model is shown.

import assert from "node:assert/strict";
import { test } from "node:test";

import { API_KEY, type Env, binary, freePort, serveHttp } from "../clients/support/processes.ts";
import { HOSTS, type Host, type Tools, claudeCode, converse } from "./support/hosts.ts";
import { Machine } from "./support/machine.ts";

/** How a PNG and a JPEG start in base64. Claude Code turns a large image into a JPEG. */
const IMAGE = /^(iVBORw0KGg|\/9j\/)/;

interface Listed {
  name: string;
  description: string;
  inputSchema: object;
  _meta?: { ui?: { visibility?: string[] } };
}

/** `settings` are those of the server. A server on stdio gets them from its host's environment. */
async function install(machine: Machine, host: Host, transport: string, server: string, settings: Env = {}): Promise<void> {
  let published: Env = {};
  if (transport === "stdio") {
    Object.assign(machine.env, settings);
  } else {
    const port = await freePort();
    published = { MCP_PUBLIC_URL: `http://127.0.0.1:${port}/mcp`, MCP_API_KEY: API_KEY };
    await serveHttp(machine.t, server, { ...published, ...settings }, port);
    machine.env[`${server.replaceAll("-", "_").toUpperCase()}_MCP_KEY`] = API_KEY;
  }
  machine.write(host.file, await machine.run([binary(server), "host-config", host.name], published));
}

async function checkList(machine: Machine, host: Host, server: string, tools: Tools): Promise<void> {
  const listed: Listed[] = JSON.parse(await machine.run([binary(server), "list", "--json"])).tools;
  for (const { name, description, inputSchema, _meta } of listed) {
    if (_meta?.ui?.visibility?.includes("model") === false) continue;
    // The conformance suite demands one such schema, and `check` reports it as an error.
    if (host === claudeCode && "allOf" in inputSchema) assert.equal(tools.describe(name), undefined);
    else assert.ok(tools.describe(name)?.includes(description), `${name} is missing, or its description is`);
  }
}

/** Reads two pages of numbered rows of 999 digits, which must be whole and follow each other. */
async function readTwoPages(tools: Tools, tool: string): Promise<void> {
  const first = await tools.call(tool);
  const cursor = first.text.match(/nextCursor\W+([\w-]{16,})/)?.[1];
  assert.ok(cursor, `the model got no cursor from ${tool}: ${first.text.slice(0, 200)} .. ${first.text.slice(-200)}`);
  const second = await tools.call(tool, { cursor });
  const rows = `${first.text}\n${second.text}`.match(/\d{100,}/g) ?? [];
  assert.ok(rows.length >= 20, `only ${rows.length} rows`);
  assert.ok(rows.every((row, number) => row === String(number).padStart(999, "0")), `rows are cut or missing: ${rows.map(Number)}`);
}

for (const host of HOSTS) {
  for (const transport of ["stdio", "HTTP"]) {
    test(`${host.title} shows its model pages, errors and images, over ${transport}`, async (t) => {
      const machine = new Machine(t);
      await install(machine, host, transport, "conformance-fixture");
      await converse(machine, host, "conformance-fixture", async (tools) => {
        await checkList(machine, host, "conformance-fixture", tools);

        const first = await tools.call("notes", { count: 9, limit: 2 });
        const second = await tools.call("notes", { count: 9, limit: 2, cursor: first.text.match(/"nextCursor":"(.*?)"/)?.[1] });
        assert.deepEqual([first, second].map(({ text }) => text.match(/Note \d/g)), [["Note 1", "Note 2"], ["Note 3", "Note 4"]]);

        const failed = await tools.call("test_error_handling");
        assert.match(failed.text, /intentionally returns an error/);
        // Codex's API has no such flag.
        assert.notEqual(failed.isError, false);
        assert.match((await tools.call("notes", { count: 9, cursor: "made-up" })).text, /Invalid cursor/);

        await readTwoPages(tools, "test_long_text");
        await readTwoPages(tools, "test_long_list");

        for (const tool of ["test_image_content", "test_large_image"]) {
          const { images } = await tools.call(tool);
          assert.deepEqual(images.map((image) => IMAGE.test(image)), [true], tool);
        }
      });
    });

    test(`${host.title} names itself and its protocol as the manual says, over ${transport}`, async (t) => {
      const machine = new Machine(t);
      await install(machine, host, transport, "transport-fixture");
      await converse(machine, host, "transport-fixture", async (tools) => {
        await checkList(machine, host, "transport-fixture", tools);
        const { text } = await tools.call("describe_request");
        assert.ok(text.includes(`"${host.client}"`) && text.includes(host.protocols[transport]), text);
      });
    });
  }

  test(`${host.title} takes every kind of schema`, async (t) => {
    const machine = new Machine(t);
    await install(machine, host, "stdio", "types-fixture");
    await converse(machine, host, "types", (tools) => checkList(machine, host, "types-fixture", tools));
  });

  test(`${host.title} passes on a secret from its environment, and leaves another key unset`, async (t) => {
    const machine = new Machine(t);
    await install(machine, host, "stdio", "echo-fixture", { ECHO_UPSTREAM_TOKEN: "a-token-from-the-environment" });
    await converse(machine, host, "echo-fixture", async (tools) => {
      await checkList(machine, host, "echo-fixture", tools);
      assert.match((await tools.call("upstream_status")).text, /"authenticated":true/);
      assert.match((await tools.call("note_list")).text, /"names":\[\]/);
    });
  });
}
