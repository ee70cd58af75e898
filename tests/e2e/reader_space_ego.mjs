// A scripted `ego-browser`. It evaluates the reader's script against spaces kept in `state.json`,
// and one page of one paragraph and one image. Each run takes the first entry of `tricks`.

import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";

const [folder, command, flag, script] = process.argv.slice(2);
if (command !== "nodejs" || flag !== "-e" || /[^\n -~]/.test(script)) process.exit(2);
fs.readFileSync(0);

const file = path.join(folder, "state.json");
const state = JSON.parse(fs.readFileSync(file, "utf8"));
const trick = state.tricks.shift() ?? {};
const save = () => {
  fs.writeFileSync(`${file}.new`, JSON.stringify(state));
  fs.renameSync(`${file}.new`, file);
};
save();

const log = (entry) => fs.appendFileSync(path.join(folder, "log"), `${entry}\n`);
const fail = (message, error_code) => {
  throw Object.assign(new Error(message), { error_code });
};
let isStopped = false;

/** Fails or hangs where the trick says so. */
async function reach(step) {
  if (trick.at !== step) return;
  if (trick.hang) {
    // The grandchild holds the pipes, and heeds no polite signal.
    const { pid } = spawn("sh", ["-c", "trap '' TERM; exec sleep 600"], { stdio: "inherit" });
    fs.appendFileSync(path.join(folder, "pids"), `${process.pid}\n${pid}\n`);
    if (trick.hang === "exit") return;
    if (trick.hang === "flood")
      for (;;) await new Promise((go) => process.stderr.write("x".repeat(1 << 16), go));
    if (trick.hang === "block") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    if (!trick.message) await new Promise(() => {});
  }
  isStopped = /USER_IN_CONTROL|INACTIVE/.test(trick.code);
  fail(trick.message, trick.code);
}

const rects = { getClientRects: () => [{}] };
const innerText = trick.text ? JSON.parse(trick.text) : "Hello";
const body = { closest: () => null, querySelectorAll: () => [], innerText };
const image = {
  alt: "A chart",
  complete: true,
  naturalWidth: 3,
  naturalHeight: 2,
  scrollIntoView() {},
  getBoundingClientRect: () => ({ x: 0, y: 0, width: 3, height: 2 }),
};
const document = {
  title: "Title",
  body,
  images: [image],
  querySelectorAll: () => [],
  createRange: () => ({ ...rects, selectNodeContents() {} }),
  createTreeWalker: () => ({ nextNode: () => ({ parentElement: body, nodeValue: "Hello" }) }),
};
const location = {};
const window = vm.createContext({
  location,
  scrollX: 0,
  scrollY: 0,
  NodeFilter: {},
  getComputedStyle: () => ({ visibility: "visible" }),
  get document() {
    if (trick.redirect) log("dom");
    return document;
  },
});
const inPage = (run, value) => vm.runInContext(`(${run})(${JSON.stringify(value)})`, window);

const tab = (space, label) => ({
  async goto(url) {
    if (!space.pages.includes(label)) fail(`page label not found: ${label}`);
    log(`goto ${space.id}`);
    await reach("goto");
    location.href = trick.redirect ?? url;
  },
  async waitForFunction(test, value) {
    await reach("wait");
    return inPage(test, value) || fail("page.waitForFunction timed out after 10000ms");
  },
  async evaluate(run, value) {
    await reach("evaluate");
    return inPage(run, value);
  },
  async screenshot(options) {
    log(`mode ${(fs.statSync(path.dirname(options.path)).mode & 0o777).toString(8)}`);
    fs.copyFileSync(path.join(folder, "shot.png"), options.path);
    return options.path;
  },
});

globalThis.listTaskSpaces = async () => {
  await reach("list");
  return state.spaces;
};
globalThis.taskSpace = async (key) => {
  await reach("open");
  let space = state.spaces.find(({ id, name }) => key === id || key === name);
  if (!space && typeof key === "number") fail(`task space not found: ${key}`);
  if (!space) {
    space = { id: ++state.last, name: key, createdBy: "agent", ownership: "agent", pages: ["p1"] };
    if (!trick.vanish) state.spaces.push(space);
    save();
    log(`create ${space.id}`);
    await reach("receipt");
  }
  return {
    spaceId: space.id,
    page: (label) => tab(space, label),
    async finish({ keep }) {
      state.spaces = state.spaces.filter((other) => other !== space);
      save();
      log(`finish ${space.id}${keep.length ? " keeping" : ""}`);
    },
  };
};

let lines = [];
let code = 0;
console.log = (line) => lines.push(line);
try {
  if (trick.instead) fail(trick.instead);
  await import(`data:text/javascript,${encodeURIComponent(script)}`);
} catch (error) {
  if (isStopped) lines = [];
  if (error.outcome === "timeout") log("gave up");
  lines.push(`Error: ${error.message}`);
  code = 1;
}
if (trick.mute) lines = lines.filter((line) => !line.startsWith("LOOPX"));
if (trick.double) lines.push(...lines);
if (trick.edit) lines = lines.map((line) => line.replace(...trick.edit));
if (trick.forge) lines = lines.map((line) => line.replace(/\{.*/, JSON.stringify(trick.forge)));
if (code && trick.exitZero) lines.push(`ego's nodejs process exited with code ${code}`);
const output = Buffer.from(`[ego-browser:pages] p1 SECRET\n${lines.join("\n")}\n`);
const bytes = Buffer.concat([output, Buffer.from(trick.bytes ?? [])]);
process[trick.stderr ? "stderr" : "stdout"].write(bytes, () =>
  process.exit(trick.exitZero ? 0 : code),
);
