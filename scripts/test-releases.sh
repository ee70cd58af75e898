#!/usr/bin/env bash
# Package two versions of this checkout, for the tests of updates.
#
#   export LOOPX_TEST_RELEASES=$(scripts/test-releases.sh [--profile dev])
#
# Prints a folder with old/ (0.1.0) and new/ (0.2.0). Arguments go to package.sh.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

folder=${CARGO_TARGET_DIR:-target}/test-releases
unset LOOPX_BUILD_REPO
LOOPX_BUILD_VERSION=0.2.0 scripts/package.sh --out "$folder/new" "$@" >&2
LOOPX_BUILD_VERSION=0.1.0 scripts/package.sh --out "$folder/old" "$@" >&2
cd "$folder" && pwd
