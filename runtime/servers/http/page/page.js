// Shows what the server's reads give, and decides nothing. Stored text enters the document only
// as text nodes. The types list the keys that are used; docs/lifecycle.md has them all.

/**
 * @template T
 * @typedef {{items: T[], omitted_count: number}} Bounded
 */
/**
 * @typedef {{kind: string, id: string, text: string, command: string}} Wait
 * @typedef {{agent_id: string, state: string, text: string | null, is_own: boolean}} Agent
 * @typedef {{compute: number, window_hours: number, slot_minutes: number, allowed_slots: number,
 *   spent_slots: number}} Quota
 * @typedef {{todo_id: string, text: string, status: string, task_class: string,
 *   claimed_by?: string}} Todo
 * @typedef {{open_count: number, done_count: number}} TodoCounts
 * @typedef {{from: string, to: string, kind: string}} Edge
 * @typedef {{nodes: Todo[], edges: Edge[], omitted_node_count: number}} Graph
 * @typedef {{goal_id: string, objective: string | null, status: string, quota: Quota,
 *   waiting_for_user: Bounded<Wait>, agents: Bounded<Agent>, user_todos: TodoCounts,
 *   agent_todos: TodoCounts, task_graph_projection?: Graph}} Goal
 * @typedef {{attention_queue: Bounded<Goal>, freshness_warnings: {message: string}[],
 *   cli_fallback: string}} Status
 * @typedef {{goals: {id: string}[]}} Registry
 * @typedef {{generated_at: string, classification: string, agent_id?: string,
 *   slots?: number, delivery_outcome?: string,
 *   operator_gate?: {gate: string, reason_summary: string},
 *   human_reward?: {reward: string, reason_summary: string}}} Run
 * @typedef {{runs: Run[], more_command: string | null}} Runs
 * @typedef {{status: Status, registry: Registry, history: Runs, todo_list: {todos: Todo[]}}} Reads
 * @typedef {Node | string | null | undefined | false} Child
 */

const REFRESH_MS = 3000;
const PATIENCE_MS = 15000;

/** @type {Record<string, [label: string, tone: string]>} */
const STATES = {
  eligible: ["Ready", "good"],
  operator_gate: ["Held for a decision", "attention"],
  throttled: ["Out of quota", "attention"],
  blocked_health: ["Blocked", "bad"],
  terminal_no_followup: ["Complete", ""],
};

/** @type {Record<string, [label: string, effect: string]>} */
const WAITS = {
  operator_hold: ["Hold", "The command approves it"],
  user_gate: ["Decision", "The command approves it"],
  user_action: ["Your task", "The command marks it done"],
  stalled_todo: ["Stalled", "The command lets the work go on"],
};

/** @type {Record<string, string>} */
const TODO_MARKS = { open: "○", done: "✓", blocked: "✕", deferred: "◌" };

/** @type {Record<string, string>} */
const TODO_CLASSES = {
  continuous_monitor: "monitor",
  blocker: "blocker",
  user_gate: "your decision",
  user_action: "your task",
};

/** @type {Record<string, string>} */
const EDGE_KINDS = { unblocks: "unblocks", successor: "is followed by" };

// Elements

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...present(children));
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Node[]} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/** @param {Child[]} children */
function present(children) {
  return children.flatMap((child) => (child ? [child] : []));
}

/** @param {string} id */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @type {Map<string, string>} */
const shown = new Map();

/**
 * Leaves a part alone while its data is the same, so that selection, focus and scroll survive.
 * @template {unknown[]} Data
 * @param {string} id
 * @param {(...data: Data) => Child[]} view
 * @param {Data} data
 */
function show(id, view, ...data) {
  const key = JSON.stringify(data);
  if (shown.get(id) === key) return;
  byId(id).replaceChildren(...present(view(...data)));
  shown.set(id, key);
}

// Words

