// Starts the Chromium of every browser test, with its background traffic turned off.

import { createRequire } from "node:module";

/** `playwright` is the folder of that package. Only the hosts in `reachable` resolve. */
export function launchChromium(playwright, executablePath, reachable = []) {
  const rules = ["MAP * ~NOTFOUND", ...reachable.map((host) => `EXCLUDE ${host}`)];
  return createRequire(import.meta.url)(playwright).chromium.launch({
    executablePath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      `--host-resolver-rules=${rules.join(", ")}`,
    ],
  });
}
