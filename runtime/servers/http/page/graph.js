// The task graph, in layers from top to bottom.

import { html, present, svg } from "./dom.js";
import { counted, spelled, splitPriority } from "./words.js";

/** @import {Edge, Graph, Todo} from "./types.js" */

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

/** @param {Graph} graph */
export function graphView(graph) {
  if (graph.nodes.length + graph.omitted_node_count === 0) {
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
    graph.omitted_node_count > 0 &&
      html(
        "p",
        "note",
        `${counted(graph.omitted_node_count, "more todo")} not drawn. All open ones are listed above.`,
      ),
  ];
}