/** @param {string} name A name such as `state_refreshed`. */
function spelled(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text A todo's text, such as `[P1] Write the lexer`. */
function splitPriority(text) {
  const [, priority, rest = text] = /^\[(P\d)\] (.*)$/s.exec(text) ?? [];
  return { priority, rest };
}

/** @param {string} text */
function todoText(text) {
  const { priority, rest } = splitPriority(text);
  return [html("bdi", "", rest), priority && html("span", "priority", `\u00a0 ${priority}`)];
}

/** @param {string} state */
function stateBadge(state) {
  const [label, tone] = STATES[state] ?? [spelled(state), ""];
  return html("span", `state ${tone}`, label);
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} listing The words of the command that lists them.
 */
function omission(count, noun, listing) {
  // What surrounds the fallback's own words says where the state is.
  const command = session.fallback.replace(/status --goal-id \S+/, () => listing);
  const words = `${counted(count, `more ${noun}`)} not shown. See `;
  return count > 0 && html("p", "note", words, html("code", "", command));
}

/** @param {string} command */
function copyable(command) {
  // A line may break before a flag, and not inside it or before its value.
  const parts = command
    .split(/( )(?=--)/)
    .map((part, n) => (n % 2 ? part : html("span", "", part)));
  const code = html("code", "", ...parts);
  const button = html("button", "", "Copy");
  button.ariaLive = "polite";
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => button.replaceChildren("Copy"), 2000);
  });
  return html("div", "command", code, button);
}

// Sections

/**
 * @param {Pick<Goal, "goal_id" | "objective" | "status">} goal
 * @param {TodoCounts} todos
 * @param {string[]} warnings
 */
function summaryView(goal, todos, warnings) {
  const facts = [
    stateBadge(goal.status),
    goal.objective && html("span", "", goal.goal_id),
    html("span", "", `${counted(todos.open_count, "open todo")}, ${todos.done_count} done`),
    ...warnings.map((warning) => html("span", "attention", `△ ${warning}`)),
  ];
  return [html("h1", "", goal.objective ?? goal.goal_id), html("p", "facts", ...facts)];
}

/**
 * @param {Bounded<Wait>} waits
 * @param {string} goalId
 */
function waitsView({ items, omitted_count }, goalId) {
  const rows = items.map((wait) => {
    const [label, effect] = WAITS[wait.kind] ?? [spelled(wait.kind), "The command settles it"];
    return html(
      "li",
      "",
      html("p", "kind muted", html("strong", "attention", label), ` · ${effect}`),
      html("p", "question", ...todoText(wait.text)),
      copyable(wait.command),
    );
  });
  return [
    rows.length > 0 && html("ul", "card waits", ...rows),
    rows.length + omitted_count === 0 && html("p", "card note", "Nothing waits for you."),
    omission(omitted_count, "item", `todo list --goal-id ${goalId}`),
  ];
}

/** @param {Bounded<Agent>} agents */
function agentsView({ items, omitted_count }) {
  if (items.length + omitted_count === 0) return [html("p", "note", "No agent is registered.")];
  const rows = items.map(({ agent_id, state, text, is_own }) => {
    const work = text
      ? html("span", "", !is_own && html("span", "muted", "Up next: "), ...todoText(text))
      : html("span", "muted", "No todo");
    return html("li", "row", html("strong", "", agent_id), work, stateBadge(state));
  });
  return [html("ul", "", ...rows), omission(omitted_count, "agent", "registry")];
}

/** @param {Quota} quota */
function quotaView(quota) {
  const left = Math.max(0, quota.allowed_slots - quota.spent_slots);
  const bar = html("progress", "");
  Object.assign(bar, { max: quota.allowed_slots || 1, value: left, ariaLabel: "Slots left" });
  const figure = html("strong", "figure", left.toLocaleString());
  return [
    html("p", "", figure, ` of ${counted(quota.allowed_slots, "slot")} left`),
    bar,
    html(
      "p",
      "",
      `${quota.spent_slots.toLocaleString()} spent in a ${quota.window_hours} h window`,
    ),
    html("p", "", `${quota.slot_minutes} min a slot, ${Math.round(quota.compute * 100)}% share`),
  ];
}

/** @param {Runs} history */
function runsView({ runs, more_command }) {
  if (runs.length === 0) return [html("p", "note", "No run is recorded yet.")];
  const older = more_command && html("code", "", more_command);
  return [
    html("ul", "", ...runs.map(runRow)),
    older && html("p", "note", "Older runs are not shown. See ", older),
  ];
}

