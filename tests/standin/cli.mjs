// One run of `ego-browser nodejs [-e CODE]`: `node cli.mjs SOCKET LAUNCHER ARGUMENT...`.
// It loads no Playwright, since a test makes many runs.
//
// The `open` launcher prints to stdout. The `piped` one prints to stderr, and reports a failure
// in words, with exit 0.

import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { format } from "node:util";

const HARD_STOPS = ["EGO_TASK_SPACE_USER_IN_CONTROL", "EGO_TASK_SPACE_INACTIVE"];

const [socket, launcher, command, ...options] = process.argv.slice(2);
if (command !== "nodejs" || (options.length && (options.length !== 2 || options[0] !== "-e"))) {
  writeFileSync(2, "usage: ego-browser nodejs [-e CODE]\n");
  process.exit(2);
}
// Read stdin to its end, even where `-e` gives the code.
const input = readFileSync(0, "utf8");

const held = [];
let isStopped = false;
let thrown;

for (const level of ["log", "info", "warn", "error", "debug"]) {
  console[level] = (...values) => held.push(format(...values));
}

process.on("exit", (code) => {
  const guidance = thrown ? [] : ["The user has control. Stop, and wait to be handed it back."];
  const lines = isStopped
    ? guidance
    : ["[ego-browser:notice] This is a stand-in.", ...held, "[ego-browser:pages] p1"];
  const errors = thrown ? [thrown] : [];
  const print = (file, texts) => writeFileSync(file, texts.map((text) => `${text}\n`).join(""));
  if (launcher === "piped" && code) {
    errors.push(`ego's nodejs process exited with code ${code}`);
    process.exitCode = 0;
  }
  print(launcher === "piped" ? 2 : 1, lines);
  print(2, errors);
});

function fail(error) {
  thrown = `${error?.name ?? "Error"}: ${error?.message ?? error}`;
  process.exit(1);
}
process.on("uncaughtException", fail);

const waiting = [];
const browser = connect(socket);
const lost = new Promise((resolve) => {
  const error = { message: "Ego is not running", error_code: "EGO_BROWSER_UNAVAILABLE" };
  browser.on("close", () => resolve({ error }));
});
createInterface({ input: browser })
  .on("error", () => {})
  .on("line", (line) => {
    const reply = JSON.parse(line);
    waiting[reply.id](reply);
  });

async function ask(method, parameters) {
  const reply = new Promise((resolve) => {
    browser.write(`${JSON.stringify({ id: waiting.push(resolve) - 1, method, parameters })}\n`);
  });
  const { value, error } = await Promise.race([reply, lost]);
  if (!error) return value;
  isStopped ||= HARD_STOPS.includes(error.error_code);
  throw Object.assign(new Error(), error);
}

/** A function travels as its text, so it keeps no closure. */
function expression(code, argument) {
  return typeof code === "string" ? code : `(${code})(${JSON.stringify(argument)})`;
}

function page(tab) {
  return {
    goto: (url, options) => ask("goto", { ...options, ...tab, url }),
    evaluate: (code, argument) =>
      ask("evaluate", { ...tab, expression: expression(code, argument) }),
    waitForFunction: (code, argument, options) =>
      ask("waitForFunction", { ...options, ...tab, expression: expression(code, argument) }),
    async screenshot({ path, ...options }) {
      writeFileSync(path, await ask("screenshot", { ...options, ...tab }), "base64");
      return path;
    },
  };
}

globalThis.listTaskSpaces = () => ask("list");
globalThis.taskSpace = async (nameOrId) => {
  const snapshot = await ask("open", { nameOrId });
  const { spaceId } = snapshot;
  return {
    ...snapshot,
    page: (label) => page({ spaceId, label }),
    finish: ({ keep }) => ask("finish", { spaceId, keep }),
  };
};

const source = Buffer.from(options[1] ?? input).toString("base64");
await import(`data:text/javascript;base64,${source}`).catch(fail);
process.exit();
