// Ego's TaskSpaces and Pages, with its error texts and codes.

import { setTimeout as sleep } from "node:timers/promises";
import { DOM_READ, PERMISSION_PROMPT } from "./site.mjs";

const EVALUATION_LIMIT = 15_000;

function failure(message, codes) {
  return Object.assign(new Error(message), codes);
}

/** Evaluates in the page. The result comes out as JSON text, so a lone surrogate survives. */
async function evaluate(page, expression) {
  const done = new AbortController();
  const limit = sleep(EVALUATION_LIMIT, null, { signal: done.signal }).then(() => {
    throw failure("page.evaluate timed out", { code: "EGO_PAGE_EVALUATION_TIMED_OUT" });
  });
  const value = page.evaluate(`(async () => JSON.stringify(await (${expression}\n)))()`);
  const json = await Promise.race([value, limit]).finally(() => done.abort());
  return json === undefined ? undefined : JSON.parse(json);
}

export class Spaces {
  #context;
  #spaces = new Map();
  #created = 0;
  #domReads = new Set();

  constructor(context) {
    this.#context = context;
  }

  // What a script can ask.

  async list() {
    return Array.from(this.#spaces.values(), ({ id, name, ownership }) => ({
      id,
      taskId: name,
      name,
      createdBy: "agent",
      ownership,
    }));
  }

  async open({ nameOrId }) {
    const space =
      typeof nameOrId === "number"
        ? this.#spaces.get(nameOrId)
        : ([...this.#spaces.values()].find(({ name }) => name === nameOrId) ??
          (await this.#create(nameOrId)));
    if (!space) throw failure(`task space not found: ${nameOrId}`);
    return { spaceId: space.id, name: space.name, ownership: space.ownership };
  }

  async goto({ url, timeout = 15_000, waitUntil = "load", referer, ...tab }) {
    const page = this.#page(tab);
    await page.goto(url, { timeout, waitUntil, referer }).catch((error) => {
      throw error.name === "TimeoutError"
        ? failure(`page.goto timed out after ${timeout}ms`)
        : error;
    });
    return {};
  }

  async evaluate({ expression, ...tab }) {
    return evaluate(this.#page(tab), expression);
  }

  async waitForFunction({ expression, timeout = 10_000, polling = 100, ...tab }) {
    const end = performance.now() + timeout;
    for (;;) {
      const met = await evaluate(this.#page(tab), `!!(await (${expression}\n))`).catch((error) => {
        if (!error.message.includes("Execution context was destroyed")) throw error;
      });
      if (met) return true;
      if (performance.now() >= end) {
        throw failure(`page.waitForFunction timed out after ${timeout}ms`);
      }
      await sleep(polling);
    }
  }

  async screenshot({ clip, fullPage, ...tab }) {
    // Only in a full page does Playwright measure a clip from the document's corner.
    const options = { clip, fullPage: Boolean(clip || fullPage), scale: "css", caret: "initial" };
    return (await this.#page(tab).screenshot(options)).toString("base64");
  }

  async finish({ spaceId, keep }) {
    const { pages } = this.#controlled(spaceId);
    const closed = [...pages.keys()].filter((label) => keep !== "all" && !keep.includes(label));
    for (const label of closed) {
      await pages.get(label).close();
      pages.delete(label);
    }
    return {
      spaceId,
      closedSpace: pages.size === 0 && this.#spaces.delete(spaceId),
      keptManagedLabels: [...pages.keys()],
      closedManagedLabels: closed,
      preservedUnmanagedCount: 0,
    };
  }

  // What the user can do and see.

  handBack() {
    for (const space of this.#spaces.values()) space.ownership = "agent";
  }

  /** Loses every space, as when Ego quits and starts again. */
  async quit() {
    const pages = [...this.#spaces.values()].flatMap((space) => [...space.pages.values()]);
    this.#spaces.clear();
    await Promise.all(pages.map((page) => page.close()));
  }

  async record() {
    const [created, open] = [this.#created, this.#spaces.size];
    return { created, open, dom_reads: [...this.#domReads] };
  }

  async #create(name) {
    const page = await this.#context.newPage();
    const space = { id: ++this.#created, name, ownership: "agent", pages: new Map([["p1", page]]) };
    page.on("console", (message) => {
      if (message.text() === PERMISSION_PROMPT) space.ownership = "agentDelegatedToUser";
      if (message.text() === DOM_READ) this.#domReads.add(page.url());
    });
    this.#spaces.set(space.id, space);
    return space;
  }

  #controlled(spaceId) {
    const space = this.#spaces.get(spaceId);
    if (!space) {
      throw failure(`Task space not found: ${spaceId}`, { error_code: "EGO_TASK_SPACE_NOT_FOUND" });
    }
    if (space.ownership !== "agent") {
      throw failure("The user is in control", { error_code: "EGO_TASK_SPACE_USER_IN_CONTROL" });
    }
    return space;
  }

  #page({ spaceId, label }) {
    const page = this.#controlled(spaceId).pages.get(label);
    if (!page) throw failure(`page label not found: ${label}`);
    if (page.isClosed()) throw failure(`page ${label} was closed`);
    return page;
  }
}
