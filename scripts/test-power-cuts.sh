#!/usr/bin/env bash
# Cut the power under an add, an update, an accept and a rollback of a whole project: the real
# root, a host with links, a host with copies, the lock file and a patch.
#
#   test-power-cuts.sh BINARY [MAX_POINTS]
#
# Tries every point, or MAX_POINTS for each command on each filesystem. Fails unless no cut is bad,
# and the control, which drops the flushes, finds bad ones. LOOPX_TEST_FILESYSTEMS names fewer
# than "ext4 xfs btrfs". Needs root, loop devices, strace, e2fsprogs, xfsprogs and btrfs-progs.
set -euo pipefail

if (($# < 1 || $# > 2)) || [[ ! -x $1 || ! ${2:-1} =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: ${0##*/} BINARY [MAX_POINTS]" >&2
  exit 2
fi
binary=$(realpath "$1")
max_points=${2:-1000000}

# powercut.py runs this with sh, in the scratch HOME, and then a command's own preparation.
project=$(
  cat <<'SETUP'
skills() { "$BINARY" skills "$@"; }
write_pack() {
  version=$1
  shift
  rm -rf pack
  for name in "$@"; do
    mkdir -p "pack/$name/scripts"
    printf '%s\n' --- "name: $name" "description: The $name skill." --- \
      Boil. "" "Version $version." >"pack/$name/SKILL.md"
    echo "echo $name" >"pack/$name/scripts/v$version.sh"
    chmod +x "pack/$name/scripts/v$version.sh"
  done
}
mkdir .claude app
cd app
write_pack 1 tea sage mint
skills add pack --skill tea --skill sage --host claude-code
skills add pack --skill mint --host roo --copy
sed -i s/Boil/Simmer/ .agents/skills/mint/SKILL.md
skills accept mint
SETUP
)

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
failed=0

# expect STATUS PATTERN LABEL POWERCUT_ARGUMENT...
expect() {
  local status=0 summary log=$logs/$fs
  python3 -B "$(dirname "${BASH_SOURCE[0]}")/powercut.py" --fs "$fs" --max-points "$max_points" \
    --env "BINARY=$binary" --recover "env -C app \"\$BINARY\" skills recover" \
    --root=app/.{agents,claude,roo}/skills --file=app/.{agents,roo}/skills/.loopx-skills.json \
    --file=app/loopx-skills.{lock,mint.patch} "${@:4}" >"$log" || status=$?
  # A crash of the tool exits 1 too, but prints no summary.
  summary=$(grep '^fs=' "$log" || true)
  if ((status == $1)) && [[ $summary =~ $2 ]]; then
    echo "$3: $summary"
  else
    cat "$log"
    echo "error: $3 on $fs exited with $status, and should exit with $1 and print \`$2\`" >&2
    failed=1
  fi
}

# cut_under PREPARATION COMMAND [ARGUMENT...]
cut_under() {
  local arguments=(--setup "$project"$'\n'"$1")
  # A rollback cannot be undone. There the second run, which goes further back, tests the history.
  [[ $2 == rollback ]] || arguments+=(--undo "env -C app \"\$BINARY\" skills rollback")
  arguments+=(-- env -C app "$binary" skills "${@:2}")
  expect 0 ' bad=0 ' "$2" "${arguments[@]}"
  expect 1 ' not_durable=[1-9]' "$2 without flushes" --drop-flushes "${arguments[@]}"
}

test_on() {
  local fs=$1
  # The add makes one link and removes another, and rewrites the patch; the rollback undoes that.
  cut_under 'write_pack 2 tea mint rose' add pack
  cut_under 'write_pack 2 tea sage mint' update
  cut_under 'echo Stir. >>.agents/skills/mint/SKILL.md' accept mint
  cut_under 'write_pack 2 tea mint rose; skills add pack' rollback
  return "$failed"
}

# Much of the time goes in waiting for mounts, so the filesystems go on side by side.
jobs=()
for name in ${LOOPX_TEST_FILESYSTEMS:-ext4 xfs btrfs}; do
  test_on "$name" &
  jobs+=($!)
done
for job in "${jobs[@]}"; do
  wait "$job" || failed=1
done
exit "$failed"
