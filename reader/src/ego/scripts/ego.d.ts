// The part of Ego's 2.x API that the reader uses. Times are in milliseconds.

interface EgoSpaceEntry {
  id: number;
  name: string;
  createdBy: "agent" | "user";
  ownership: "agent" | "agentDelegatedToUser" | "user";
}

interface EgoTaskSpace {
  spaceId: number;
  /** Lazy: a bad label fails on first use. */
  page(label: string): EgoPage;
  finish(options: { keep: "all" | string[] }): Promise<unknown>;
}

/** In CSS pixels, relative to the document. */
interface EgoClip {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A function travels as its source, so it can use nothing but its argument. */
interface EgoPage {
  goto(url: string, options?: { timeout?: number }): Promise<unknown>;
  evaluate<A, R>(run: (argument: A) => R, argument: A): Promise<R>;
  waitForFunction<A>(
    test: (argument: A) => boolean,
    argument: A,
    options?: { timeout?: number },
  ): Promise<true>;
  screenshot(options: { path: string; clip?: EgoClip }): Promise<string>;
}

interface EgoError {
  message?: string;
  /** Only on native errors, and stable, unlike the text. */
  error_code?: string;
}

/** Includes the user's own spaces. */
declare function listTaskSpaces(): Promise<EgoSpaceEntry[]>;
/** A name reuses or creates; a number never creates. */
declare function taskSpace(nameOrId: string | number): Promise<EgoTaskSpace>;
