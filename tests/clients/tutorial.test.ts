// Follows docs/guides/tutorial.md from an empty folder, and then starts the result as a host would.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { connect } from "./support/clients.ts";
import { binary, inRepository, temporaryFolder } from "./support/processes.ts";

const read = (path: string): string => readFileSync(path, "utf8");

test("the tutorial's steps make a tested server that a host can use", async (t) => {
  const start = temporaryFolder(t);
  // With the workspace's profile and target folder, it reuses what is already built.
  const workspace = read(inRepository("Cargo.toml"));
  mkdirSync(join(start, ".cargo"));
  writeFileSync(join(start, ".cargo/config.toml"), workspace.slice(workspace.indexOf("[profile")));
  const env = { ...process.env, CHECKOUT: inRepository("."), CARGO_TARGET_DIR: dirname(dirname(binary("any"))) };

  let [folder, printed] = [start, ""];
  for (const [, language, code] of read(inRepository("docs/guides/tutorial.md")).matchAll(/^```(\w+).*\n([^]*?)^```/gm)) {
    if (language === "sh") {
      printed = execFileSync("sh", ["-euc", `${code}pwd`], { cwd: folder, env, encoding: "utf8" }).trimEnd();
      folder = printed.slice(printed.lastIndexOf("\n") + 1);
    } else if (language === "rust") {
      const file = join(folder, code.slice("// ".length, code.indexOf("\n")));
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, code);
    } else {
      for (const line of code.trimEnd().split("\n")) assert.ok(printed.includes(line), `${line} is not in:\n${printed}`);
    }
  }

  const { command, args } = JSON.parse(read(join(folder, ".mcp.json"))).mcpServers["reading-list"];
  const client = await connect(t, "2.6 modern", { command, args, env: { BOOKS_FILE: join(folder, "books.txt") } });
  const items = [{ id: 1, title: "Emma" }, { id: 2, title: "Dracula" }];
  assert.deepEqual((await client.call("list_books", {})).structuredContent, { items });
});