/** @param {Run} run */
function runRow(run) {
  const { operator_gate: gate, human_reward: reward } = run;
  const when = new Date(run.generated_at).toLocaleString(undefined, {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
  const time = html("time", "", when);
  time.dateTime = time.title = run.generated_at;
  const details = present([
    gate && `${gate.gate}: ${gate.reason_summary}`,
    run.slots !== undefined && counted(run.slots, "slot"),
    run.delivery_outcome && spelled(run.delivery_outcome),
    reward && `Judged ${reward.reward}: ${reward.reason_summary}`,
  ]).map((detail) => html("span", "muted", " · ", html("bdi", "", detail)));
  const what = html("span", "", spelled(run.classification), ...details);
  return html("li", "row", time, what, html("span", "muted", run.agent_id));
}

// The task graph, in layers from top to bottom

/**
 * A todo's box or, without a todo, the lane by which an edge passes a layer. `x` is its middle.
 * @typedef {{todo?: Todo, layer: number, x: number, above: Link[], below: Link[]}} Place
 * @typedef {{upper: Place, lower: Place}} Link The part of an edge between two adjacent layers.
 * @typedef {{kind: string, upward: boolean, links: Link[]}} Route
 */

/** In pixels. `.node` in page.css has the same size. */
const BOX = { width: 184, height: 72 };
const GAP = { x: 12, y: 36 };

/** @param {Graph} graph */
function linkedGroups({ nodes, edges }) {
  const groups = new Map(nodes.map((todo) => [todo.todo_id, [todo]]));
  for (const { from, to } of edges) {
    const [kept, merged] = [groups.get(from), groups.get(to)];
    if (!kept || !merged || kept === merged) continue;
    kept.push(...merged);
    for (const todo of merged) groups.set(todo.todo_id, kept);
  }
  return [...new Set(groups.values())];
}

/**
 * Gives each todo a layer below those that lead to it. An edge that closes a cycle points upward.
 * @param {Todo[]} todos
 * @param {Edge[]} edges
 */
function assignLayers(todos, edges) {
  /** @type {Map<string, number>} */
  const heights = new Map();
  const entered = new Set();
  /** @param {string} id */
  const visit = (id) => {
    if (entered.has(id)) return;
    entered.add(id);
    const targets = edges.filter((edge) => edge.from === id).map((edge) => edge.to);
    targets.forEach(visit);
    heights.set(id, 1 + Math.max(-1, ...targets.map((target) => heights.get(target) ?? -1)));
  };
  for (const todo of todos) visit(todo.todo_id);
  const top = Math.max(...heights.values());
  return new Map([...heights].map(([id, height]) => [id, top - height]));
}

/**
 * @param {Todo[]} todos
 * @param {Edge[]} edges
 */
function layOut(todos, edges) {
  /** @type {Place[][]} */
  const rows = [];
  /** @type {(layer: number, todo?: Todo) => Place} */
  const place = (layer, todo) => {
    const made = { todo, layer, x: 0, above: [], below: [] };
    rows[layer] = [...(rows[layer] ?? []), made];
    return made;
  };
  const layers = assignLayers(todos, edges);
  const boxes = new Map(
    todos.map((todo) => [todo.todo_id, place(layers.get(todo.todo_id) ?? 0, todo)]),
  );
  const routes = edges.flatMap((edge) => {
    const [from, to] = [boxes.get(edge.from), boxes.get(edge.to)];
    if (!from || !to || from === to) return [];
    const upward = from.layer > to.layer;
    const [first, last] = upward ? [to, from] : [from, to];
    const links = [];
    for (let upper = first; upper !== last; ) {
      const lower = upper.layer + 1 === last.layer ? last : place(upper.layer + 1);
      const link = { upper, lower };
      upper.below.push(link);
      lower.above.push(link);
      links.push(link);
      upper = lower;
    }
    return [{ kind: edge.kind, upward, links }];
  });
  return { rows, routes, width: untangle(rows) };
}

/**
 * Sorts and shifts each row by where its neighbours are. Gives the width of the widest.
 * @param {Place[][]} rows
 */
function untangle(rows) {
  /** @param {Place} place */
  const span = (place) => (place.todo ? BOX.width : GAP.x) + GAP.x;
  /** @param {Place[]} row */
  const rowWidth = (row) => row.reduce((sum, place) => sum + span(place), -GAP.x);
  const width = Math.max(...rows.map(rowWidth));
  /** @type {(row: Place[], neighbours: (place: Place) => Place[]) => void} */
  const arrange = (row, neighbours) => {
    /** @param {Place} place */
    const pull = (place) => {
      const others = neighbours(place);
      return others.reduce((sum, other) => sum + other.x, 0) / others.length || place.x;
    };
    row.sort((a, b) => pull(a) - pull(b));
    const middle = row.reduce((sum, place) => sum + pull(place), 0) / row.length;
    const taken = rowWidth(row);
    let left = Math.min(Math.max(middle - taken / 2, 0), width - taken) - GAP.x / 2;
    for (const place of row) {
      place.x = left + span(place) / 2;
      left += span(place);
    }
  };
  for (let sweep = 0; sweep < 3; sweep++) {
    for (const row of rows) arrange(row, (place) => place.above.map((link) => link.upper));
    for (const row of rows.toReversed()) {
      arrange(row, (place) => place.below.map((link) => link.lower));
    }
  }
  return width;
}

/**
 * Where `link` meets its upper or lower place. Links fan out, so that no arrowhead hides another.
 * @param {Link} link
 * @param {"upper" | "lower"} end
 */
function port(link, end) {
  const place = link[end];
  const links = end === "upper" ? place.below : place.above;
  const other = end === "upper" ? "lower" : "upper";
  const order = links.toSorted((a, b) => a[other].x - b[other].x).indexOf(link);
  return {
    x: place.x + ((order + 1) / (links.length + 1) - 0.5) * BOX.width,
    y: place.layer * (BOX.height + GAP.y) + (end === "upper" ? BOX.height : 0),
  };
}

/**
 * @param {string} kind
 * @param {string} shaft Path data.
 * @param {string} head
 */
function arrow(kind, shaft, head) {
  const parts = [
    svg("path", { class: "shaft", d: shaft }),
    svg("path", { class: "head", d: head }),
  ];
  return svg("g", { class: `edge ${kind}` }, ...parts);
}

/** @param {Route} route */
function drawEdge({ kind, upward, links }) {
  const steps = links.map((link) => {
    const [upper, lower] = [port(link, "upper"), port(link, "lower")];
    return upward ? { from: lower, to: upper } : { from: upper, to: lower };
  });
  if (upward) steps.reverse();
  const sign = upward ? -1 : 1;
  let [shaft, head] = ["", ""];
  for (const { from, to } of steps) {
    // The last stretch is straight, for the head to sit on.
    const end = to.y - 8 * sign;
    const bend = (from.y + end) / 2;
    shaft += `${shaft ? "L" : "M"}${from.x} ${from.y}`;
    shaft += `C${from.x} ${bend} ${to.x} ${bend} ${to.x} ${end}V${to.y - sign}`;
    head = `M${to.x - 4} ${to.y - 7 * sign}l4 ${6 * sign}l4 ${-6 * sign}`;
  }
  return arrow(kind, shaft, head);
}

/**
 * @param {Todo} todo
 * @param {Graph} graph
 */
function drawTodo(todo, { nodes, edges }) {
  const { priority, rest } = splitPriority(todo.text);
  const status = `${TODO_MARKS[todo.status] ?? ""} ${spelled(todo.status)}`;
  const label = present([status, priority, TODO_CLASSES[todo.task_class], todo.claimed_by]);
  const leadsTo = edges
    .filter((edge) => edge.from === todo.todo_id)
    .map((edge) => {
      const target = nodes.find((node) => node.todo_id === edge.to);
      return `It ${EDGE_KINDS[edge.kind] ?? edge.kind}: ${target?.text ?? edge.to}`;
    });
  const box = html(
    "div",
    `node ${todo.status}`,
    html("p", "label", label.join(" · ")),
    html("p", "text", rest),
    html("span", "spoken", leadsTo.join(". ")),
  );
  box.classList.toggle("for-user", todo.task_class.startsWith("user_"));
  box.title = [label.join(" · "), rest, todo.todo_id].join("\n");
  return box;
}

/**
 * @param {Todo[]} todos
 * @param {Graph} graph
 */
function drawGroup(todos, graph) {
  const { rows, routes, width } = layOut(todos, graph.edges);
  const height = rows.length * (BOX.height + GAP.y) - GAP.y;
  const boxes = rows.flat().flatMap(({ todo, x, layer }) => {
    const corner = { x: x - BOX.width / 2, y: layer * (BOX.height + GAP.y) };
    return todo ? [svg("foreignObject", { ...corner, ...BOX }, drawTodo(todo, graph))] : [];
  });
  const frame = { width, height, viewBox: `0 0 ${width} ${height}`, role: "group" };
  const drawing = svg("svg", frame, ...routes.map(drawEdge), ...boxes);
  // It shrinks to fit while it can still be read, and scrolls from there on.
  drawing.style.minWidth = `${width * 0.8}px`;
  return drawing;
}

/**
 * @param {Graph | undefined} graph
 * @param {string} goalId
 */
function graphView(graph, goalId) {
  if (!graph || graph.nodes.length + graph.omitted_node_count === 0) {
    return [html("p", "note", "This goal has no todos yet.")];
  }
  const groups = linkedGroups(graph);
  const unlinked = groups.filter((group) => group.length === 1).flat();
  const drawings = html(
    "div",
    "drawings",
    ...groups.filter((group) => group.length > 1).map((group) => drawGroup(group, graph)),
    unlinked.length > 0 && html("div", "unlinked", ...unlinked.map((t) => drawTodo(t, graph))),
  );
  Object.assign(drawings, { tabIndex: 0, role: "group", ariaLabel: "Todos and their links" });
  const legend = Object.entries(EDGE_KINDS).map(([kind, words]) => {
    const sample = arrow(kind, "M0 6H29", "M23 2l6 4l-6 4");
    return html(
      "span",
      "",
      svg("svg", { width: 32, height: 12, "aria-hidden": "true" }, sample),
      words,
    );
  });
  return [
    drawings,
    graph.edges.length > 0 && html("p", "note legend", ...legend),
    omission(graph.omitted_node_count, "todo", `todo list --goal-id ${goalId}`),
  ];
}

// Reading from the server

/** @typedef {{title: string, text: string, command?: string}} Notice */

/** A read that gave no result. */
class Failure extends Error {
  /**
   * @param {Notice} notice
   * @param {boolean} isFinal Asking again cannot help.
   */
  constructor(notice, isFinal = false) {
    super(notice.title);
    this.notice = notice;
    this.isFinal = isFinal;
  }
}

const session = {
  token: recall("token"),
  goalId: recall("goal"),
  /** @type {Date | undefined} */
  readAt: undefined,
  /** The server's own wording replaces it, since that names a `--runtime-root`. */
  fallback: "loopx status",
  /** Only the latest round may show what it read. */
  round: 0,
  timer: 0,
};

/**
 * A browser may refuse storage. The page then works until it is reloaded.
 * @param {string} key
 * @param {string} [replacement]
 */
function recall(key, replacement) {
  try {
    if (replacement) sessionStorage.setItem(key, replacement);
    return sessionStorage.getItem(key) ?? "";
  } catch {
    return replacement ?? "";
  }
}

/** @param {string} title */
function tokenFailure(title) {
  const text = "Open the whole address that the server printed. Each start makes a new token.";
  return new Failure({ title, text }, true);
}

/**
 * @template {keyof Reads} Name
 * @param {Name} name
 * @param {Record<string, string>} query
 * @returns {Promise<Reads[Name]>}
 */
async function read(name, query) {
  if (!session.token) throw tokenFailure("This address has no token");
  let response;
  let answer;
  try {
    response = await fetch(`/api/${name}?${new URLSearchParams(query)}`, {
      headers: { Authorization: `Bearer ${encodeURIComponent(session.token)}` },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer = await response.json();
  } catch {
    const text = "Start the server again and open its new address, or ask in a terminal:";
    throw new Failure({ title: "The server does not answer", text, command: session.fallback });
  }
  if (response.status === 401) throw tokenFailure("The server does not accept this token");
  if (answer.ok) return answer;
  const text = present([answer.error, answer.hint]).join(": ");
  throw new Failure({ title: "The state could not be read", text });
}

/** The goals in the order of `status`, which lists the most urgent few, and then the others. */
async function readGoals() {
  const { items, omitted_count } = (await read("status", { all: "true" })).attention_queue;
  const goals = new Map(
    items.map(({ goal_id, waiting_for_user: waits }) => {
      return [goal_id, waits.items.length + waits.omitted_count];
    }),
  );
  if (omitted_count > 0) {
    for (const { id } of (await read("registry", { limit: "1000" })).goals) {
      if (!goals.has(id)) goals.set(id, 0);
    }
  }
  return { goals, omitted: items.length + omitted_count - goals.size };
}

/** @param {string} goal_id */
async function readGoal(goal_id) {
  // `status` has a size limit, so a graph in the same answer would shorten the other lists.
  const [status, withGraph, history] = await Promise.all([
    read("status", { goal_id }),
    read("status", { goal_id, include_task_graph: "true" }),
    read("history", { goal_id, limit: "8" }),
  ]);
  const [goal] = status.attention_queue.items;
  if (!goal) return undefined;
  // Nobody should approve a question of which they saw only the start.
  const cut = goal.waiting_for_user.items.filter((wait) => wait.text.endsWith("…"));
  if (cut.length > 0) {
    const { todos } = await read("todo_list", { goal_id, role: "user" });
    for (const wait of cut) {
      wait.text = todos.find((todo) => todo.todo_id === wait.id)?.text ?? wait.text;
    }
  }
  const warnings = status.freshness_warnings.map((warning) => warning.message);
  const graph = withGraph.attention_queue.items[0]?.task_graph_projection;
  return { goal, warnings, graph, history, fallback: status.cli_fallback };
}

// The page

const picker = /** @type {HTMLSelectElement} */ (byId("goals"));

/**
 * @param {[id: string, waits: number][]} goals
 * @param {number} omitted
 */
function pickerView(goals, omitted) {
  const rest = html("option", "", `${counted(omitted, "more goal")} not shown`);
  rest.disabled = true;
  const options = goals.map(
    ([id, waits]) => new Option(waits ? `${id} (${waits} waiting)` : id, id),
  );
  return [...options, omitted > 0 && rest];
}

/**
 * @param {Notice | null} notice
 * @param {Date} [staleSince]
 */
function noticeView(notice, staleSince) {
  if (!notice) return [];
  const stale = staleSince && `What you see is stale, from ${staleSince.toLocaleString()}. `;
  return [
    html("p", "", html("strong", "", notice.title)),
    html("p", "muted", stale, notice.text),
    notice.command && copyable(notice.command),
  ];
}

/**
 * @param {string} label
 * @param {string} tone
 */
function connectionView(label, tone) {
  return [html("span", `state ${tone}`, label)];
}

/** @param {NonNullable<Awaited<ReturnType<typeof readGoal>>>} reading */
function showGoal({ goal, warnings, graph, history }) {
  const { goal_id, objective, status, user_todos, agent_todos, waiting_for_user: waits } = goal;
  const todos = {
    open_count: user_todos.open_count + agent_todos.open_count,
    done_count: user_todos.done_count + agent_todos.done_count,
  };
  show("summary", summaryView, { goal_id, objective, status }, todos, warnings);
  show("waits", waitsView, waits, goal_id);
  show("agents", agentsView, goal.agents);
  show("quota", quotaView, goal.quota);
  show("graph", graphView, graph, goal_id);
  show("runs", runsView, history);
  const count = waits.items.length + waits.omitted_count;
  document.title = `${count ? `(${count}) ` : ""}${goal_id} · loopx`;
}

/** @param {Failure} failure */
function showFailure({ notice }) {
  const isStale = !byId("goal").hidden;
  byId("goal").classList.toggle("stale", isStale);
  show("connection", connectionView, isStale ? "Stale" : "Not connected", "bad");
  show("notice", noticeView, notice, isStale ? session.readAt : undefined);
  document.title = isStale ? "Stale · loopx" : "loopx";
}

/** @type {Notice} */
const NO_GOALS = {
  title: "There are no goals yet",
  text: "Start one in a project, and it appears here:",
  command: "loopx start-goal --guided --goal-text 'Ship the parser'",
};

async function refresh() {
  clearTimeout(session.timer);
  const round = ++session.round;
  try {
    const { goals, omitted } = await readGoals();
    const [mostUrgent] = goals.keys();
    const goalId = goals.has(session.goalId) ? session.goalId : mostUrgent;
    const reading = goalId ? await readGoal(goalId) : undefined;
    if (round !== session.round) return;
    if (reading) {
      session.fallback = reading.fallback;
      showGoal(reading);
    }
    show("goals", pickerView, [...goals], omitted);
    show("connection", connectionView, "Live", "good");
    show("notice", noticeView, reading ? null : NO_GOALS);
    session.goalId = recall("goal", goalId);
    if (picker.value !== session.goalId) picker.value = session.goalId;
    byId("picker").hidden = goals.size < 2;
    byId("goal").hidden = !reading;
    byId("goal").classList.remove("stale");
    session.readAt = new Date();
  } catch (error) {
    if (round !== session.round) return;
    const notice = { title: "The page could not show the state", text: `${error}` };
    const failure = error instanceof Failure ? error : new Failure(notice);
    showFailure(failure);
    if (failure.isFinal) return;
  }
  if (!document.hidden) session.timer = setTimeout(refresh, REFRESH_MS);
}

/** Keeps the token out of the address bar, and so out of bookmarks and screenshots. */
function start() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) session.token = recall("token", token);
  history.replaceState(null, "", location.pathname);
  refresh();
}

picker.addEventListener("change", () => {
  session.goalId = picker.value;
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
// A restarted server's address may differ only in its token, which reloads nothing.
addEventListener("hashchange", start);
start();
