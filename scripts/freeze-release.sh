#!/usr/bin/env bash
# Freeze what a released build leaves on disk, in a project and in the personal place, for
# tests/e2e/skills/released.rs.
#
#   freeze-release.sh BINARY [FOLDER]
#
# Writes project.json and personal.json to FOLDER, by default tests/fixtures/released. The same
# binary gives the same bytes. Needs Linux, git, strace and Python.
set -euo pipefail

if (($# < 1 || $# > 2)) || [[ ! -x $1 ]]; then
  echo "usage: ${0##*/} BINARY [FOLDER]" >&2
  exit 2
fi
binary=$(realpath "$1")
scripts=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
out=$(realpath -m "${2:-$scripts/../tests/fixtures/released}")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
home=$scratch/home pack=$scratch/pack states=$scratch/states
data=$home/.local/share/loopx-rs
# The lock file cannot hold a placeholder, since journals record its digest. So it holds this fixed
# address, which git maps to the pack.
url=file:///frozen/pack
isolated=(env -i "HOME=$home" "PATH=$PATH" GIT_CONFIG_NOSYSTEM=1
  GIT_{AUTHOR,COMMITTER}_{NAME=Tester,EMAIL=tester@example.invalid,DATE=2020-01-01T00:00:00Z})
umask 022

fail() {
  echo "error: $1" >&2
  exit 1
}

# exits CODE COMMAND...
exits() {
  local status=0
  { "${isolated[@]}" "${@:2}"; } &>"$scratch/log" || status=$?
  ((status == $1)) || fail "\`${*:2}\` exited with $status: $(cat "$scratch/log")"
}

# skills CODE ARGUMENT...
skills() {
  exits "$1" "$binary" skills "${@:2}" "${scope[@]}"
}

# publish VERSION NAME...
publish() {
  local name
  for name in "${@:2}"; do
    mkdir -p "$pack/$name"
    printf '%s\n' --- "name: $name" "description: The $name skill." --- \
      "Boil." "" "Version $1." >"$pack/$name/SKILL.md"
    echo "Steep $1." >"$pack/$name/steep.sh"
    chmod +x "$pack/$name/steep.sh"
  done
  exits 0 git -C "$pack" add --all
  exits 0 git -C "$pack" commit --message "Version $1"
}

keep() {
  cp -a "$home" "$states/$1"
}

# The folder of a root's next generation.
next_generation() {
  local work=${1%/*}/.loopx-work/skills last
  last=$(find "$work" -mindepth 1 -maxdepth 1 -name '[0-9]*' -printf '%f\n' | sort -n | tail -n 1)
  echo "$work/$((last + 1))"
}

# killed STATE PATH PENDING UNCOMMITTED: kills the update before its first rename of PATH, which
# must leave so many roots pending and so many shared journals uncommitted.
killed() {
  exits 137 strace -o /dev/null -P "$2" -e inject=renameat2:signal=KILL \
    "$binary" skills update tea mint "${scope[@]}"
  local left
  left="$(find "$home" -name journal.json | wc -l) $(find "$data" -name '*.journal.json' | wc -l)"
  [[ $left == "$3 $4" ]] || fail "the kill for $1 left \`$left\` journals, not \`$3 $4\`"
  keep "$1"
  rm -rf "$home"
  cp -a "$states/old" "$home"
  cd "$top"
}

# freeze NAME TOP COPIES [FLAG]
freeze() {
  local top=$2 real=$2/.agents/skills copies=$3 scope=("${@:4}") marked
  rm -rf "$home" "$pack" "$states"
  mkdir -p "$top" "$home/.claude" "$states" "$out"
  cd "$top"
  exits 0 git config --global "url.$pack.insteadOf" "$url"
  exits 0 git init --initial-branch=main "$pack"

  publish 1 tea sage mint
  skills 0 add "$url" --skill tea --skill sage --host claude-code
  skills 0 add "$url" --skill mint --host roo --copy
  sed -i 's/Boil\./My accepted line./' "$real/mint/SKILL.md"
  skills 0 accept mint
  echo "My displaced line." >>"$real/tea/SKILL.md"
  skills 0 sync --force
  sed -i 's/Version 1\./My conflicting line./' "$real/sage/SKILL.md"
  publish 2 tea sage mint rose
  skills 1 update sage --merge
  marked=$(find "$top" -name SKILL.md.conflict)
  sed -i '/^=======/a My half-made resolution.' "$marked"
  keep earlier

  # This changes every root, the lock file and the patch.
  skills 0 add "$url" --skill tea --skill mint --skill rose
  publish 3 tea mint
  keep old

  killed half-published "$copies/mint" 3 1
  killed committed "$(next_generation "$real")/record.json" 3 0
  killed partly-recorded "$(next_generation "$copies")/record.json" 2 0
  skills 0 update tea mint
  keep new

  rm -rf "$states"/*/.gitconfig "$states"/*/.local/share/loopx-rs/sources
  python3 "$scripts/freeze.py" "$home" \
    "$states"/{earlier,old,half-published,committed,partly-recorded,new} >"$scratch/$1.json"
  if grep -F "${scratch##*/}" "$scratch/$1.json"; then fail "a path of this machine is left"; fi
  mv "$scratch/$1.json" "$out"
}

freeze project "$home/app" "$home/app/.roo/skills"
freeze personal "$home" "$home/.roo/skills" --global
