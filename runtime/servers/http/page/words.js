// The small pieces that several sections show.

import { html } from "./dom.js";
import { withRoot } from "./server.js";

/** @type {Record<string, string>} */
const TONES = {
  ready: "good",
  "held for a decision": "attention",
  "out of quota": "attention",
};

/** @param {string} name A name such as `state_refreshed`. */
export function spelled(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text A todo's text, such as `[P1] Write the lexer`. */
export function splitPriority(text) {
  const [, priority, rest = text] = /^\[(P\d)\] (.*)$/s.exec(text) ?? [];
  return { priority, rest };
}

/** @param {string} text */
export function todoText(text) {
  const { priority, rest } = splitPriority(text);
  return [html("bdi", "", rest), priority && html("span", "priority", `\u00a0 ${priority}`)];
}

/** @param {string} activity */
export function activityBadge(activity) {
  return html("span", `state ${TONES[activity] ?? ""}`, spelled(activity));
}

/** @param {string} at */
export function moment(at) {
  const date = new Date(at);
  const when = date.toLocaleString(undefined, {
    year: date.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
  return Object.assign(html("time", "", when), { dateTime: at, title: at });
}

/**
 * @param {string} label
 * @param {string | null | undefined} text
 */
export function aside(label, text) {
  return text && html("p", "aside", `${label}: `, html("bdi", "", text));
}

/**
 * @param {string} text
 * @param {string} action What a click on it asks for.
 * @param {string} label The name that sets it apart from the page's other buttons.
 */
export function button(text, action, label) {
  const made = Object.assign(html("button", action, text), { ariaLabel: label });
  made.dataset.action = made.dataset.key = action;
  return made;
}

/**
 * @param {string} command
 * @param {string} purpose Such as `to approve: May I?`.
 */
export function copyable(command, purpose) {
  // A line may break before a flag, and not inside it or before its value.
  const parts = withRoot(command)
    .split(/( )(?=--)/)
    .map((part, n) => (n % 2 ? part : html("span", "", part)));
  const copy = button("Copy", "copy", `Copy the command ${purpose}`);
  return html("div", "command", html("code", "", ...parts), copy);
}

/** @param {HTMLElement} clicked A button that `copyable` made. */
export async function copy(clicked) {
  const code = clicked.previousSibling;
  if (!code) return;
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    clicked.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(code);
    clicked.textContent = "Selected";
  }
}
