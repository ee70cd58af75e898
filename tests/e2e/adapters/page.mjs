// Run by page.rs in an empty home: `node page.mjs PLAYWRIGHT CHROMIUM [SCREENSHOT_FOLDER]`.
// Stdin brings the address of a server that only reads, then of one that may decide gates. It is
// closed once the first has been stopped.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { launchChromium } from "../../standin/chromium.mjs";

const [playwright, executablePath, screenshots] = process.argv.slice(2);
const input = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const address = (await input.next()).value;
const decidingAddress = (await input.next()).value;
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
  const early = add("user --task-class user_gate --global-gate", "Announce a beta?");
  loopx(`operator-gate --gate ${early} --decision reject --reason-summary`, "Wait for 1.0");
  const release = add("agent --claimed-by bob", "Release 1.0");
  const gate = `user --task-class user_gate --blocks-agent bob --unblocks-todo-id ${release}`;
  add(gate, "Is the public API ready to freeze?");
  const guide = add(`agent --unblocks-todo-id ${release}`, "Document the grammar");
  add(`user --task-class user_action --unblocks-todo-id ${guide}`, "Create the docs site");
  add("agent --task-class continuous_monitor --cadence 30m --watch-only", "Watch CI");
  const [tree] = loopx("todo list --agent-id alice --role agent").todos.map((it) => it.todo_id);
  loopx(`task-lease acquire --todo-id ${tree} --owner alice --idempotency-key k --write-scope src`);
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
    "4 open todos, 1 done",
    "△ 7 writes since the last refresh",
  ]);
  assert.deepEqual(await texts(".question"), [
    "Is the public API ready to freeze? P0",
    "Create the docs site P1",
  ]);
  const asks = loopx("status --full").goal.waiting_for_user;
  const commands = [asks[0].command, asks[0].reject_command, asks[1].command];
  assert.deepEqual(await texts("#waits code"), commands);
  assert.deepEqual(await texts("#agents li"), [
    "alice Build the syntax tree, with error recovery P1 Ready",
    `bob Release 1.0 P1 Waits: it needs an answer to ${asks[0].text} (${asks[0].id}) Held for a decision`,
    "carol Up next: Watch CI P1 Ready",
  ]);
  assert.match(await page.innerText("#quota"), /^19 of 24 slots left/);
  const todos = await texts("#todos li");
  assert.match(todos[0], /^Open Build the syntax tree.* Leased to alice until .*: src alice$/);
  assert.deepEqual(todos.slice(1, 3), ["Held Release 1.0 P1 bob", "Held Document the grammar P1"]);
  assert.match(todos[3], /^Monitor Watch CI/);
  assert.match(
    (await texts("#decisions li"))[0],
    /^Rejected Announce a beta\? P0 Reason: Wait for/,
  );
  assert.deepEqual((await texts("#runs time + span")).slice(1), [
    "Quota slot spent · 5 slots",
    "State refreshed · Outcome progress",
  ]);
  assert.equal(await page.locator(".node").count(), 8);
  assert.equal(await page.locator(".drawings .edge.unblocks").count(), 3);
  assert.equal(await page.locator(".drawings .edge.successor").count(), 1);
  assert.deepEqual(await texts(".node.done .label"), [
    "✓ Done · P1 · alice",
    "✓ Done · P0 · your decision",
  ]);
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

