#!/usr/bin/env bash
# Kill or fail a three-skill upgrade at its mutating syscalls, and judge what is left: an `add`
# in one root, then an `update` of two roots and the lock file.
#
#   sweep-upgrade.sh BINARY [MAX_POINTS]
#
# Tries every point, or about MAX_POINTS for each fault, half in each upgrade. Fails unless
# every fault ends with bad=0 and stray=0. Needs Linux and strace.
set -euo pipefail

if (($# < 1 || $# > 2)) || [[ ! -x $1 ]]; then
  echo "usage: ${0##*/} BINARY [MAX_POINTS]" >&2
  exit 2
fi
binary=$(realpath "$1")
max_points=$(((${2:-1000000} + 1) / 2))

# sweep.py runs this with sh, in the scratch HOME, before each point.
setup=$(
  cat <<'SETUP'
write_pack() {
  for name in alpha beta gamma; do
    skill=pack/$name
    mkdir -p "$skill/references" "$skill/scripts"
    printf '%s\n' --- "name: $name" "description: The $name skill." --- "Version $1." \
      >"$skill/SKILL.md"
    echo "The same in both versions." >"$skill/references/stable.md"
    echo "Only in version $1." >"$skill/references/only-v$1.md"
    printf '%s\n' '#!/bin/sh' "echo $name $1" >"$skill/scripts/run.sh"
    chmod +x "$skill/scripts/run.sh"
  done
}
write_pack 1
"$BINARY" skills add "$HOME/pack" $ADD_FLAGS
rm -r pack
write_pack 2
SETUP
)

log=$(mktemp)
trap 'rm -f "$log"' EXIT
failed=0

# sweep NAME ADD_FLAGS SWEEP_ARGUMENT...
sweep() {
  local name=$1 add_flags=$2 fault status summary
  shift 2
  for fault in kill ENOSPC EIO; do
    status=0
    python3 "$(dirname "${BASH_SOURCE[0]}")/sweep.py" --fault "$fault" --max-points "$max_points" \
      --setup "$setup" --env "BINARY=$binary" --env "ADD_FLAGS=$add_flags" \
      --root .agents/skills --file .agents/skills/.loopx-skills.json "$@" >"$log" || status=$?
    summary=$(grep '^fault=' "$log" || true)
    # sweep.py only notes a stray SKILL.md, but some hosts would load one as a skill.
    if ((status == 0)) && [[ $summary == *' bad=0 '*' stray=0 stray_after_rerun=0 '* ]]; then
      echo "$name: $summary"
    else
      cat "$log"
      echo "error: the sweep of $name with $fault failed" >&2
      failed=1
    fi
  done
}

sweep add '--skills-dir .agents/skills' \
  -- "$binary" skills add '{home}/pack' --skills-dir '{home}/.agents/skills'
sweep update '--global --host codex --host claude-code --copy' \
  --root .claude/skills --file .claude/skills/.loopx-skills.json --file .agents/loopx-skills.lock \
  -- "$binary" skills update --global
exit "$failed"
