#!/usr/bin/env bash
# Compile the released program's own code against today's crates, whose released items must keep
# their paths and shapes.
#
#   check-released-runtime.sh
#
# Exit 0: it compiles. Exit 2: the released commit is not in this clone. Else cargo's exit code.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

released=5392ca781a9e0e7cc17d28c819c3fc4d66837f14
if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
  echo "error: the released commit $released is not in this clone;" \
    "if the clone is shallow, run \`git fetch --unshallow\`" >&2
  exit 2
fi

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Cargo rebuilds by modification time, so the extracted files get the current time.
git archive "$released" Cargo.toml runtime skills | tar -xm -C "$scratch"
# Use today's versions of the dependencies, which the target folder already holds.
cp Cargo.lock "$scratch"
# Rename the package, or it would share its build products with today's.
sed -i -e '0,/^name = "loopx"$/s//name = "loopx-released"/' -e '/^members = /d' \
  -e "/^loopx-/s|path = \"|&$PWD/|" "$scratch/Cargo.toml"
cargo check --manifest-path "$scratch/Cargo.toml" --target-dir "$target" --package loopx-released
