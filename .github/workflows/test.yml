# The tests on each real system. `.ci/run` has the linters, and the suites that need root or peers.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    env:
      CARGO_TERM_COLOR: always
      RUSTUP_TOOLCHAIN: "1.95"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Test the platform layer, with nothing skipped
        run: cargo test --package loopx-platform --locked
        env:
          LOOPX_TEST_NO_SKIP: "1"
      - name: Test printed commands in each shell, with nothing skipped
        if: ${{ !cancelled() && runner.os == 'Windows' }}
        run: cargo test --locked --test e2e windows_shells
        env:
          LOOPX_TEST_NO_SKIP: "1"
      - name: Test everything else
        if: ${{ !cancelled() }}
        run: cargo test --workspace --exclude loopx-platform --locked --no-fail-fast
      # On macOS, /bin/bash is the system's own 3.2.
      - name: Package, with the system's bash
        run: /bin/bash scripts/package.sh --profile dev
      - name: Install the checkout, with the system's bash
        if: runner.os != 'Windows'
        run: LOOPX_BUILD_PROFILE=dev LOOPX_BIN_DIR=$RUNNER_TEMP/local /bin/bash scripts/install-local.sh
      - name: Make a project for the action
        id: project
        run: |
          mkdir -p "$RUNNER_TEMP/app/.git" && cp -R skills/loopx-skills "$RUNNER_TEMP/app/pack"
          target/debug/loopx skills add "$RUNNER_TEMP/app/pack" --project "$RUNNER_TEMP/app"
          rm -r "$RUNNER_TEMP/app/.agents"
          python -c 'import pathlib; print("url=" + pathlib.Path("dist").resolve().as_uri())' >>"$GITHUB_OUTPUT"
      - uses: ./
        with:
          release-url: ${{ steps.project.outputs.url }}
          project: ${{ runner.temp }}/app
