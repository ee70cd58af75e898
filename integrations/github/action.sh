#!/usr/bin/env bash
# The one step of action.yml, which sets the variables. Runs in bash 3.2, and in Git's bash on Windows.
set -euo pipefail

for switch in "$INPUT_SYNC" "$INPUT_STRICT"; do
  if [[ $switch != true && $switch != false ]]; then
    echo "error: the inputs 'sync' and 'strict' are each 'true' or 'false'" >&2
    exit 2
  fi
done

# Pinning the action to a release's tag pins the program too.
if [[ -z ${LOOPX_REF:-}${LOOPX_RELEASE_URL:-} && ${ACTION_REF:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
  export LOOPX_REF=$ACTION_REF
fi

# A runner may outlive the job, so the program stays in the job's own folder.
export LOOPX_BIN_DIR=$RUNNER_TEMP/loopx/bin LOOPX_RELEASES_DIR=$RUNNER_TEMP/loopx/releases
export LOOPX_INSTALL_SKILL=0 LOOPX_NO_MODIFY_PATH=1
if [[ $RUNNER_OS == Windows ]]; then
  powershell -NoProfile -ExecutionPolicy Bypass -File "$GITHUB_ACTION_PATH/scripts/install-windows.ps1"
else
  PATH=$LOOPX_BIN_DIR:$PATH "$BASH" "$GITHUB_ACTION_PATH/scripts/install-from-github.sh"
fi
printf '%s\n' "$LOOPX_BIN_DIR" >>"$GITHUB_PATH"

[[ $INPUT_SYNC == false ]] || "$LOOPX_BIN_DIR/loopx" skills sync --frozen --project="$INPUT_PROJECT"
verify=(skills verify --project="$INPUT_PROJECT")
[[ $INPUT_STRICT == false ]] || verify+=(--strict)
"$LOOPX_BIN_DIR/loopx" "${verify[@]}"
