#!/usr/bin/env bash
# Build this checkout, and let it install itself. Runs in bash 3.2.
#
# A clean checkout of main that is not ahead of its upstream becomes `loopx`. Anything else
# becomes `loopx-canary`. Arguments and variables go to `loopx self install`.
# LOOPX_BUILD_PROFILE=dev makes the build quick, and the program slow.
set -euo pipefail

TOP=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly TOP

# Runs git on this checkout, even when called from a hook of another repository.
checkout() {
  env -u GIT_DIR -u GIT_WORK_TREE -u GIT_INDEX_FILE git --no-optional-locks -C "$TOP" "$@" 2>/dev/null
}

# Prints why this checkout is only a canary, or nothing if it may become `loopx`.
doubt() {
  local changes ahead
  if [[ ! -e $TOP/.git ]] || ! changes=$(checkout status --porcelain --untracked-files=normal); then
    echo "is not a git checkout"
  elif [[ $changes ]]; then
    echo "has uncommitted changes"
  elif [[ $(checkout symbolic-ref HEAD) != refs/heads/main ]]; then
    echo "is not on main"
  elif ! ahead=$(checkout rev-list --count '@{upstream}..HEAD'); then
    echo "has no upstream"
  elif ((ahead)); then
    echo "is ahead of its upstream"
  fi
}

if ! command -v cargo >/dev/null; then
  echo "error: cargo is not installed, and building the checkout needs it" >&2
  exit 1
fi
# Only the build runs in the checkout: relative paths in variables are the caller's.
binary=$(cd "$TOP" && cargo build --profile "${LOOPX_BUILD_PROFILE:-release}" --locked --bin loopx \
  --message-format json-render-diagnostics |
  sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' | sed 's/\\\\/\\/g')

reason=$(doubt)
if [[ -z $reason ]]; then
  exec "$binary" self install --promote "$@"
fi
if [[ ${LOOPX_PROMOTE_DEFAULT:-auto} == auto ]]; then
  echo "note: '$TOP' $reason, so this is a canary; LOOPX_PROMOTE_DEFAULT=1 promotes it" >&2
fi
exec "$binary" self install --canary "$@"
