#!/usr/bin/env node
// Starts this machine's binary with the launcher's own streams, and ends as it ends.
"use strict";

const { spawn } = require("node:child_process");
const { existsSync, readFileSync } = require("node:fs");
const { constants } = require("node:os");

/** @typedef {{ package: string, file: string, os: string, cpu: string, libc: string | null }} Build */

/** @type {Build[]} */
const builds = JSON.parse(readFileSync(`${__dirname}/builds.json`, "utf8"));
const isWindows = process.platform === "win32";
const parent = process.ppid;

/** @type {(message: string) => never} */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/** @returns {string} */
function libc() {
  // Without this, the report looks up the name of every open socket.
  Object.assign(process.report, { excludeNetwork: true });
  const report = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (process.report.getReport());
  return report.header.glibcVersionRuntime ? "glibc" : "musl";
}

/** @returns {string} */
function program() {
  const fitting = builds.filter(
    (build) => build.os === process.platform && build.cpu === process.arch && (!build.libc || build.libc === libc()),
  );
  if (fitting.length === 0) {
    const machine = `${process.platform}-${process.arch}${process.platform === "linux" ? ` with ${libc()}` : ""}`;
    fail(`There is no build for ${machine}. There are only ${builds.map((build) => build.package).join(", ")}.`);
  }
  for (const build of fitting) {
    try {
      return require.resolve(`${build.package}/${build.file}`);
    } catch {
      // The next one may be installed.
    }
  }
  fail(`The package ${fitting[0].package} is missing. Install again, and do not leave out optional dependencies.`);
}

/** @type {NodeJS.Signals[]} */
const signals = isWindows ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"];
for (const signal of signals) {
  // A Windows console has already told the server, and `kill` would end it at once.
  process.on(signal, () => isWindows || server.kill(signal));
}

// SIGKILL cannot be passed on. So a shell leaves a watcher on a pipe, which closes however the launcher
// ends, and then becomes the server. The watcher ends the server's whole group. On Windows, Node puts its
// children in a job that ends with it.
const WATCHED = '(read -r line <&3; kill -s KILL -- -$$) >/dev/null 2>&1 & exec "$0" "$@" 3<&-';
const words = [program(), ...process.argv.slice(2)];

// Outside the launcher's process group, the server gets a signal to that group once and not twice.
const server =
  !isWindows && existsSync("/bin/sh")
    ? spawn("/bin/sh", ["-c", WATCHED, ...words], { stdio: [0, 1, 2, "pipe"], detached: true })
    : spawn(words[0], words.slice(1), { stdio: "inherit" });
server.on("error", (error) => fail(`The server did not start: ${error.message}`));

// npx starts the launcher through a shell, and some shells end on a signal without passing it on.
if (!isWindows && process.env.npm_command === "exec") {
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    server.kill("SIGTERM");
  }, 500);
}

server.on("exit", (code, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  // Node ignores some signals, and those get the code that a shell gives them.
  process.exit(signal ? 128 + constants.signals[signal] : code);
});
