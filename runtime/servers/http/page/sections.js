// The page's sections that only tell: the summary, agents, todos, decisions, quota and runs.

import { html, keyed, present } from "./dom.js";
import { withRoot } from "./server.js";
import { activityBadge, aside, counted, moment, spelled, todoText } from "./words.js";

/** @import {Agent, Decided, Goal, OpenTodo, Run, Runs} from "./types.js" */

/** @type {Record<string, string>} */
const STANDINGS = { rejected: "bad", blocked: "attention", held: "attention" };

/** @type {Record<string, string>} */
const CLASSES = { continuous_monitor: "Monitor", blocker: "Blocker" };

/** @type {Record<string, [label: string, tone: string]>} */
const DECISIONS = { approve: ["Approved", "good"], reject: ["Rejected", "bad"] };

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} row
 * @param {string} none
 */
function list(items, row, none) {
  return [items.length > 0 ? html("ul", "", ...items.map(row)) : html("p", "note", none)];
}

/** @param {Goal} goal */
export function summaryView(goal) {
  const facts = [
    activityBadge(goal.activity),
    goal.objective && html("span", "", goal.goal_id),
    html("span", "", `${counted(goal.todos.length, "open todo")}, ${goal.done_count} done`),
    ...goal.warnings.map(({ message }) => html("span", "attention", `△ ${message}`)),
  ];
  return [html("h1", "", goal.objective ?? goal.goal_id), html("p", "facts", ...facts)];
}

/** @param {Agent[]} agents */
export function agentsView(agents) {
  /** @param {Agent} agent */
  const row = ({ agent_id, activity, text, is_own, waits_because }) => {
    const work = text
      ? html("p", "", !is_own && html("span", "muted", "Up next: "), ...todoText(text))
      : html("p", "muted", "No todo");
    const about = html("div", "", work, aside("Waits", waits_because));
    return keyed(
      agent_id,
      html("li", "row", html("strong", "", agent_id), about, activityBadge(activity)),
    );
  };
  return list(agents, row, "No agent is registered.");
}

/** @param {OpenTodo[]} todos */
export function todosView(todos) {
  /** @param {OpenTodo} todo */
  const row = (todo) => {
    const { lease, next_due_at: due } = todo;
    const files = lease?.write_scopes.join(", ");
    const about = html(
      "div",
      "",
      html("p", "", ...todoText(todo.text)),
      due && html("p", "aside", "Due ", moment(due)),
      lease &&
        html(
          "p",
          "aside",
          `Leased to ${lease.owner} until `,
          moment(lease.expires_at),
          files && `: ${files}`,
        ),
      aside("Reason", todo.reason),
      aside("Note", todo.note),
      aside("Waits for", todo.resume_when),
    );
    const word = (todo.standing === "open" && CLASSES[todo.task_class]) || spelled(todo.standing);
    const standing = html("span", `state ${STANDINGS[todo.standing] ?? ""}`, word);
    return keyed(
      todo.todo_id,
      html("li", "row", standing, about, html("span", "muted", todo.claimed_by)),
    );
  };
  return list(todos, row, "No todo is open.");
}

/** @param {Decided[]} decisions */
export function decisionsView(decisions) {
  /** @param {Decided} decided */
  const row = ({ todo_id, question, decision, reason, at }) => {
    const [label, tone] = DECISIONS[decision ?? ""] ?? ["Withdrawn", ""];
    const about = html("div", "", html("p", "", ...todoText(question)), aside("Reason", reason));
    return keyed(
      todo_id,
      html("li", "row", html("span", `state ${tone}`, label), about, at && moment(at)),
    );
  };
  return list(decisions, row, "You have decided nothing yet.");
}

/** @param {Goal} goal */
export function quotaView({ quota, quota_returns_at: returns }) {
  const left = Math.max(0, quota.allowed_slots - quota.spent_slots);
  const bar = html("progress", "");
  Object.assign(bar, { max: quota.allowed_slots || 1, value: left, ariaLabel: "Slots left" });
  const figure = html("strong", "figure", left.toLocaleString());
  return [
    html("p", "", figure, ` of ${counted(quota.allowed_slots, "slot")} left`),
    bar,
    returns && html("p", "", "The next slot returns ", moment(returns)),
    html(
      "p",
      "",
      `${quota.spent_slots.toLocaleString()} spent in a ${quota.window_hours} h window`,
    ),
    html("p", "", `${quota.slot_minutes} min a slot, ${Math.round(quota.compute * 100)}% share`),
  ];
}

/** @param {Runs} history */
export function runsView({ runs, more_command }) {
  if (runs.length === 0) return [html("p", "note", "No run is recorded yet.")];
  const older = more_command && html("code", "", withRoot(more_command));
  return [
    html("ul", "", ...runs.map(runRow)),
    older && html("p", "note", "Older runs are not shown. See ", older),
  ];
}

/** @param {Run} run */
function runRow(run) {
  const { operator_gate: gate, human_reward: reward } = run;
  const details = present([
    gate && `${gate.gate}: ${gate.reason_summary}`,
    run.slots !== undefined && counted(run.slots, "slot"),
    run.delivery_outcome && spelled(run.delivery_outcome),
    reward && `Judged ${reward.reward}: ${reward.reason_summary}`,
  ]).map((detail) => html("span", "muted", " · ", html("bdi", "", detail)));
  const what = html("span", "", spelled(run.classification), ...details);
  const cells = [moment(run.generated_at), what, html("span", "muted", run.agent_id)];
  return keyed(run.generated_at, html("li", "row", ...cells));
}
