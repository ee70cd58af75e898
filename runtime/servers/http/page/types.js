// What the server's reads give. Only the keys that are used are listed; docs/ has them all.

/**
 * @typedef {{kind: string, id: string, text: string, note: string | null, holds: string | null,
 *   deferred_because: string | null, command: string | null,
 *   reject_command: string | null}} Ask
 * @typedef {{agent_id: string, state: string, activity: string, text: string | null,
 *   is_own: boolean, waits_because: string | null}} Agent
 * @typedef {{compute: number, window_hours: number, slot_minutes: number, allowed_slots: number,
 *   spent_slots: number}} Quota
 * @typedef {{todo_id: string, text: string, status: string, task_class: string,
 *   claimed_by?: string}} Todo
 * @typedef {{owner: string, expires_at: string, write_scopes: string[]}} Lease
 * @typedef {Todo & {standing: string, lease: Lease | null, next_due_at?: string, note?: string,
 *   reason?: string, resume_when?: string}} OpenTodo
 * @typedef {{todo_id: string, question: string, decision: string | null, reason: string | null,
 *   at: string | null}} Decided
 * @typedef {{from: string, to: string, kind: string}} Edge
 * @typedef {{nodes: Todo[], edges: Edge[], omitted_node_count: number}} Graph
 * @typedef {{goal_id: string, status: string, activity: string, waiting_count: number}} Heading
 * @typedef {Heading & {objective: string | null, at_rest: Ask | null, waiting_for_user: Ask[],
 *   agents: Agent[], todos: OpenTodo[], done_count: number, decisions: Decided[], quota: Quota,
 *   quota_returns_at: string | null, warnings: {message: string}[],
 *   task_graph_projection: Graph}} Goal
 * @typedef {{goals: Heading[], goal: Goal | null, start_command: string,
 *   cli_fallback: string}} Board
 * @typedef {{generated_at: string, classification: string, agent_id?: string,
 *   slots?: number, delivery_outcome?: string,
 *   operator_gate?: {gate: string, reason_summary: string},
 *   human_reward?: {reward: string, reason_summary: string}}} Run
 * @typedef {{runs: Run[], more_command: string | null}} Runs
 * @typedef {{receipt: string, recommended_action: string}} Preview
 * @typedef {{"": {user_decisions_allowed: boolean}, status_full: Board, history: Runs,
 *   operator_gate: Preview}} Calls
 * @typedef {{title: string, text: string, command?: string}} Notice
 * @typedef {Node | string | null | undefined | false} Child
 */

export {};
