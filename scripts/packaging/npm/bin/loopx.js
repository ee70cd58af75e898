#!/usr/bin/env node
// Starts the binary, where the install script has not put it in this file's place.

const { spawn } = require("node:child_process");

const child = spawn(require("../binary.js"), process.argv.slice(2), {
  stdio: "inherit",
  argv0: "loopx",
});

// loopx undoes a change when it is interrupted, so it gets each signal, and is waited for.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => {
    // A console gives its Ctrl-C to both. On Windows, to pass it on would kill.
    if (process.platform !== "win32" && !(signal === "SIGINT" && process.stdin.isTTY))
      child.kill(signal);
  });
}

child.on("error", (error) => {
  console.error(`error: cannot start loopx: ${error.message}`);
  process.exitCode = 1;
});

child.on("exit", (code, signal) => {
  process.exitCode = code ?? 1;
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
});
