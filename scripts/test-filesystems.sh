#!/usr/bin/env bash
# Run the engine's tests on NTFS, which here ignores case, and on exFAT, which has no links either.
#
#   test-filesystems.sh [arguments for the tests]
#
# Needs root, ntfs-3g, exfat-fuse and exfatprogs. FUSE is slow, so the sweeps are cut
# down, unless the variables below are set.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export LOOPX_TEST_SCENARIOS=${LOOPX_TEST_SCENARIOS:-upgrade}
export LOOPX_TEST_GROUNDS=${LOOPX_TEST_GROUNDS:-Plain}
export LOOPX_TEST_SEEDS=${LOOPX_TEST_SEEDS:-0..4}
arguments=("$@")
scratch=$(mktemp -d)
export LOOPX_TEST_SCRATCH=$scratch/mounted
mkdir "$LOOPX_TEST_SCRATCH"
trap '! mountpoint -q "$LOOPX_TEST_SCRATCH" || umount --lazy "$LOOPX_TEST_SCRATCH"; rm -rf "$scratch"' EXIT

# test_on TYPE OPTIONS FORMAT...
test_on() {
  printf -- '-- %s (at %d s)\n' "$1" "$SECONDS"
  truncate --size 256M "$scratch/$1"
  "${@:3}" "$scratch/$1" &>"$scratch/log" || { cat "$scratch/log" && return 1; }
  mount -t "$1" -o "$2" "$scratch/$1" "$LOOPX_TEST_SCRATCH"
  cargo test --workspace --locked --test engine -- "${arguments[@]}"
  umount "$LOOPX_TEST_SCRATCH"
}

test_on lowntfs-3g ignore_case,windows_names mkntfs --fast --force
test_on exfat-fuse loop mkfs.exfat
