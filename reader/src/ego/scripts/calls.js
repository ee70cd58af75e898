// Calling Ego: within the deadline, and with its errors told apart by where they arose.

/** An error that Rust must tell from an ordinary one. */
export class Failure extends Error {
  /** @param {"timeout" | "missing" | "page_lost" | "unreachable"} outcome */
  constructor(outcome) {
    super(outcome);
    this.outcome = outcome;
  }
}

/** @param {unknown} error */
export function describe(error) {
  const { error_code, message } = /** @type {EgoError} */ (error ?? {});
  return { code: error_code, text: String(message ?? error) };
}

/**
 * Killing Ego's command may not stop the script, so no call starts, or is awaited, too late.
 * @template T
 * @param {Input} input
 * @param {() => Promise<T>} call
 * @returns {Promise<T>}
 */
export async function inTime({ deadline }, call) {
  const left = deadline - Date.now();
  if (left <= 0) throw new Failure("timeout");
  let timer;
  /** @type {Promise<never>} */
  const expiry = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Failure("timeout")), left);
  });
  try {
    return await Promise.race([call(), expiry]);
  } finally {
    clearTimeout(timer);
  }
}
