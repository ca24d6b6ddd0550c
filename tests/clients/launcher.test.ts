// The launcher of `mcp-runtime package`. A shell with a server's stamp stands in for the server, so
// that each test can say what it does.

import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { binary, run, temporaryFolder } from "./support/processes.ts";

test("the npm launcher", async (t) => {
  const folder = temporaryFolder(t);
  const manifest = (await run([binary("echo-fixture"), "manifest"])).stdout;
  const { identifier, version } = JSON.parse(manifest).packages[0];
  const stamps = `\x01mcp-runtime can describe this server\x01\x01mcp-runtime/1\x01${identifier}\x01${version}\x01\x01shell\x01`;
  writeFileSync(join(folder, "shell"), Buffer.concat([readFileSync("/bin/sh"), Buffer.from(stamps)]));
  writeFileSync(join(folder, "manifest.json"), manifest);
  writeFileSync(join(folder, "Cargo.toml"), `[package]\nname = "${identifier}"\nversion = "${version}"\n[lib]\npath = "lib.rs"\n[workspace]\n`);
  const command = `cd "$1" && "$0" package shell --manifest manifest.json --package shell --out dist`;
  await run(["sh", "-c", command, binary("command-fixture"), folder]);

  const installed = readdirSync(join(folder, "dist/npm")).map((file) => [file, join(folder, "node_modules", file.replace(`-${version}.tgz`, ""))]);
  for (const [file, place] of installed) {
    mkdirSync(place, { recursive: true });
    await run(["tar", "-xzf", join(folder, "dist/npm", file), "--strip-components=1", "-C", place]);
  }
  const launch = (script: string, ...words: string[]): ChildProcessWithoutNullStreams =>
    spawn(join(folder, "node_modules/shell/launcher.cjs"), ["-c", script, ...words], { detached: true });

  await t.test("passes on arguments, the end of stdin and the exit code", async () => {
    const launcher = launch('printf "%s|" "$0"; cat; exit 7', "two words");
    launcher.stdin.end("input");
    assert.deepEqual(await Promise.all([text(launcher.stdout), once(launcher, "exit")]), ["two words|input", [7, null]]);
  });

  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    await t.test(`passes on ${signal}, and waits for the server`, async () => {
      const launcher = launch(`trap 'exit 9' ${signal.slice(3)}; echo ready; while :; do sleep 0.05; done`);
      await once(launcher.stdout, "data");
      launcher.kill(signal);
      assert.deepEqual(await once(launcher, "exit"), [9, null]);
    });
  }

  await t.test("ends by the signal that ended the server", async () => {
    assert.deepEqual(await once(launch("kill -TERM $$"), "exit"), [null, "SIGTERM"]);
  });

  await t.test("leaves no orphan when its whole group is killed", { timeout: 60_000 }, async () => {
    const launcher = launch("sleep 90 & echo ready; wait");
    await once(launcher.stdout, "data");
    process.kill(-(launcher.pid ?? assert.fail()), "SIGKILL");
    // This stream closes only when the server and its child have ended.
    await once(launcher.stdout, "close");
  });

  await t.test("stops the server when npx is told to stop", { timeout: 60_000 }, async () => {
    mkdirSync(join(folder, "node_modules/.bin"));
    symlinkSync("../shell/launcher.cjs", join(folder, "node_modules/.bin/shell"));
    const script = "trap 'echo stopped; exit' TERM; echo ready; sleep 90 & wait";
    const npx = spawn("npx", ["--offline", "--no", "--", "shell", "-c", script], { cwd: folder });
    await once(npx.stdout, "data");
    npx.kill("SIGTERM");
    assert.equal(await text(npx.stdout), "stopped\n");
  });

  await t.test("names a package that is missing", async () => {
    for (const [, place] of installed) if (!place.endsWith("/shell")) rmSync(place, { recursive: true });
    assert.match(await text(launch("true").stderr), /The package shell-linux-\S+ is missing/);
  });
});
