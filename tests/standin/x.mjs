// X's search page, with only the marks that a reader goes by.

const NOON = "2026-01-02T12:00:00.000Z";

function stamp(link, datetime = NOON) {
  return `<a href="${link}"><time ${datetime && `datetime="${datetime}"`}>1h</time></a>`;
}

function text(words) {
  const escaped = words.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<div data-testid="tweetText" style="white-space: pre-wrap">${escaped}</div>`;
}

function card(...parts) {
  return `<article data-testid="tweet"><a href="/someone">Profile</a>${parts.join("")}</article>`;
}

const CARDS = [
  card(
    `<a href="/ada/status/1/analytics">Views</a>`,
    stamp("/ada/status/1?s=20"),
    text('Look at "this"\nand this'),
    `<div role="link">${stamp("/quoted/status/9")}${text("The quoted post")}</div>`,
  ),
  card(stamp("https://twitter.com/ada/status/1"), text("A duplicate")),
  card(text("An advert, with no time")),
  card(stamp("https://other.test/eve/status/5"), text("Another origin")),
  card(stamp("/eve/status/6/photo/1"), text("Not a post's own address")),
  card(stamp("/sixteen_letters_/status/7"), text("No such handle")),
  `<div hidden>${card(stamp("/eve/status/8"), text("Hidden"))}</div>`,
  card(stamp("https://twitter.com/Bob_2/status/2", ""), "<video></video>"),
  card(
    stamp("/cy/status/3"),
    text(`${"a".repeat(3999)}😀`),
    `<div data-testid="tweetPhoto"></div>`,
  ),
];

const RESULTS = {
  cards: CARDS.join(""),
  many: Array.from({ length: 25 }, (_, n) => card(stamp(`/ada/status/${n}`))).join(""),
  nothing: `<div data-testid="emptyState">No results</div>`,
  adverts: card(text("An advert, with no time")),
  wall: `<div role="dialog">Sign in to X</div><div data-testid="emptyState" hidden></div>`,
};

/** The search page. A query that is not in `RESULTS` gets one post, which repeats the query. */
export function searchPage({ q = "wall", f = "top" }, later) {
  const results = RESULTS[q] ?? card(stamp(`/${f}/status/1`), text(q));
  const shell = "<nav>Signed in as @private</nav><main><h1>Search</h1>";
  if (q !== "cards") return `${shell}${results}</main>`;
  // The page's frame is readable before the results are there.
  const show = () => {
    document.querySelector("main").append(document.querySelector("template").content);
  };
  return `${shell}</main><template>${results}</template>${later(show)}`;
}
