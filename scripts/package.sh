#!/usr/bin/env bash
# Build a release into dist/. Runs in bash 3.2, and in Git's bash on Windows.
#
#   package.sh [--target TRIPLE] [--profile NAME]   build, pack and assemble one target
#   package.sh --binary FILE [--target TRIPLE]      the same for a binary that is already built
#   package.sh --assemble                           assemble the archives that are already there
#
# To assemble is to write SHA256SUMS, releases.json, both bootstrap scripts, the Homebrew
# formula, the Scoop manifest, and the packages: wheels, one for npm, and .debs. Those need
# Python 3.9, and `--no-packages` leaves them out. `--out DIR` replaces dist/. An archive over
# 8 MB is an error, except with `--profile dev`.
#
#   LOOPX_BUILD_VERSION   the version; by default the package's
#   LOOPX_BUILD_REPO      the GitHub repository, OWNER/NAME, that the release comes from
set -euo pipefail

TOP=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly TOP MAX_ARCHIVE_BYTES=8000000
# Bash 3.2 expands braces in `readonly NAME=(…)` before it sees the array.
ARCHIVES=(loopx-linux-x86_64.tar.gz loopx-linux-aarch64.tar.gz loopx-macos-x86_64.tar.gz
  loopx-macos-aarch64.tar.gz loopx-windows-x86_64.zip loopx-windows-aarch64.zip)

fail() {
  printf 'error: %s\n' "$1" >&2
  exit 1
}

parse_options() {
  out=$TOP/dist profile=release target='' binary='' assemble_only='' packages=1
  while (($#)); do
    case $1 in
      --assemble) assemble_only=1 ;;
      --no-packages) packages='' ;;
      --out) out=${2:?--out needs a folder} && shift ;;
      --profile) profile=${2:?--profile needs a name} && shift ;;
      --target) target=${2:?--target needs a triple} && shift ;;
      --binary) binary=${2:?--binary needs a file} && shift ;;
      -h | --help) sed -n '2,/^set /s/^# \{0,1\}//p' "${BASH_SOURCE[0]}" && exit ;;
      *) fail "unknown argument '$1'; see --help" ;;
    esac
    shift
  done
  repo=${LOOPX_BUILD_REPO:-}
  version=${LOOPX_BUILD_VERSION:-$(sed -n 's/^version = "\(.*\)"$/\1/p' "$TOP/Cargo.toml")}
  # The version and the repository are pasted into shell, PowerShell, Ruby and JSON.
  [[ -z $repo || $repo =~ ^[A-Za-z0-9_-]+/[A-Za-z0-9._-]+$ ]] || fail "'$repo' is not OWNER/NAME"
  [[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+([-+][A-Za-z0-9.+-]+)?$ ]] ||
    fail "'$version' is not a version such as 1.2.3"
}

name_target() {
  local host=''
  if command -v rustc >/dev/null; then
    host=$(rustc -vV | sed -n 's/^host: //p')
  elif [[ -z $binary || -z $target ]]; then
    fail "Rust is not installed; install it, or pass both --binary and --target"
  fi
  target=${target:-$host}
  [[ $target != "$host" ]] && native='' || native=1
  case $target in
    *-linux-*) os=linux exe=loopx suffix=tar.gz ;;
    *-darwin) os=macos exe=loopx suffix=tar.gz ;;
    *-windows-*) os=windows exe=loopx.exe suffix=zip ;;
    *) fail "there are no releases for $target" ;;
  esac
  archive=loopx-$os-${target%%-*}.$suffix
  [[ " ${ARCHIVES[*]} " == *" $archive "* ]] || fail "there are no releases for $target"
}