async function showsAWriteAndKeepsSelectionFocusAndScroll(loopx) {
  const labels = await page.$$eval("main button", (all) => all.map((it) => it.ariaLabel));
  assert.equal(new Set(labels).size, 3);
  await page.getByRole("button", { name: labels[2] }).focus();
  await page.locator(".question bdi").first().selectText();
  await page.getByRole("button", { name: labels[2] }).focus();
  await page.evaluate(() => scrollTo(0, 120));
  loopx("todo add --role user --task-class user_action --priority P4 --text", "Order stickers");
  await sees("#waits", "Order stickers");
  const kept = await page.evaluate(() => [
    `${getSelection()}`,
    document.activeElement.ariaLabel,
    scrollY,
  ]);
  assert.deepEqual(kept, ["Is the public API ready to freeze?", labels[2], 120]);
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

async function cutsNothing(loopx) {
  const long = `${"Word ".repeat(600)}End.`;
  for (let n = 0; n < 7; n++) {
    loopx(`todo add --role user --task-class user_action --text Chore${n} --note`, long);
    loopx(`register-agent --execute --agent-id ${n < 6 ? `busy${n}` : "zoe"}`);
  }
  for (let n = 0; n < 39; n++) loopx(`todo add --role agent --claimed-by zoe --text Step${n}`);
  for (let n = 0; n < 8; n++) loopx("refresh-state --agent-id dan");
  for (let n = 0; n < 6; n++) {
    const spare = newGoal(`spare${n}`, long, []);
    spare(
      n
        ? "todo add --role user --task-class user_gate --text"
        : "todo add --role agent --required-capability credentials --text",
      long,
    );
  }
  await comeBack();
  await sees("#goals", "spare5 (1 waiting)");
  assert.equal((await texts("#goals option")).filter((it) => it.endsWith("waiting)")).length, 8);
  assert.equal(await page.title(), "(18) odd · loopx");
  assert.deepEqual(
    (await texts("#waits .aside")).filter((it) => it.startsWith("Note")),
    Array(7).fill(`Note: ${long}`),
  );
  const agents = await texts("#agents strong");
  assert.deepEqual([agents.length, ...agents.slice(0, 2)], [8, "dan", "zoe"]);
  assert.equal(await page.locator("#todos li").count(), 40);
  assert.match(await page.innerText("#runs"), /Older runs are not shown. See loopx history/);
  await page.selectOption("#goals", "spare0");
  await sees(".question", "Provide `credentials`");
  await page.selectOption("#goals", "odd");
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
  await page.route(/status_full/, async (route) => {
    const json = await (await route.fetch()).json();
    json.goal.task_graph_projection = { nodes, edges, omitted_node_count: 3 };
    await route.fulfill({ json });
  });
  await comeBack();
  await sees("#graph", "3 more todos not drawn");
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

async function startsAGoalAndDecidesItsGate() {
  const loopx = (words) =>
    JSON.parse(execFileSync("sh", ["-c", `loopx --json --runtime-root 'my state' ${words}`]));
  await page.goto(decidingAddress);
  await sees("#notice", "There are no goals yet");
  execFileSync("sh", ["-c", await page.textContent("#notice code")]);
  await sees("h1", "Ship the parser");
  const [{ todo_id }] = loopx("todo list").todos;
  const gate = loopx(
    `todo add --role user --task-class user_gate --unblocks-todo-id ${todo_id} --text 'Ship it?'`,
  ).todo_id;
  const press = (name) =>
    page.getByRole("button", { name: `${name}: Ship it?`, exact: true }).click();
  const stored = () => loopx(`todo list --todo-id ${gate}`).todos[0];
  await press("Reject");
  await sees(".outcome", "Give a reason first");
  await page.getByRole("textbox").fill("Not this week");
  await press("Reject");
  await sees(".outcome", "Nothing is written yet");
  await photograph("deciding");
  loopx("refresh-state --agent-id agent");
  await press("Yes, reject");
  await sees(".outcome", "the goal has changed since the preview");
  assert.equal(stored().status, "open");
  await press("Reject");
  await press("Yes, reject");
  await sees("#decisions", /Rejected.*Not this week/);
  await sees("#todos", "Rejected");
  assert.deepEqual([stored().decision_outcome, stored().reason], ["reject", "Not this week"]);
}

async function namesALockedDatabase() {
  console.log("lock the database");
  await input.next();
  await sees("#notice", "The database is locked");
}

async function outlivesTheServer() {
  await page.goto(address);
  await page.selectOption("#goals", "parser");
  await sees("h1", "Ship the streaming parser");
  console.log("stop the server");
  await input.next();
  await page.setViewportSize(NARROW);
  await page.selectOption("#goals", "odd");
  await sees("#notice", /does not answer.*What you see is stale/);
  assert.equal(await page.inputValue("#goals"), "parser");
  await page.evaluate(() => scrollTo(0, 900));
  assert.ok((await page.locator("#notice").boundingBox()).y >= 0);
  await page.evaluate(() => scrollTo(0, 0));
  execFileSync("sh", ["-c", await page.textContent("#notice code")]);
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
  await showsAWriteAndKeepsSelectionFocusAndScroll(parser);
  await keepsMarkupAsText(odd);
  await cutsNothing(odd);
  await drawsATangle();
  await refusesAWrongToken();
  assert.deepEqual(errors, []);
  const kinds = requests.map((request) => `${request.method()} ${new URL(request.url()).origin}`);
  assert.deepEqual([...new Set(kinds)], [`GET ${origin}`]);
  await startsAGoalAndDecidesItsGate();
  await namesALockedDatabase();
  await outlivesTheServer();
  console.log("passed");
} finally {
  await browser.close();
  await input.return();
  process.stdin.destroy();
}
