// The package's binary for this machine.

const { existsSync } = require("node:fs");
const { join } = require("node:path");

const machine = `${process.platform}-${process.arch}`;
const binary = join(
  __dirname,
  "native",
  machine,
  process.platform === "win32" ? "loopx.exe" : "loopx",
);

if (!existsSync(binary)) {
  console.error(`error: this loopx-rs package has no binary for ${machine}`);
  console.error("hint: use a package that was made for this system, or build loopx with Cargo");
  process.exit(1);
}

module.exports = binary;