# Flags go to the last crate alone, so the dependencies are shared with ordinary builds.
build() {
  local cargo=(cargo rustc --locked --bin loopx --profile "$profile") flags=(-C strip=symbols)
  [[ $native ]] || cargo+=(--target "$target")
  [[ $os != linux ]] || flags+=(-C target-feature=+crt-static)
  # A static glibc would take the archive over its limit. So equal functions are merged, which
  # needs this target's linker, and relocations are packed, which needs glibc 2.36.
  if [[ $native && $target == x86_64-unknown-linux-gnu ]]; then
    flags+=(-C 'link-arg=-Wl,--icf=all')
    (($(getconf GNU_LIBC_VERSION | cut -d . -f 2) < 36)) || flags+=(-C 'link-arg=-Wl,-z,pack-relative-relocs')
  fi
  binary=$(cd "$TOP" && "${cargo[@]}" --message-format json-render-diagnostics -- "${flags[@]}" |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' | sed 's/\\\\/\//g')
}

pack() {
  cp "$binary" "$scratch/$exe"
  cp "$TOP/LICENSE" "$scratch/LICENSE"
  chmod 755 "$scratch/$exe"
  chmod 644 "$scratch/LICENSE"
  if [[ $native ]]; then
    "$scratch/$exe" --version | tr -s ' \r' '\n' | grep -Fx "$version" >/dev/null ||
      fail "'$binary' does not say that it is version $version"
  fi
  (
    cd "$scratch"
    if [[ $os != windows ]]; then
      # Without the variable, macOS adds a `._` file for each file's attributes.
      COPYFILE_DISABLE=1 tar --format ustar -cf - "$exe" LICENSE | gzip -9 -n >"$archive"
    elif command -v zip >/dev/null; then
      zip -qX "$archive" "$exe" LICENSE
    else
      7z a -bso0 -bsp0 "$archive" "$exe" LICENSE
    fi
  )
  # Another version's archives must not be listed as this one's.
  (cd "$out" && rm -f "${ARCHIVES[@]}")
  mv "$scratch/$archive" "$out/"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -c 1-64
}

# Where the package managers fetch from. Without a repository, that is the folder itself.
download_folder() {
  if [[ $repo ]]; then
    echo "https://github.com/$repo/releases/download/v$version"
    return
  fi
  local byte
  printf 'file://'
  for byte in $(printf %s "$out" | od -An -v -tx1); do
    case $byte in
      2[d-f] | 3[0-9] | [46][1-9a-f] | [57][0-9a] | 5f) printf '%b' "\\x$byte" ;;
      *) printf '%%%s' "$byte" ;;
    esac
  done
}

# render NAME: fill in a template, and drop the lines of archives that this release lacks.
render() {
  local digest name edits=(-e "s|@VERSION@|$version|g" -e "s|@FOLDER@|$folder|g")
  edits+=(-e "s|@HOMEPAGE@|${folder%/releases/download/*}|g")
  while read -r digest name; do
    edits+=(-e "s|@IF $name@||" -e "s|@SHA256 $name@|$digest|")
  done <"$out/SHA256SUMS"
  sed "${edits[@]}" -e '/@IF /d' "$TOP/scripts/packaging/$1.in"
}

without_trailing_commas() {
  awk 'NR > 1 { if ($0 ~ /^ *[]}]/) sub(/,$/, "", last); print last } { last = $0 } END { print last }'
}

assemble() {
  local name bytes
  (cd "$out" && rm -f SHA256SUMS releases.json loopx.rb loopx.json loopx_rs-*.whl loopx-rs-*.tgz loopx-rs_*.deb)
  for name in "${ARCHIVES[@]}"; do
    [[ -f $out/$name ]] || continue
    bytes=$(($(wc -c <"$out/$name")))
    [[ $profile == dev ]] || ((bytes <= MAX_ARCHIVE_BYTES)) ||
      fail "$name has $bytes bytes, over the limit of $MAX_ARCHIVE_BYTES"
    echo "$name: $bytes bytes" >&2
    echo "$(sha256 "$out/$name")  $name"
  done >"$scratch/SHA256SUMS"
  [[ -s $scratch/SHA256SUMS ]] || fail "'$out' holds no archive"
  mv "$scratch/SHA256SUMS" "$out/"
  folder=$(download_folder)
  render releases.json | without_trailing_commas >"$out/releases.json"
  render loopx.json | without_trailing_commas >"$out/loopx.json"
  render loopx.rb | cat -s >"$out/loopx.rb"
  for name in install-from-github.sh install-windows.ps1; do
    sed "s|''\( # Stamped by package.sh.\)$|'$repo'\1|" "$TOP/scripts/$name" >"$out/$name"
  done
  chmod +x "$out/install-from-github.sh"
}

make_packages() {
  local name python level=9
  # On Windows, `python3` may only open the store.
  for python in python3 python ''; do
    [[ $python ]] || fail "the packages need Python 3.9; install it, or pass --no-packages"
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then break; fi
  done
  [[ $profile != dev ]] || level=1
  "$python" -B "$TOP/scripts/packaging/packages.py" "$out" "$version" --level "$level" --repo "$repo" |
    tr -d '\r' | while read -r name; do
    echo "$(sha256 "$out/$name")  $name"
  done >>"$out/SHA256SUMS"
}

parse_options "$@"
mkdir -p "$out"
out=$(CDPATH='' cd "$out" && pwd)
scratch=$(mktemp -d "$out/.package.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
if [[ -z $assemble_only ]]; then
  name_target
  [[ $binary ]] || build
  pack
fi
assemble
[[ -z $packages ]] || make_packages
