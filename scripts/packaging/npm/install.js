// npm's install script: refreshes the installing user's skills. Its failure fails no install.

const { spawnSync } = require("node:child_process");
const { linkSync, renameSync } = require("node:fs");
const { userInfo } = require("node:os");
const { join } = require("node:path");

const binary = require("./binary.js");

/** Spares each run the start of Node. Other managers, and Windows, run that file with Node. */
function replaceLauncher() {
  if (process.platform === "win32" || !process.env.npm_config_user_agent?.startsWith("npm/"))
    return;
  const launcher = join(__dirname, "bin", "loopx");
  linkSync(binary, `${launcher}.new`);
  renameSync(`${launcher}.new`, launcher);
}

function refreshSkills() {
  // A project's own version, or one that npx fetched, must not replace the user's skills.
  if (process.env.npm_config_global !== "true" && process.env.npm_config_location !== "global")
    return;
  const { SUDO_UID, SUDO_GID } = process.env;
  // Under sudo they are the caller's skills, and must not become root's files.
  if (process.getuid?.() === 0 && SUDO_UID && SUDO_GID) {
    process.setgroups?.([]);
    process.setgid?.(Number(SUDO_GID));
    process.setuid?.(Number(SUDO_UID));
    process.env.HOME = userInfo().homedir;
  }
  const { status, error } = spawnSync(binary, ["hook", "post-upgrade"], { stdio: "inherit" });
  if (status !== 0)
    throw error ?? new Error("to refresh the skills, run `loopx hook post-upgrade`");
}

for (const step of [replaceLauncher, refreshSkills]) {
  try {
    step();
  } catch (error) {
    console.warn(`warning: ${error instanceof Error ? error.message : error}`);
  }
}
