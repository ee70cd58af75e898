// A stand-in for the Ego app, which has no Linux build: a Chromium that outlives the runs of
// `ego-browser` and holds their spaces.
//
//   node browser.mjs PLAYWRIGHT CHROMIUM FOLDER
//
// It writes two commands, FOLDER/{open,piped}/ego-browser, which reach it on a socket in FOLDER.
// A test plays the user with JSON-RPC lines on stdin, and ends it all by closing that.

import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { launchChromium } from "./chromium.mjs";
import { respond } from "./site.mjs";
import { Spaces } from "./spaces.mjs";

const [playwright, executablePath, folder] = process.argv.slice(2);

/**
 * Answers every request from `site.mjs`. Playwright's own routes would miss a redirect's second
 * request.
 */
async function interceptEveryRequest(browser) {
  const session = await browser.newBrowserCDPSession();
  session.on("Fetch.requestPaused", async ({ requestId, request }) => {
    const response = await respond(new URL(request.url));
    const sent = response
      ? session.send("Fetch.fulfillRequest", {
          requestId,
          responseCode: response.status ?? 200,
          responseHeaders: Object.entries(response.headers).map(([name, value]) => ({
            name,
            value,
          })),
          body: Buffer.from(response.body ?? "").toString("base64"),
        })
      : session.send("Fetch.failRequest", { requestId, errorReason: "BlockedByClient" });
    // The tab may have moved on.
    await sent.catch(() => {});
  });
  await session.send("Fetch.enable");
}

/** Writes an `ego-browser` command that hides the caller's environment and directory. */
function writeCommand(launcher, socket) {
  const words = [process.execPath, join(import.meta.dirname, "cli.mjs"), socket, launcher];
  const quoted = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  mkdirSync(join(folder, launcher), { recursive: true });
  const script = `#!/bin/sh\ncd / && exec /usr/bin/env -i ${quoted} "$@"\n`;
  writeFileSync(join(folder, launcher, "ego-browser"), script, { mode: 0o755 });
}

function serveRun(spaces, run) {
  // A run may be killed at any time.
  const lines = createInterface({ input: run }).on("error", () => {});
  run.on("error", () => {});
  lines.on("line", async (line) => {
    const { id, method, parameters } = JSON.parse(line);
    const reply = await spaces[method](parameters).then(
      (value) => ({ value }),
      ({ message, code, error_code }) => ({ error: { message, code, error_code } }),
    );
    run.write(`${JSON.stringify({ id, ...reply })}\n`);
  });
}

const browser = await launchChromium(playwright, executablePath);
try {
  await interceptEveryRequest(browser);
  const context = await browser.newContext({ viewport: { width: 800, height: 600 } });
  // The first tab opens slowly, so open it now as the user's, and not during a timed read.
  await (await context.newPage()).goto("https://pages.test/plain", { timeout: 0 });
  const spaces = new Spaces(context);
  const socket = join(folder, "socket");
  for (const launcher of ["open", "piped"]) writeCommand(launcher, socket);
  await once(createServer((run) => serveRun(spaces, run)).listen(socket), "listening");

  const user = { look() {}, hand_back: () => spaces.handBack(), quit: () => spaces.quit() };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method } = JSON.parse(line);
    await user[method]();
    console.log(JSON.stringify({ id, result: await spaces.record() }));
  }
} finally {
  await browser.close();
}
process.exit();
