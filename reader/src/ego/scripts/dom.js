// What runs inside the page. Each function travels alone, so none can call another, and each starts
// with the fence: `location` is the one thing that a page cannot forge.

// biome-ignore-all lint/performance/useDomNodeTextContent: only rendered text is to be read

/** @param {{href: string}} _ @returns {Outcome | null} */
export function departure({ href }) {
  return location.href === href ? null : { outcome: "moved", url: location.href };
}

/** @param {{href: string, acceptsImage: boolean}} _ */
export function isReadable({ href, acceptsImage }) {
  if (location.href !== href) return true;
  const roles = ["complementary", "navigation", "banner", "contentinfo"];
  const ancillary = `aside,nav,header,footer,${roles.map((role) => `[role="${role}"]`)}`;
  /** @param {ParentNode} scope @param {string} selector */
  const find = (scope, selector) =>
    [...scope.querySelectorAll(selector)].filter((element) => !element.closest(ancillary));
  /** @param {Element} element @param {Element | Range} extent */
  const isVisible = (element, extent = element) =>
    extent.getClientRects().length > 0 && getComputedStyle(element).visibility !== "hidden";
  /** @param {Element} root */
  const hasText = (root) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      const parent = node.parentElement;
      if (!parent || !node.nodeValue?.trim() || parent.closest(ancillary)) continue;
      range.selectNodeContents(node);
      if (isVisible(parent, range)) return true;
    }
    return false;
  };
  /** @param {Element} root */
  const hasImage = (root) =>
    /** @type {HTMLImageElement[]} */ (find(root, "img")).some(
      (img) => img.complete && img.naturalWidth > 0 && img.naturalHeight > 0 && isVisible(img),
    );
  const [main] = find(document, 'main,[role="main"]');
  const articles = find(main ?? document, "article");
  return (articles.length > 0 ? articles : [main ?? document.body]).some(
    (root) =>
      root &&
      !root.closest('[aria-busy="true"]') &&
      (hasText(root) || (acceptsImage && hasImage(root))) &&
      !find(root, '[role="progressbar"],[aria-busy="true"]').some((sign) => isVisible(sign)),
  );
}

/** @param {{href: string, limits: Limits}} _ @returns {Outcome} */
export function extractText({ href, limits }) {
  if (location.href !== href) return { outcome: "moved", url: location.href };
  /** @param {string} text @param {number} units */
  const cut = (text, units) =>
    text.slice(0, (text.codePointAt(units - 1) ?? 0) > 0xffff ? units - 1 : units);
  const text = document.body?.innerText ?? "";
  const images = [...document.images];
  return {
    outcome: "text",
    url: location.href,
    // Just enough for a title that is too long to be seen as such.
    title: cut(document.title, limits.title + 2),
    text: cut(text, limits.text),
    truncated: text.length > limits.text,
    image_count: images.length,
    images: images.slice(0, limits.images).map((image, index) => ({
      index,
      alt: cut(image.alt, limits.alt),
      natural_width: image.naturalWidth,
      natural_height: image.naturalHeight,
    })),
  };
}

/** @param {{href: string, index: number}} _ */
export function hasLoaded({ href, index }) {
  if (location.href !== href) return true;
  const image = document.images[index];
  // One that fades in has not come yet. One that never does would give blank pixels.
  for (let /** @type {Element | null} */ node = image ?? null; node; node = node.parentElement) {
    if (getComputedStyle(node).opacity === "0") return false;
  }
  return !!image && image.complete && image.naturalWidth > 1 && image.naturalHeight > 1;
}

/**
 * @param {{href: string, index: number, limits: Limits, centres: boolean}} _
 * @returns {{refusal: Outcome} | {source: string, alt: string, isHidden: boolean, clip: EgoClip}}
 */
export function locateImage({ href, index, limits, centres }) {
  if (location.href !== href) return { refusal: { outcome: "moved", url: location.href } };
  const image = document.images[index];
  if (!image) return { refusal: { outcome: "no_image" } };
  if (centres) image.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  const { x, y, width, height } = image.getBoundingClientRect();
  const splitsPair = (image.alt.codePointAt(limits.alt - 1) ?? 0) > 0xffff;
  return {
    source: image.currentSrc,
    alt: image.alt.slice(0, splitsPair ? limits.alt - 1 : limits.alt),
    isHidden: getComputedStyle(image).visibility !== "visible",
    clip: { x: x + scrollX, y: y + scrollY, width, height },
  };
}

/** @param {{href: string}} _ */
export function hasResults({ href }) {
  if (location.href !== href) return true;
  const signs = 'article[data-testid="tweet"],[data-testid="emptyState"]';
  return [...document.querySelectorAll(signs)].some((sign) => sign.getClientRects().length > 0);
}

/** @param {{href: string, limits: Limits, most: number}} _ @returns {Outcome} */
export function extractPosts({ href, limits, most }) {
  if (location.href !== href) return { outcome: "moved", url: location.href };
  /** @param {string} selector */
  const shown = (selector) =>
    [...document.querySelectorAll(selector)].filter((found) => found.getClientRects().length > 0);
  const status = /^https:\/\/(?:x|twitter)\.com\/(\w{1,15})\/status\/(\d{1,25})$/;
  const posts = new Map();
  for (const card of shown('article[data-testid="tweet"]')) {
    // A quoted post's time comes later than the card's own.
    const time = card.querySelector("time");
    const link = time?.closest("a[href]");
    if (!time || !(link instanceof HTMLAnchorElement)) continue;
    const [, handle, id] = status.exec(link.origin + link.pathname) ?? [];
    const url = `https://x.com/${handle}/status/${id}`;
    if (!id || posts.has(url)) continue;
    /** @type {HTMLElement | null} */
    const body = card.querySelector('[data-testid="tweetText"]');
    const text = body?.innerText ?? "";
    const splitsPair = (text.codePointAt(limits.excerpt - 1) ?? 0) > 0xffff;
    posts.set(url, {
      url,
      author_handle: handle,
      published_at: time.getAttribute("datetime"),
      excerpt: text.slice(0, splitsPair ? limits.excerpt - 1 : limits.excerpt),
      excerpt_truncated: text.length > limits.excerpt,
      media_present: card.querySelector('video,[data-testid="tweetPhoto"]') !== null,
    });
  }
  const isEmpty = shown('[data-testid="emptyState"]').length > 0;
  if (posts.size === 0 && !isEmpty) return { outcome: "not_ready" };
  const found = {
    posts: [...posts.values()].slice(0, most),
    empty_state_observed: isEmpty,
    more_loaded_posts: posts.size > most,
  };
  return { outcome: "posts", url: location.href, found };
}
