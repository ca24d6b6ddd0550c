// A user's machine: a scratch home, no other environment, and no network but loopback.

import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import type { TestContext } from "node:test";
import { type Env, temporaryFolder } from "../../clients/support/processes.ts";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "run these tests with tests/hosts/run, which takes the network away");

export interface Running {
  child: ChildProcessWithoutNullStreams;
  /** All that it has written so far, to either stream. */
  output(): string;
  /** Gives its stdout, and rejects unless it exits with 0. */
  ended: Promise<string>;
}

export class Machine {
  readonly t: TestContext;
  readonly home: string;
  readonly project: string;
  readonly env: Env;

  constructor(t: TestContext, env: Env = {}) {
    this.t = t;
    this.home = temporaryFolder(t);
    this.project = join(this.home, "project");
    this.env = { PATH: process.env.PATH ?? "", HOME: this.home, ...env };
    mkdirSync(this.project);
  }

  /** `path` is relative to the home folder. */
  write(path: string, text: string): void {
    mkdirSync(dirname(join(this.home, path)), { recursive: true });
    writeFileSync(join(this.home, path), text);
  }

  start(words: string[], env: Env = {}): Running {
    const child = spawn(words[0], words.slice(1), { cwd: this.project, env: { ...this.env, ...env }, detached: true });
    let stdout = "";
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text) => ((stdout += text), (output += text)));
    child.stderr.setEncoding("utf8").on("data", (text) => (output += text));
    const ended = once(child, "close").then(([code]) => {
      assert.equal(code, 0, `${words.join(" ")}\n${output}`);
      return stdout;
    });
    // A failed test has its own error, and the host that it leaves behind must not hide that.
    ended.catch(() => {});
    this.t.signal.addEventListener("abort", () => child.pid && child.exitCode === null && child.signalCode === null && process.kill(-child.pid, "SIGKILL"));
    return { child, output: () => output, ended };
  }

  run(words: string[], env: Env = {}): Promise<string> {
    const running = this.start(words, env);
    running.child.stdin.end();
    return running.ended;
  }
}
