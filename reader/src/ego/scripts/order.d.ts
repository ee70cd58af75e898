// What passes between Rust and a script. `script.rs` and `outcome.rs` hold the other side.

interface Input {
  /** Starts the result line. No page ever sees it. */
  prefix: string;
  /** Milliseconds since the epoch. */
  deadline: number;
  /** In a private folder. */
  files: { opened: string; stopped: string; image: string };
  limits: Limits;
  order: Order;
}

/** Texts are in UTF-16 units. */
interface Limits {
  url: number;
  text: number;
  title: number;
  alt: number;
  excerpt: number;
  images: number;
  min_edge: number;
  max_edge: number;
}

type Order =
  | { op: "survey"; id: number | null }
  | { op: "create" | "look_up"; name: string }
  | { op: "finish"; name: string; id: number | null }
  | ReadOrder;

interface ReadOrder {
  op: "read";
  id: number;
  /** Null for a space that the operator reserved. */
  name: string | null;
  page: string;
  href: string;
  want: { kind: "text" } | { kind: "image"; index: number } | { kind: "posts"; max_posts: number };
}

interface Outcome {
  outcome: string;
  [field: string]: unknown;
}
