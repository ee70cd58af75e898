// Calling the server, with what the page's address brought along.

import { present } from "./dom.js";

/** @import {Calls, Notice} from "./types.js" */

const PATIENCE_MS = 15000;

/** A call that gave no result. */
export class Failure extends Error {
  /**
   * @param {Notice} notice
   * @param {string} [code] The server's `error_code`.
   */
  constructor(notice, code) {
    super(notice.title);
    this.notice = notice;
    this.code = code;
  }
}

/**
 * A browser may refuse storage. The page then works until it is reloaded.
 * @param {string} key
 * @param {string} [replacement]
 */
export function recall(key, replacement) {
  try {
    if (replacement !== undefined) sessionStorage.setItem(key, replacement);
    return sessionStorage.getItem(key) ?? "";
  } catch {
    return replacement ?? "";
  }
}

let [token, root] = [recall("token"), recall("root")];

/** Keeps the token out of the address bar, and so out of bookmarks and screenshots. */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (given.has("token")) {
    token = recall("token", given.get("token") ?? "");
    root = recall("root", given.get("root") ?? "");
  }
  history.replaceState(null, "", location.pathname);
}

/** @param {string} command One from the server, which has a placeholder for its state's folder. */
export function withRoot(command) {
  return root
    ? command.replace("--runtime-root RUNTIME_ROOT", () => `--runtime-root ${root}`)
    : command;
}

/** @param {string} title */
function tokenFailure(title) {
  const text = "Open the whole address that the server printed. Each start makes a new token.";
  return new Failure({ title, text }, "token_required");
}

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Record<string, string>} query
 * @param {object} [body] Makes it a write, or the preview of one.
 * @returns {Promise<Calls[Name]>}
 */
export async function call(name, query, body) {
  if (!token) throw tokenFailure("This address has no token");
  let response;
  let answer;
  try {
    response = await fetch(`/api/${name}?${new URLSearchParams(query)}`, {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers: {
        Authorization: `Bearer ${encodeURIComponent(token)}`,
        "Content-Type": "application/json",
      },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer = await response.json();
  } catch (error) {
    if (error instanceof DOMException && error.name === "TimeoutError") {
      const text = "Another process may have locked the database. The page keeps trying.";
      throw new Failure({ title: "The server is slow to answer", text });
    }
    const text = "Start the server again and open its new address, or ask in a terminal:";
    throw new Failure({ title: "The server does not answer", text }, "unreachable");
  }
  if (response.status === 401) throw tokenFailure("The server does not accept this token");
  if (answer.ok) return answer;
  const isLocked = answer.error_code === "state_busy";
  const title = isLocked ? "The database is locked" : "The state could not be read";
  const text = present([answer.error, answer.hint]).join("; ");
  throw new Failure({ title, text }, answer.error_code);
}
