// The official conformance suite, with no expected failure.

import assert from "node:assert/strict";
import { test } from "node:test";

import { run, serveHttp, temporaryFolder } from "./support/processes.ts";

// The legacy scenarios include log messages and subscriptions, which need a session that the server keeps.
for (const [version, required, keepsSessions] of [["2026-07-28", 37, false], ["2025-11-25", 30, true]] as const) {
  test(`all ${required} required scenarios of ${version} pass`, async (t) => {
    const open = { MCP_API_KEY: "", MCP_AUTH_DISABLED: "true", MCP_HTTP_SESSIONS: `${keepsSessions}` };
    const { url } = await serveHttp(t, "conformance-fixture", open);
    const options = ["--url", url, "--requirements", version, "--output-dir", temporaryFolder(t)];
    const { stdout } = await run(["conformance", "server", ...options]);
    // The suite also runs scenarios that it does not require, which have tests of their own.
    const [summary, unscored] = stdout.slice(stdout.indexOf("SUMMARY")).split("Not scored");
    const lines = summary.split("\n").filter((line) => /^[✓✗] /.test(line));
    const scored = lines.filter((line) => !unscored.includes(` ${line.split(/[ :]/)[1]} (`));
    assert.equal(scored.filter((line) => /^✓ .*: [1-9]\d* passed, 0 failed$/.test(line)).length, required, summary);
  });
}
