#!/usr/bin/env bash
# Upgrade three skills with loopx and with other installers: once with an edit, and under power cuts.
#
#   compare-upgrades.sh BINARY [MAX_POINTS]
#
# Prints a line for each. Needs what test-power-cuts.sh needs, and the peers.
set -euo pipefail

binary=$(realpath "${1:?usage: compare-upgrades.sh BINARY [MAX_POINTS]}")
scripts=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
peers=$("$scripts/peers.sh")
path=$peers/node/bin:$peers/npm/node_modules/.bin:$peers/apm/bin:/usr/bin:/bin

# shellcheck disable=SC2016 # It is run in the scratch home.
pack='write_pack() {
  for name in mint sage tea; do
    mkdir -p "pack/skills/$name"
    printf "%s\n" --- "name: $name" "description: The $name skill." --- "$1" >"pack/skills/$name/SKILL.md"
    echo "$1" >"pack/skills/$name/notes.md"
  done
}
mkdir app && cd app && write_pack one'

# compare NAME RECOVERY COMMAND...
compare() {
  local name=$1 recovery=$2 command home variables=("PATH=$path" DO_NOT_TRACK=1 UV_THREADPOOL_SIZE=1)
  printf -v command '%q ' "${@:3}"
  local setup="$pack && $command && write_pack two"
  home=$(mktemp -d)
  env -i -C "$home" "HOME=$home" "${variables[@]}" unshare --net sh -c \
    "$setup && echo MINE >>.agents/skills/tea/SKILL.md && { $command || true; }" >/dev/null 2>&1
  grep -q two "$home/app/.agents/skills/sage/SKILL.md" || { echo "error: $name did not upgrade" >&2 && exit 1; }
  echo "$name: the edit is $(grep -q MINE "$home/app/.agents/skills/tea/SKILL.md" && echo kept || echo lost)"
  rm -rf "$home"
  unshare --net python3 -B "$scripts/powercut.py" --fs ext4 --max-points "$points" \
    "${variables[@]/#/--env=}" --setup "$setup" --recover "$recovery" --root app/.agents/skills \
    -- env -C app "${@:3}" | sed -n "s/^fs=/$name: &/p" || true
}

points=${2:-20}
compare loopx "env -C app $(printf %q "$binary") skills recover" "$binary" skills add ./pack --host codex
compare skills true skills add ./pack --yes --agent codex
compare apm true apm install ./pack/skills/{mint,sage,tea} --target codex
