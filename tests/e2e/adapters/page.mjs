// Run by page.rs in an empty home: `node page.mjs PLAYWRIGHT CHROMIUM [SCREENSHOT_FOLDER]`.
// The page's address comes on stdin, which is closed once the server has been stopped.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { launchChromium } from "../../standin/chromium.mjs";

const [playwright, executablePath, screenshots] = process.argv.slice(2);
const input = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const address = (await input.next()).value;
const { origin } = new URL(address);

const MARKUP = `<img src=x onerror="document.title='ran'"><b>bold</b> &amp;`;

/** Gives a function that runs `loopx WORDS TEXT...` on a new goal. Only `words` is split. */
function newGoal(id, objective, agents) {
  mkdirSync(id);
  const loopx = (words, ...texts) => {
    const all = ["--json", ...words.split(" "), ...texts];
    return JSON.parse(execFileSync("loopx", all, { cwd: id }));
  };
  loopx(`bootstrap --goal-id ${id} --objective`, objective);
  for (const agent of agents) loopx(`register-agent --execute --agent-id ${agent}`);
  return loopx;
}

function parserGoal() {
  const loopx = newGoal("parser", "Ship the streaming parser", ["alice", "bob", "carol"]);
  const add = (flags, text) => loopx(`todo add --role ${flags} --text`, text).todo_id;
  loopx("configure-goal --quota-compute 0.5 --quota-slot-minutes 30 --execute");
  const lexer = add("agent --claimed-by alice", "Write the lexer");
  loopx(
    `todo complete --todo-id ${lexer} --claimed-by alice --evidence Tested --next-claimed-by alice`,
    ...["--next-agent-todo", "Build the syntax tree, with error recovery"],
  );
  loopx(`refresh-state --agent-id alice --todo-id ${lexer} --delivery-outcome outcome_progress`);
  loopx("quota spend-slot --agent-id alice --slots 5 --execute");
  const release = add("agent --claimed-by bob", "Release 1.0");
  const gate = `user --task-class user_gate --blocks-agent bob --unblocks-todo-id ${release}`;
  add(gate, "Is the public API ready to freeze?");
  const guide = add(`agent --unblocks-todo-id ${release}`, "Document the grammar");
  add(`user --task-class user_action --unblocks-todo-id ${guide}`, "Create the docs site");
  add("agent --task-class continuous_monitor --cadence 30m --watch-only", "Watch CI");
  return loopx;
}

const browser = await launchChromium(playwright, executablePath, ["127.0.0.1"]);
const WIDE = { width: 960, height: 1000 };
const NARROW = { width: 375, height: 800 };
const context = await browser.newContext({
  viewport: WIDE,
  locale: "en-US",
  permissions: ["clipboard-read", "clipboard-write"],
});
context.setDefaultTimeout(60_000);
const page = await context.newPage();
const requests = [];
const errors = [];
context.on("request", (request) => requests.push(request));
page.on("pageerror", (error) => errors.push(error.message));
page.on("console", (message) => errors.push(message.text()));

const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const texts = async (selector) => {
  const all = await page.locator(selector).allInnerTexts();
  return all.map((text) => text.replace(/\s+/g, " ").trim());
};
/** Makes the page refresh now, as it does when the user returns to its tab. */
const comeBack = () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));

async function photograph(name) {
  if (!screenshots) return;
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    for (const size of [NARROW, WIDE]) {
      await page.setViewportSize(size);
      const path = `${screenshots}/${name}-${colorScheme}-${size.width}.png`;
      await page.screenshot({ path, fullPage: true });
    }
  }
}

async function fitsAPhone() {
  await page.setViewportSize(NARROW);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), NARROW.width);
  await page.setViewportSize(WIDE);
}

async function opensWithoutGoals() {
  await page.goto(origin);
  await sees("#notice", "This address has no token");
  await page.goto(address);
  await sees("#notice", "There are no goals yet");
  assert.equal(page.url(), `${origin}/`);
  await page.reload();
  await sees("#notice", "There are no goals yet");
  assert.equal(await page.isVisible("main"), false);
}

