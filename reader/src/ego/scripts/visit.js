// One visit to a page, in a space that is known to be the agent's.

import { describe, Failure, inTime } from "./calls.js";
import {
  departure,
  extractPosts,
  extractText,
  hasLoaded,
  hasResults,
  isReadable,
  locateImage,
} from "./dom.js";

const NAVIGATION_MS = 15000;
const WAIT_MS = 10000;

/** @param {Input} input @param {ReadOrder} order @param {EgoPage} tab @returns {Promise<Outcome>} */
export async function visit(input, order, tab) {
  const { href } = order;
  try {
    await inTime(input, () => tab.goto(href, { timeout: NAVIGATION_MS }));
  } catch (error) {
    const { code, text } = describe(error);
    const isLost = !code && /page label not found: p\d|page p\d+ was closed/.test(text);
    throw isLost ? new Failure("page_lost") : error;
  }
  try {
    return await extract(input, order, tab);
  } catch (error) {
    if (error instanceof Failure || describe(error).code) throw error;
    // A navigation also fails the evaluation that it interrupts.
    const moved = await inTime(input, () => tab.evaluate(departure, { href }));
    if (moved) return moved;
    throw error;
  }
}

/** @param {Input} input @param {ReadOrder} order @param {EgoPage} tab @returns {Promise<Outcome>} */
async function extract(input, { href, want }, tab) {
  const { limits } = input;
  const acceptsImage = want.kind === "image";
  const isReady = await comesTrue(input, tab, isReadable, { href, acceptsImage });
  // X's results may be there while the rest of its page still spins.
  if (want.kind === "posts") {
    if (!(await comesTrue(input, tab, hasResults, { href }))) return { outcome: "not_ready" };
    const most = want.max_posts;
    return inTime(input, () => tab.evaluate(extractPosts, { href, limits, most }));
  }
  if (!isReady) return { outcome: "not_ready" };
  if (want.kind === "image") return capture(input, tab, href, want.index);
  return inTime(input, () => tab.evaluate(extractText, { href, limits }));
}

/**
 * False only after a timeout of the wait itself.
 * @template A
 * @param {Input} input @param {EgoPage} tab @param {(argument: A) => boolean} test @param {A} argument
 */
async function comesTrue(input, tab, test, argument) {
  try {
    await inTime(input, () => tab.waitForFunction(test, argument, { timeout: WAIT_MS }));
    return true;
  } catch (error) {
    const { code, text } = describe(error);
    if (!code && text.includes("page.waitForFunction timed out after")) return false;
    throw error;
  }
}

/**
 * @param {Input} input @param {EgoPage} tab @param {string} href @param {number} index
 * @returns {Promise<Outcome>}
 */
async function capture(input, tab, href, index) {
  const { limits, files } = input;
  /** @param {boolean} centres */
  const locate = (centres) =>
    inTime(input, () => tab.evaluate(locateImage, { href, index, limits, centres }));
  // A lazy image loads only once it is in view, and may then shift the layout.
  const first = await locate(true);
  if ("refusal" in first) return first.refusal;
  if (!(await comesTrue(input, tab, hasLoaded, { href, index }))) return { outcome: "no_image" };
  const before = await locate(true);
  if ("refusal" in before) return before.refusal;
  const { clip } = before;
  /** @param {number} edge */
  const fits = (edge) => edge >= limits.min_edge && edge <= limits.max_edge;
  const isOffPage = clip.x + clip.width <= 0 || clip.y + clip.height <= 0;
  if (before.isHidden || isOffPage || !fits(clip.width) || !fits(clip.height)) {
    return { outcome: "bad_bounds" };
  }
  await inTime(input, () => tab.screenshot({ path: files.image, clip }));
  const after = await locate(false);
  const sides = /** @type {const} */ (["x", "y", "width", "height"]);
  const isStill =
    !("refusal" in after) &&
    !after.isHidden &&
    after.source === before.source &&
    sides.every((side) => after.clip[side] === clip[side]);
  return isStill
    ? { outcome: "image", url: href, index, alt: before.alt }
    : { outcome: "unsteady" };
}
