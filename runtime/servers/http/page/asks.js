// What waits for the user, and deciding a gate: first its preview, then the write with that receipt.

import { html, keyed } from "./dom.js";
import { call, Failure } from "./server.js";
import { aside, button, copyable, spelled, splitPriority, todoText } from "./words.js";

/** @import {Ask, Goal, Preview} from "./types.js" */

/**
 * A decision that is not yet written.
 * @typedef {{goal_id: string, gate: string, decision: string, reason_summary: string}} Request
 * @typedef {{request?: Request, preview?: Preview, problem?: string}} Draft
 */

/** @type {Record<string, [label: string, effect: string]>} */
const KINDS = {
  operator_hold: ["Hold", "to approve"],
  user_gate: ["Decision", "to approve"],
  user_action: ["Your task", "to mark it done"],
  stalled_todo: ["Stalled", "to let the work go on"],
  rejected_todo: ["Rejected work", "to drop it"],
  capability: ["Needed", ""],
  at_rest: ["At rest", "to let it go on"],
};

/** @type {Map<string, Draft>} */
const drafts = new Map();

/**
 * @param {Goal} goal
 * @param {boolean} mayDecide
 */
export function asksView({ goal_id, at_rest, waiting_for_user }, mayDecide) {
  const rows = [...(at_rest ? [at_rest] : []), ...waiting_for_user].map((ask) => {
    // A question that is reworded is another one, so its draft is dropped.
    const key = JSON.stringify([goal_id, ask.id, ask.kind, ask.text]);
    const [label, effect] = KINDS[ask.kind] ?? [spelled(ask.kind), "to settle it"];
    const subject = splitPriority(ask.text).rest;
    /** @type {(command: string | null, purpose: string) => (HTMLElement | false)[]} */
    const offer = (command, purpose) =>
      command
        ? [
            html("p", "aside purpose", `${spelled(purpose)}:`),
            copyable(command, `${purpose}: ${subject}`),
          ]
        : [];
    const means =
      mayDecide && ask.reject_command
        ? [decider(subject, drafts.get(key) ?? {})]
        : [...offer(ask.command, effect), ...offer(ask.reject_command, "to reject")];
    const row = html(
      "li",
      "",
      html("p", "kind attention", html("strong", "", label)),
      html("p", "question", ...todoText(ask.text)),
      aside("Note", ask.note),
      aside("You put it off", ask.deferred_because),
      aside("Holds up", ask.holds && splitPriority(ask.holds).rest),
      ...means,
    );
    return keyed(key, row);
  });
  return [
    rows.length > 0
      ? html("ul", "card waits", ...rows)
      : html("p", "card note", "Nothing waits for you."),
  ];
}

/**
 * @param {string} subject
 * @param {Draft} draft
 */
function decider(subject, { request, preview, problem }) {
  const reason = Object.assign(html("input", ""), {
    placeholder: "Your reason, which the agents will read",
    ariaLabel: `Your reason for: ${subject}`,
    readOnly: Boolean(preview),
  });
  const verb = request?.decision ?? "";
  const buttons = preview
    ? [
        button(`Yes, ${verb}`, "confirm", `Yes, ${verb}: ${subject}`),
        button("Back", "back", `Back to deciding: ${subject}`),
      ]
    : [
        button("Approve", "approve", `Approve: ${subject}`),
        button("Reject", "reject", `Reject: ${subject}`),
      ];
  const effect =
    preview &&
    `Nothing is written yet. If you ${verb} this, agents are told: ${preview.recommended_action}`;
  const outcome = html("p", problem ? "outcome bad" : "outcome", problem ?? effect);
  outcome.role = "status";
  return html("div", "", html("div", "decider", reason, ...buttons), outcome);
}

/**
 * Takes the step that a button of a question asks for.
 * @param {HTMLElement} row The question's.
 * @param {string} action
 */
export async function decide(row, action) {
  const key = row.dataset.key ?? "";
  const [goal_id, gate] = JSON.parse(key);
  const reason_summary = row.querySelector("input")?.value.trim();
  const { request, preview } = drafts.get(key) ?? {};
  drafts.delete(key);
  try {
    if (action === "confirm" && preview) {
      await call("operator_gate", {}, { ...request, receipt: preview.receipt });
    } else if (action === "approve" || action === "reject") {
      if (!reason_summary) throw new Failure({ title: "", text: "Give a reason first." });
      const request = { goal_id, gate, decision: action, reason_summary };
      const preview = await call("operator_gate", {}, { ...request, dry_run: true });
      drafts.set(key, { request, preview });
    }
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const stale = "Nothing was written: the goal has changed since the preview. Decide again.";
    // A write that got no answer may have been made; the next refresh shows whether.
    const unanswered = action === "confirm" ? "The server did not confirm it." : error.notice.title;
    const problem =
      error.code === "preview_stale"
        ? stale
        : error.code === "unreachable"
          ? unanswered
          : error.notice.text;
    drafts.set(key, { problem });
  }
}