async function showsEverySection(loopx) {
  await page.goto(origin);
  await sees("h1", "Ship the streaming parser");
  assert.deepEqual(await texts("#goals option"), ["parser (2 waiting)", "odd"]);
  assert.deepEqual(await texts(".facts > *"), [
    "Ready",
    "parser",
    "6 open todos, 1 done",
    "△ 5 writes since the last refresh",
  ]);
  assert.deepEqual(await texts(".question"), [
    "Is the public API ready to freeze? P0",
    "Create the docs site P1",
  ]);
  const [goal] = loopx("status").attention_queue.items;
  const commands = goal.waiting_for_user.items.map((wait) => wait.command);
  assert.deepEqual(await texts("#waits code"), commands);
  assert.deepEqual(await texts("#agents li"), [
    "alice Build the syntax tree, with error recovery P1 Ready",
    "bob Release 1.0 P1 Held for a decision",
    "carol Up next: Watch CI P1 Ready",
  ]);
  assert.match(await page.innerText("#quota"), /^19 of 24 slots left/);
  assert.deepEqual(await texts("#runs time + span"), [
    "Quota slot spent · 5 slots",
    "State refreshed · Outcome progress",
  ]);
  assert.equal(await page.locator(".node").count(), 7);
  assert.equal(await page.locator(".drawings .edge.unblocks").count(), 3);
  assert.equal(await page.locator(".drawings .edge.successor").count(), 1);
  assert.deepEqual(await texts(".node.done .label"), ["✓ Done · P1 · alice"]);
  const top = async (hasText) => (await page.locator(".node .text", { hasText }).boundingBox()).y;
  assert.ok((await top("docs site")) < (await top("grammar")));
  assert.ok((await top("grammar")) < (await top("Release")));
  await fitsAPhone();
  await photograph("goal");

  await page.getByRole("button", { name: "Copy" }).first().click();
  await sees("button", "Copied");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), commands[0]);
}

async function followsTheColourScheme() {
  const isLight = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    const { color, backgroundColor } = await page.evaluate(() => {
      const { color, backgroundColor } = getComputedStyle(document.body);
      return { color, backgroundColor };
    });
    return [backgroundColor, color].map((rgb) => Number(/\d+/.exec(rgb)[0]) > 128);
  };
  assert.deepEqual(await isLight("dark"), [false, true]);
  assert.deepEqual(await isLight("light"), [true, false]);
}

async function showsAWriteAndKeepsTheSelection(loopx) {
  await page.locator(".question bdi").first().selectText();
  loopx("refresh-state --agent-id carol");
  await sees("#runs", "carol");
  const selected = await page.evaluate(() => `${getSelection()}`);
  assert.equal(selected, "Is the public API ready to freeze?");
}

async function keepsMarkupAsText(loopx) {
  const question = `${MARKUP} ${"Long".repeat(100)} to its end?`;
  loopx("todo add --role agent --claimed-by dan --text", MARKUP);
  loopx("todo add --role user --task-class user_gate --global-gate --text", question);
  loopx("operator-gate --gate audit --decision defer --reason-summary", MARKUP);
  await page.selectOption("#goals", "odd");
  await sees("h1", MARKUP);
  assert.deepEqual(await texts(".question"), [
    `The gate \`audit\` is held: ${MARKUP}`,
    `${question} P0`,
  ]);
  for (const section of ["#agents", "#graph", "#runs"]) {
    assert.ok((await page.textContent(section)).includes(MARKUP), section);
  }
  assert.equal(await page.locator("img, b").count(), 0);
  await fitsAPhone();
}

