#!/usr/bin/env bash
# Download a release of loopx, verify it, and let it install itself. For `curl ... | bash`.
#
#   LOOPX_REPO, LOOPX_REF                     GitHub repository; tag, by default the latest
#   LOOPX_RELEASE_URL                         a folder with a release's files instead
#   LOOPX_ARCHIVE_URL, LOOPX_ARCHIVE_SHA256   one archive instead
#
# Arguments and all other variables go to `loopx self install`. Runs in bash 3.2.
#
# The braces make bash read the whole script before it runs any, so a cut one does nothing.
{
  set -euo pipefail

  STAMPED_REPO='' # Stamped by package.sh.
  ATTEMPTS=3
  STALL_SECONDS=30

  # fail MESSAGE [HINT]
  fail() {
    printf 'error: %s\n' "$1" >&2
    [[ -z ${2:-} ]] || printf 'hint: %s\n' "$2" >&2
    exit 1
  }

  fail_to_write() {
    fail "could not write to '$scratch'; its disk may be full" "make room, or set TMPDIR"
  }

  has() {
    command -v "$1" >/dev/null 2>&1
  }

  # An address without its password and query, which may be secrets.
  shown() {
    printf '%s\n' "${1%%\?*}" | sed 's|://[^/]*@|://|'
  }

  archive_name() {
    local os arch
    os=$(uname -s) arch=$(uname -m)
    case $os in
      Linux) os=linux ;;
      Darwin) os=macos ;;
      MINGW* | MSYS* | CYGWIN*) fail "this script is not for Windows" "use install-windows.ps1" ;;
      *) fail "there is no release for $os" "build one with scripts/install-local.sh" ;;
    esac
    # A shell under Rosetta reports an Intel machine, so ask for the real one.
    if [[ $os == macos && $(sysctl -n hw.optional.arm64 2>/dev/null) == 1 ]]; then arch=arm64; fi
    case $arch in
      x86_64 | amd64) echo "loopx-$os-x86_64.tar.gz" ;;
      aarch64 | arm64) echo "loopx-$os-aarch64.tar.gz" ;;
      *) fail "there is no release for $arch" "build one with scripts/install-local.sh" ;;
    esac
  }

  is_loopback() {
    local pattern='^http://(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?(/|$)'
    [[ $1 =~ $pattern ]]
  }

  copy_file_url() {
    local path=${1#file://}
    path=${path#localhost}
    [[ $path == /* ]] || fail "'$1' is not an absolute file: address"
    path=$(printf '%s\n' "$path" | sed 's/\\/\\\\/g; s/%\([0-9A-Fa-f]\{2\}\)/\\x\1/g')
    printf -v path '%b' "$path"
    cp "$path" "$2" || fail "could not read '$path'"
  }

  # Each client sets `cause` when it fails, and `status` if the server refused.
  with_curl() {
    local url=$1 file=$2 progress=$3 code=0
    local options=(--fail --location --proto-redir '=https' --connect-timeout "$STALL_SECONDS"
      --speed-limit 1 --speed-time "$STALL_SECONDS" --globoff --write-out '%{http_code}')
    if is_loopback "$url"; then options+=(--noproxy '*'); else options+=(--tlsv1.2); fi
    if [[ $progress ]]; then
      status=$(curl "${options[@]}" --progress-bar --output "$file" "$url") || code=$?
      cause="curl exited with $code"
    else
      status=$(curl "${options[@]}" -sS --output "$file" "$url" 2>"$scratch/log") || code=$?
      cause=$(head -n 1 "$scratch/log")
    fi
    case $code in
      1) fail "'$(shown "$url")' redirects to an address that is not HTTPS" ;;
      18) cause="the download was cut short" ;;
      23) fail_to_write ;;
    esac
    [[ $code == 22 ]] || status=''
    return "$code"
  }

  # Keeps to the options that BusyBox has too, unless it is GNU's.
  with_wget() {
    local url=$1 file=$2 progress=$3 code=0 options=(-S -T "$STALL_SECONDS" -O "$2")
    if is_loopback "$url"; then options+=(-Y off); fi
    if [[ $(wget --version 2>/dev/null) == 'GNU Wget 1'* ]]; then
      options+=(--tries 1 --output-file "$scratch/log")
      [[ -z $progress ]] || options+=(--show-progress)
      LC_ALL=C wget "${options[@]}" "$url" || code=$?
    else
      LC_ALL=C wget "${options[@]}" "$url" >"$scratch/log" 2>&1 || code=$?
    fi
    # wget cannot be told where a redirect may lead, so what came by plain HTTP is dropped.
    if grep -Eiq '^ +location: *(http|ftp):' "$scratch/log"; then
      fail "'$(shown "$url")' redirects to an address that is not HTTPS"
    fi
    [[ $code != 3 ]] || fail_to_write
    status=$(awk '$1 ~ /^HTTP\// { status = $2 } END { if (status >= 400) print status }' "$scratch/log")
    cause=$(awk 'NF && $0 !~ /^Giving up/ { last = $0 } END { print last }' "$scratch/log")
    [[ $cause != *'Connection closed'* ]] || cause="the download was cut short"
    return "$code"
  }

  # download URL FILE [PROGRESS]
  download() {
    local url=$1 file=$2 progress=${3:-} client attempt=1 cause status
    if [[ $url == file://* ]]; then
      copy_file_url "$url" "$file"
      return
    fi
    [[ $url == https://* ]] || is_loopback "$url" ||
      fail "'$(shown "$url")' is not HTTPS, file:, or HTTP on loopback"
    if has curl; then client=with_curl; elif has wget; then client=with_wget; else
      fail "neither curl nor wget is installed"
    fi
    [[ -t 2 ]] || progress=''
    until "$client" "$url" "$file" "$progress"; do
      [[ -z $status ]] || cause="HTTP $status"
      case $status in
        '' | 408 | 429 | 5??) ;;
        *) attempt=$ATTEMPTS ;;
      esac
      ((attempt < ATTEMPTS)) || fail "could not download '$(shown "$url")': $cause"
      printf 'warning: %s; trying again\n' "$cause" >&2
      sleep "$attempt"
      attempt=$((attempt + 1))
    done
    if head -c 512 "$file" | LC_ALL=C grep -Eiq '^[[:space:]]*<(!doctype|html|head|body)'; then
      fail "'$(shown "$url")' is an HTML page, not a release's file" \
        "a proxy or a login page may be in the way"
    fi
  }

  sha256() {
    if has sha256sum; then
      sha256sum
    elif has shasum; then
      shasum -a 256
    elif has openssl; then
      openssl dgst -sha256 -r
    else
      fail "none of sha256sum, shasum and openssl is installed, so nothing can be verified"
    fi <"$1" | cut -c 1-64
  }

  # Sets `url` and `digest`.
  find_archive() {
    local name folder=${LOOPX_RELEASE_URL:-} repo=${LOOPX_REPO:-$STAMPED_REPO} ref=${LOOPX_REF:-latest}
    if [[ ${LOOPX_ARCHIVE_URL:-} ]]; then
      url=$LOOPX_ARCHIVE_URL digest=${LOOPX_ARCHIVE_SHA256:-}
      [[ $digest ]] || fail "LOOPX_ARCHIVE_URL has no digest" "set LOOPX_ARCHIVE_SHA256"
      return
    fi
    if [[ -z $folder ]]; then
      [[ $repo ]] || fail "this copy of the script does not know where releases are" \
        "use a release's copy, or set LOOPX_REPO or LOOPX_RELEASE_URL"
      [[ $repo =~ ^[A-Za-z0-9_-]+/[A-Za-z0-9._-]+$ ]] || fail "LOOPX_REPO is not OWNER/NAME"
      [[ $ref =~ ^[A-Za-z0-9][A-Za-z0-9._+-]*$ ]] || fail "LOOPX_REF is not a release's tag"
      [[ $ref != [0-9]* ]] || ref=v$ref
      folder=https://github.com/$repo/releases/download/$ref
      [[ $ref != latest ]] || folder=https://github.com/$repo/releases/latest/download
      export LOOPX_REPO=$repo
    elif [[ $ref != latest ]]; then
      echo "warning: LOOPX_REF is ignored, since LOOPX_RELEASE_URL names one release" >&2
    fi
    name=$(archive_name)
    url=${folder%/}/$name
    download "${folder%/}/SHA256SUMS" "$scratch/SHA256SUMS"
    digest=$(tr -d '\r*' <"$scratch/SHA256SUMS" | awk -v name="$name" '$2 == name { print $1 }')
    [[ $digest ]] || fail "the release's SHA256SUMS has no digest for $name"
  }

  fetch_archive() {
    local found
    digest=$(printf '%s' "${digest#sha256:}" | tr 'A-F' 'a-f')
    [[ $digest =~ ^[0-9a-f]{64}$ ]] || fail "the digest for '$(shown "$url")' is not a SHA-256"
    printf 'downloading %s\n' "$(shown "$url")" >&2
    download "$url" "$scratch/archive" progress
    found=$(sha256 "$scratch/archive")
    [[ $found == "$digest" ]] ||
      fail "'$(shown "$url")' has the wrong digest: expected $digest, found $found"
  }

  # The first folder that lets a program run: many systems mount /tmp noexec.
  make_scratch() {
    local parent
    for parent in "${TMPDIR:-/tmp}" "${XDG_RUNTIME_DIR:-}" "${HOME:-}"; do
      [[ $parent ]] || continue
      scratch=$(mktemp -d "$parent/loopx-install.XXXXXX" 2>/dev/null) || continue
      if printf '#!/bin/sh\n' >"$scratch/probe" && chmod +x "$scratch/probe" && "$scratch/probe"; then
        return
      fi 2>/dev/null
      rm -rf "$scratch"
    done
    fail "no temporary folder has room and lets a program run" "set TMPDIR to one that does"
  }

  scratch=''
  trap '[[ -z $scratch ]] || rm -rf "$scratch"' EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM
  make_scratch
  find_archive
  fetch_archive
  tar -xzOf - loopx <"$scratch/archive" >"$scratch/loopx" ||
    fail "could not unpack loopx from '$(shown "$url")'"
  chmod +x "$scratch/loopx"
  [[ $("$scratch/loopx" --version </dev/null) == 'loopx '* ]] ||
    fail "the downloaded loopx does not run on this machine"
  "$scratch/loopx" self install --promote "$@" </dev/null
}
