// All that the stand-in can reach: two invented origins, and an imitation of X's search.

import { searchPage } from "./x.mjs";

/** What a page logs when a script looks at its content. */
export const DOM_READ = "stand-in: the DOM was read";
/** What a page logs to put the user in control, as a permission prompt does. */
export const PERMISSION_PROMPT = "stand-in: a permission prompt";

const ORIGINS = ["https://pages.test", "https://other.test"];

/** A script element that runs `action` in the page. */
function script(action, ...values) {
  return `<script>(${action})(...${JSON.stringify(values)})</script>`;
}

/** Like `script`, but so long after the load that a reader which does not wait reads too soon. */
function later(action, ...values) {
  const call = `(${action})(...${JSON.stringify(values)})`;
  return `<script>addEventListener("load", () => setTimeout(() => ${call}, 700))</script>`;
}

function image(width, height, attributes = "") {
  return `<img src="/quarters.svg?width=${width}&height=${height}" ${attributes}>`;
}

function gap(height) {
  return `<div style="height: ${height}px"></div>`;
}

function reportDomReads(report) {
  const watched = [
    [Document, "body title images documentElement querySelector querySelectorAll createTreeWalker"],
    [Element, "innerHTML querySelector querySelectorAll getClientRects getBoundingClientRect"],
    [HTMLElement, "innerText"],
    [Node, "textContent"],
  ];
  for (const [{ prototype }, names] of watched) {
    for (const name of names.split(" ")) {
      const { get, value } = Object.getOwnPropertyDescriptor(prototype, name);
      Object.defineProperty(prototype, name, {
        get() {
          console.log(report);
          return value ?? get.call(this);
        },
      });
    }
  }
}

/** Changes the page's address while its readiness is judged, the last moment before it is read. */
function moveOnceReady() {
  const { getClientRects } = Range.prototype;
  Range.prototype.getClientRects = function () {
    history.replaceState(null, "", "/moved");
    return getClientRects.call(this);
  };
}

function throwWhenRead(message) {
  Object.defineProperty(HTMLElement.prototype, "innerText", {
    get() {
      throw new Error(message);
    },
  });
}

/** A text of `10 * tens - 1` characters. */
const words = (tens) => "abcdefghi ".repeat(tens).trimEnd();
const SPINNER = `<div role="progressbar">Loading</div>`;

/** The pages by path. Each makes the body's HTML from the query's parameters. */
const PAGES = {
  "/plain":
    () => `<nav>Menu</nav><main><h1>Tea 茶</h1><div>Brew it.</div>${image(40, 20, 'alt="A pot"')}
    <div hidden>Unseen</div></main>`,
  "/echo": ({ text }) => `<pre>${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</pre>`,
  "/throws": ({ text }) => `<main>Text</main>${script(throwWhenRead, text)}`,
  "/late": () =>
    `<nav>Menu</nav><main></main>${later(() => document.querySelector("main").append("Arrived"))}`,
  "/spinner": () =>
    `<article>Teaser${SPINNER}</article>${later(() => {
      document.querySelector("article").textContent = "Whole";
    })}`,
  "/busy": () => `<div aria-busy="true"><main><article>Draft</article></main></div>`,
  "/busy-at-first": () =>
    PAGES["/busy"]() +
    later(() => {
      document.querySelector("article").textContent = "Final";
      document.querySelector("div").ariaBusy = "false";
    }),
  "/sidebar": () =>
    `<aside aria-busy="true"><article>${SPINNER}</article></aside><main><article>Hi</article>${SPINNER}</main>`,
  "/only-chrome": () =>
    `<header>Site</header><aside><article>Advert</article></aside>
    <main><p style="visibility: hidden">Unseen</p></main>`,
  "/watched": () => `<main>Private${image(40, 20)}</main>${script(reportDomReads, DOM_READ)}`,
  "/leaves": ({ to }) => `<main>${SPINNER}</main>${later((to) => location.assign(to), to)}`,
  "/moves": () => `<main>Private${image(40, 20)}</main>${script(moveOnceReady)}`,
  "/prompts": () =>
    `<main>${SPINNER}</main>${later((prompt) => console.log(prompt), PERMISSION_PROMPT)}`,
  "/long": ({ end }) => `<main>${words(10_000)}${end}</main>`,
  "/long-alt": () => `<main>Text${image(40, 20, `alt="${"a".repeat(511)}😀"`)}</main>`,

  "/image-only": () => `<main>${image(40, 20, 'alt="Alone"')}</main>`,
  "/gallery": () => {
    const images = Array.from({ length: 200 }, (_, n) => image(20, 20, `alt="No. ${n}"`));
    return `<main>Gallery${images.join("")}</main>`;
  },
  "/figures": () =>
    `<style>img:not([hidden]) { display: block }</style><main>Figures
    ${image(40, 20, "hidden")}
    ${image(40, 20, 'style="width: 4097px; height: 20px"')}
    ${image(40, 20, 'style="width: 1px; height: 20px"')}
    ${image(40, 20, 'alt="Widest" style="width: 4096px; height: 20px"')}
    ${gap(5000)}${image(60, 40, 'alt="Far" style="width: 120px; margin-left: 1500px"')}
    ${gap(15_000)}${image(64, 48, 'alt="Lazy" loading="lazy" width="64" height="48"')}
    ${image(40, 20, 'style="visibility: hidden"')}
    ${gap(1000)}</main>`,
  "/fading": () =>
    `<style>@keyframes show { to { opacity: 1 } }</style><main>Text
    <p style="opacity: 0; animation: show 2s step-end forwards">${image(40, 20, "")}</p></main>`,
  "/drifting": () =>
    `<style>@keyframes drift { to { top: 30000px } }</style><main style="height: 31000px">Text
    ${image(40, 20, 'style="position: relative; top: 0; animation: drift 60s linear"')}</main>`,
  "/stalled": () =>
    `<main>Text${gap(20_000)}<img src="/never" loading="lazy" width="40" height="20"></main>`,
};

/** Red and green above blue and black, so that a crop which is off by one pixel shows. */
function quarters({ width, height }) {
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}"
    viewBox="0 0 2 2" preserveAspectRatio="none" shape-rendering="crispEdges">
    <path d="M0 0h1v1H0z" fill="#f00"/><path d="M1 0h1v1H1z" fill="#0f0"/>
    <path d="M0 1h1v1H0z" fill="#00f"/><path d="M1 1h1v1H1z" fill="#000"/></svg>`;
}

function html(title, body) {
  return {
    headers: { "content-type": "text/html; charset=utf-8" },
    body: `<!doctype html><title>${title}</title><body>${body}`,
  };
}

/** The response for a URL; `undefined` where the request is to be aborted. */
export async function respond({ origin, pathname, searchParams }) {
  const query = Object.fromEntries(searchParams);
  const redirect = (location) => ({ status: 302, headers: { location } });
  if (origin === "https://x.com") {
    if (query.q === "signed out") return redirect("/i/flow/login");
    return html("X", searchPage(query, later));
  }
  if (!ORIGINS.includes(origin)) return undefined;
  switch (pathname) {
    case "/redirect":
      return redirect(query.to);
    case "/never":
      return new Promise(() => {});
    case "/quarters.svg":
      return { headers: { "content-type": "image/svg+xml" }, body: quarters(query) };
    default:
      return PAGES[pathname] && html(pathname.slice(1), PAGES[pathname](query));
  }
}
