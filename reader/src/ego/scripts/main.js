// Carries out one order, and prints one line. Nothing of another space is ever printed.

import { describe, Failure, inTime } from "./calls.js";
import { visit } from "./visit.js";

const HARD_STOPS = ["EGO_TASK_SPACE_USER_IN_CONTROL", "EGO_TASK_SPACE_INACTIVE"];

/** @param {Input} input */
export async function main(input) {
  try {
    report(input, await obey(input));
  } catch (error) {
    const { code } = describe(error);
    // After a hard stop, Ego drops all that the run has printed.
    if (code && HARD_STOPS.includes(code)) await leave(input.files.stopped, code);
    else report(input, { outcome: error instanceof Failure ? error.outcome : "failed" });
    // For Ego's own log, and to end a call that is still pending.
    throw error;
  }
}

/** @param {Input} input @returns {Promise<Outcome>} */
async function obey(input) {
  const { order } = input;
  if (typeof listTaskSpaces !== "function" || typeof taskSpace !== "function") {
    return { outcome: "outdated" };
  }
  // Even before a creation: where Ego is down, that proves that no space was made.
  const spaces = await inTime(input, () => listTaskSpaces()).catch((error) => {
    const isStop = HARD_STOPS.includes(describe(error).code ?? "");
    throw order.op === "create" && !isStop ? new Failure("unreachable") : error;
  });
  if (order.op === "create") {
    const space = await inTime(input, () => taskSpace(order.name));
    return { outcome: "space", id: space.spaceId };
  }
  if (order.op === "read") return readIn(input, order, spaces);
  if (order.op === "survey") {
    const entry = spaces.find(({ id }) => id === order.id);
    return { outcome: "survey", is_agent_owned: entry ? entry.ownership === "agent" : null };
  }
  const [own, twin] = spaces.filter(
    ({ id, name }) => name === order.name && (order.op !== "finish" || id === (order.id ?? id)),
  );
  if (!own || twin || own.createdBy !== "agent" || own.ownership !== "agent") {
    return { outcome: "unconfirmed" };
  }
  if (order.op === "finish") {
    const space = await inTime(input, () => taskSpace(own.id));
    await inTime(input, () => space.finish({ keep: [] }));
  }
  return { outcome: "space", id: own.id };
}

/** @param {Input} input @param {ReadOrder} order @param {EgoSpaceEntry[]} spaces */
async function readIn(input, order, spaces) {
  const entry = spaces.find(({ id }) => id === order.id);
  // After a restart, Ego may have given our number to someone else's space.
  if (entry && order.name !== null && entry.name !== order.name) return { outcome: "foreign" };
  if (entry && entry.ownership !== "agent") return { outcome: "not_owned" };
  // Only Ego's answer to this call confirms an absence. No page has had a say yet.
  const space = await inTime(input, () => taskSpace(order.id)).catch((error) => {
    const { code, text } = describe(error);
    const isGone = code ? code === "EGO_TASK_SPACE_NOT_FOUND" : /task space not found/i.test(text);
    throw isGone ? new Failure("missing") : error;
  });
  await leave(input.files.opened, "");
  if (!entry) return { outcome: "not_owned" };
  const result = await visit(input, order, space.page(order.page));
  if (result.outcome !== "moved") return result;
  // An address can run to megabytes, and one over the limit is not passed on anyway.
  return { outcome: "moved", url: String(result.url).slice(0, input.limits.url + 1) };
}

/** @param {string} path @param {string} text */
async function leave(path, text) {
  const { writeFileSync } = await import("node:fs");
  writeFileSync(path, text, { mode: 0o600 });
}

/** One line of ASCII, whatever a page holds. @param {Input} input @param {Outcome} outcome */
function report({ prefix }, outcome) {
  const json = JSON.stringify(outcome, (_, value) =>
    typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value,
  );
  /** @param {string} unit */
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  console.log(prefix + json.replace(/[^ -~]/g, escaped));
}
