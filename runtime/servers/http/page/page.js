// The page as a whole: which goal it shows, refreshing it, and saying when that fails.

import { asksView, decide } from "./asks.js";
import { byId, html, keyed, show } from "./dom.js";
import { graphView } from "./graph.js";
import * as sections from "./sections.js";
import { call, Failure, readAddress, recall } from "./server.js";
import { copy, copyable } from "./words.js";

/** @import {Board, Goal, Notice, Runs} from "./types.js" */

const REFRESH_MS = 3000;

const picker = /** @type {HTMLSelectElement} */ (byId("goals"));

const session = {
  /** The goal to read next. */
  goalId: recall("goal"),
  /** @type {{board: Board, at: Date} | undefined} */
  shown: undefined,
  /** @type {boolean | undefined} */
  mayDecide: undefined,
  /** Only the latest round may show what it read. */
  round: 0,
  timer: 0,
};

/**
 * @param {Notice} notice
 * @param {Date} [staleSince]
 */
function noticeView(notice, staleSince) {
  const stale = staleSince && `What you see is stale, from ${staleSince.toLocaleString()}. `;
  return [
    html("p", "", html("strong", "", notice.title)),
    html("p", "muted", stale, notice.text),
    notice.command && copyable(notice.command, "of this notice"),
  ];
}

/**
 * @param {Goal} goal
 * @param {Runs} history
 */
function showGoal(goal, history) {
  show("summary", sections.summaryView(goal));
  show("waits", asksView(goal, session.mayDecide === true));
  show("agents", sections.agentsView(goal.agents));
  show("quota", sections.quotaView(goal));
  show("todos", sections.todosView(goal.todos));
  show("decisions", sections.decisionsView(goal.decisions));
  show("graph", graphView(goal.task_graph_projection));
  show("runs", sections.runsView(history));
}

/** @param {Board} board */
function showFrame({ goals, goal, start_command: command }) {
  const options = goals.map(({ goal_id: id, waiting_count: count }) => {
    return keyed(id, new Option(count ? `${id} (${count} waiting)` : id, id));
  });
  show("goals", options);
  show("connection", [html("span", "state good", "Live")]);
  const text = "Start one in a project, with your own task, and it appears here:";
  show("notice", goal ? [] : noticeView({ title: "There are no goals yet", text, command }));
  byId("picker").hidden = goals.length < 2;
  byId("goal").hidden = !goal;
  byId("goal").className = "";
  const count = goals.reduce((sum, { waiting_count }) => sum + waiting_count, 0);
  document.title = `${count ? `(${count}) ` : ""}${goal ? `${goal.goal_id} · ` : ""}loopx`;
}

/** @param {Failure} failure */
function showFailure({ notice, code }) {
  const { board, at } = session.shown ?? {};
  const isStale = Boolean(board?.goal);
  const command = code === "unreachable" ? (board?.cli_fallback ?? "loopx status") : undefined;
  byId("goal").className = "stale";
  show("connection", [html("span", "state bad", isStale ? "Stale" : "Not connected")]);
  show("notice", noticeView({ ...notice, command }, isStale ? at : undefined));
  document.title = isStale ? "Stale · loopx" : "loopx";
}

/** The goal that was asked for, or the most urgent one if that is gone. */
async function readBoard() {
  const all = { all: "true" };
  try {
    return await call("status_full", session.goalId ? { ...all, goal_id: session.goalId } : all);
  } catch (error) {
    if (error instanceof Failure && error.code === "goal_not_found")
      return call("status_full", all);
    throw error;
  }
}

async function refresh() {
  clearTimeout(session.timer);
  const round = ++session.round;
  let isFinal = false;
  try {
    session.mayDecide ??= (await call("", {})).user_decisions_allowed;
    const board = await readBoard();
    const history =
      board.goal && (await call("history", { goal_id: board.goal.goal_id, limit: "8" }));
    if (round !== session.round) return;
    if (board.goal && history) showGoal(board.goal, history);
    showFrame(board);
    session.shown = { board, at: new Date() };
  } catch (error) {
    if (round !== session.round) return;
    const notice = { title: "The page could not show the state", text: `${error}` };
    const failure = error instanceof Failure ? error : new Failure(notice);
    showFailure(failure);
    isFinal = failure.code === "token_required";
  }
  // The picker names the goal on the page, also where another could not be read.
  session.goalId = recall("goal", session.shown?.board.goal?.goal_id ?? session.goalId);
  if (picker.value !== session.goalId) picker.value = session.goalId;
  if (!document.hidden && !isFinal) session.timer = setTimeout(refresh, REFRESH_MS);
}

function start() {
  readAddress();
  session.mayDecide = undefined;
  refresh();
}

picker.addEventListener("change", () => {
  session.goalId = picker.value;
  byId("goal").className = "leaving";
  refresh();
});

document.addEventListener("click", async ({ target, detail }) => {
  if (!(target instanceof HTMLElement) || !target.dataset.action) return;
  if (target.dataset.action === "copy") return copy(target);
  const row = target.closest("li");
  // The second half of a double click would confirm a preview that nobody has read.
  if (!row || detail > 1) return;
  await decide(row, target.dataset.action);
  await refresh();
  // The button that had the focus has given way to others.
  if (document.activeElement === document.body) row.querySelector("input")?.focus();
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());
// A restarted server's address may differ only in its token, which reloads nothing.
addEventListener("hashchange", start);
start();
