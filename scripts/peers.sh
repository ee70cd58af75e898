#!/usr/bin/env bash
# Install the pinned programs that the tests, linters and benchmarks run.
#
#   export LOOPX_PEERS=$(scripts/peers.sh)
#
# Prints their folder: $LOOPX_PEERS, else loopx-peers in the user's cache. A part
# is installed again only when its pins change. Needs python3 and micromamba.
#
#   reference/bin/loopx                    the reference implementation
#   reference/share/loopx/skills           its skills, a real pack
#   wheels                                 its wheels, to time pip without a network
#   node/bin/node                          put node/bin on PATH to run those from npm
#   npm/node_modules/.bin/{skills,codex}   another installer, and a real host
#   hosts/node_modules/.bin                more real hosts: claude, opencode, gemini
#   more-hosts/node_modules/.bin           copilot, qwen, openclaw
#   skills-ref/bin/agentskills             the specification's own validator
#   js/node_modules                        the MCP client, Playwright, and .bin/{biome,tsc}
#   lint/bin/{ruff,mypy}
#   managers/bin                           uv, pipx, pre-commit, ansible-playbook, ansible-lint
#   sarif/node_modules                     the schema of SARIF
#   apm/bin/apm                            a third installer, which scans for hidden text
#   skillcask/bin/skillcask                a fourth; only with the argument `bench`, and needs cargo
set -euo pipefail

PEERS=$(realpath -m "${LOOPX_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/loopx-peers}")
readonly PEERS

# part NAME INSTALLER PIN...: fill $PEERS/NAME by calling INSTALLER DIR PIN...
# The stamp is written last, so an interrupted attempt is redone from scratch.
part() {
  local dir=$PEERS/$1 installer=$2
  shift 2
  [[ -f $dir/.pins && $(<"$dir/.pins") == "$*" ]] && return
  echo "peers: installing $*"
  rm -rf "$dir"
  "$installer" "$dir" "$@"
  echo "$*" >"$dir/.pins"
}

from_pypi() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

wheels_from_pypi() {
  "$PEERS/reference/bin/pip" wheel --quiet --disable-pip-version-check --wheel-dir "$@"
}

from_conda_forge() {
  MAMBA_ROOT_PREFIX=$PEERS/mamba micromamba create -y -q -c conda-forge -p "$@"
}

from_npm() {
  PATH=$PEERS/node/bin:$PATH npm install --no-audit --no-fund --no-update-notifier --save-exact --prefix "$@"
}

from_npm_unbuilt() {
  from_npm "$@" --ignore-scripts
}

from_crates_io() {
  cargo install --quiet --locked --root "$@"
}

mkdir -p "$PEERS"
{
  flock 9
  part reference from_pypi 'loopx[ego-source-reader]==2.1.1'
  part wheels wheels_from_pypi loopx==2.1.1
  part node from_conda_forge 'nodejs=22.22.3'
  part npm from_npm skills@1.7.4 @openai/codex@0.177.3
  part hosts from_npm @anthropic-ai/claude-code@2.1.358 opencode-ai@1.19.5 \
    @google/gemini-cli@0.72.0
  part more-hosts from_npm_unbuilt @github/copilot@1.0.102 @qwen-code/qwen-code@0.24.4 openclaw@2026.9.2
  part js from_npm @modelcontextprotocol/sdk@1.32.3 playwright-core@1.66.1 \
    @biomejs/biome@2.6.11 typescript@7.1.2 @types/node@22.20.8
  part skills-ref from_pypi skills-ref==0.1.1
  part lint from_pypi ruff==0.17.8 mypy==2.5.0
  part managers from_pypi uv==0.13.15 pipx==1.21.8 pre-commit==4.7.0 ansible-core==2.19.15 \
    ansible-lint==26.11.0
  part sarif from_npm_unbuilt @microsoft/jest-sarif@1.0.0-beta.0
  part apm from_pypi apm-cli==0.35.0
  if [[ ${1:-} == bench ]]; then
    part skillcask from_crates_io skillcask@0.10.2
  fi
} >&2 9>"$PEERS/.lock"
echo "$PEERS"