async function saysWhatIsLeftOut(loopx) {
  for (let n = 0; n < 7; n++) {
    loopx("todo add --role user --task-class user_action --text", `Chore ${n}`);
    loopx(`register-agent --execute --agent-id extra${n}`);
  }
  for (let n = 0; n < 8; n++) loopx("refresh-state --agent-id dan");
  for (let n = 0; n < 6; n++) newGoal(`spare${n}`, "Wait", []);
  await comeBack();
  await sees("#goals", "spare5");
  assert.equal(await page.locator("#goals option").count(), 8);
  assert.match(await page.innerText("#waits"), /3 more items .* loopx todo list --goal-id odd$/);
  assert.match(await page.innerText("#agents"), /2 more agents .* loopx registry$/);
  assert.match(await page.innerText("#runs"), /Older runs are not shown. See loopx history/);
}

/** The lifecycle makes few such graphs, so this one is put into the server's answer. */
async function drawsATangle() {
  const statuses = ["open", "blocked", "deferred", "done"];
  const nodes = [..."abcdefgh"].map((todo_id, n) => {
    const text = `[P2] ${todo_id} ${["Short", "W".repeat(190), "構文解析".repeat(20)][n % 3]}`;
    return { todo_id, text, status: statuses[n % 4], task_class: "advancement_task" };
  });
  const edges = "ab bc ca ad de ed af fe ae gc hc".split(" ").map(([from, to], n) => {
    return { from, to, kind: n % 2 ? "successor" : "unblocks" };
  });
  await page.route(/include_task_graph/, async (route) => {
    const json = await (await route.fetch()).json();
    json.attention_queue.items[0].task_graph_projection = { nodes, edges, omitted_node_count: 3 };
    await route.fulfill({ json });
  });
  await comeBack();
  await sees("#graph", "3 more todos not shown");
  const shafts = await page.$$eval(".drawings .shaft", (paths) => {
    return paths.filter((path) => path.getTotalLength() > 0).map((path) => path.getAttribute("d"));
  });
  assert.equal(new Set(shafts).size, edges.length);
  const boxes = await page.$$eval(".node", (all) => all.map((n) => n.getBoundingClientRect()));
  assert.equal(boxes.length, nodes.length);
  for (const box of boxes) {
    const meets = (other) =>
      box.left < other.right && other.left < box.right && box.top === other.top;
    assert.equal(boxes.filter(meets).length, 1, "boxes overlap");
  }
  await fitsAPhone();
  await photograph("odd");
  await page.unrouteAll({ behavior: "wait" });
}

async function refusesAWrongToken() {
  const other = await context.newPage();
  await other.goto(`${origin}/#token=wrong`);
  await other.locator("#notice", { hasText: "does not accept this token" }).waitFor();
  assert.equal(await other.isVisible("main"), false);
  await other.close();
}

async function outlivesTheServer() {
  await page.selectOption("#goals", "parser");
  await sees("h1", "Ship the streaming parser");
  console.log("stop the server");
  await input.next();
  await comeBack();
  await sees("#notice", /does not answer.*What you see is stale/);
  assert.deepEqual(await texts("#notice code"), ["loopx status --goal-id parser"]);
  assert.deepEqual(await texts("#connection, main.stale h1"), [
    "Stale",
    "Ship the streaming parser",
  ]);
  await photograph("stale");
}

try {
  await opensWithoutGoals();
  await page.goto("about:blank");
  const odd = newGoal("odd", MARKUP, ["dan"]);
  const parser = parserGoal();
  await showsEverySection(parser);
  await followsTheColourScheme();
  await showsAWriteAndKeepsTheSelection(parser);
  await keepsMarkupAsText(odd);
  await saysWhatIsLeftOut(odd);
  await drawsATangle();
  await refusesAWrongToken();
  assert.deepEqual(errors, []);
  await outlivesTheServer();
  const kinds = requests.map((request) => `${request.method()} ${new URL(request.url()).origin}`);
  assert.deepEqual([...new Set(kinds)], [`GET ${origin}`]);
  console.log("passed");
} finally {
  await browser.close();
  await input.return();
  process.stdin.destroy();
}
