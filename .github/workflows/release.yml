# A tag vVERSION publishes a release, stamped with the repository that this runs in.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always
  LOOPX_BUILD_REPO: ${{ github.repository }}
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, system: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, system: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, system: macos-15-intel }
          - { target: aarch64-apple-darwin, system: macos-15 }
          - { target: x86_64-pc-windows-msvc, system: windows-2025 }
          - { target: aarch64-pc-windows-msvc, system: windows-11-arm }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - name: Install musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - name: Do without the Visual C++ runtime
        if: runner.os == 'Windows'
        run: echo "RUSTFLAGS=-C target-feature=+crt-static" >>"$GITHUB_ENV"
      # On macOS, /bin/bash is the system's own 3.2.
      - name: Package
        run: LOOPX_BUILD_VERSION=${GITHUB_REF_NAME#v} /bin/bash scripts/package.sh --target "$TARGET"
      - name: Install it as a user would
        if: runner.os != 'Windows'
        run: |
          LOOPX_RELEASE_URL=file://$PWD/dist /bin/bash <dist/install-from-github.sh
          ~/.local/bin/loopx workflow-skills --check
      - name: Install it as a user would, in Windows PowerShell
        if: runner.os == 'Windows'
        shell: powershell
        run: |
          $env:LOOPX_RELEASE_URL = ([uri]"$PWD\dist").AbsoluteUri
          $env:LOOPX_BIN_DIR = "$env:RUNNER_TEMP\bin"
          Get-Content -Raw dist\install-windows.ps1 | Invoke-Expression
          & "$env:LOOPX_BIN_DIR\loopx.exe" workflow-skills --check
      - name: Install the wheel and the npm package
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          for folder in "$RUNNER_TEMP"/venv/{bin,Scripts}; do [[ ! -d $folder ]] || bin=$folder; done
          "$bin/python" -m pip install --no-index dist/*.whl
          "$bin/loopx" --version
          npm exec --yes --package "$(echo ./dist/loopx-rs-*.tgz)" -- loopx --version
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: |
            dist/loopx-*.tar.gz
            dist/loopx-*.zip
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Assemble
        run: LOOPX_BUILD_VERSION=${GITHUB_REF_NAME#v} scripts/package.sh --assemble
      - name: Attest where the files came from
        uses: actions/attest-build-provenance@v3
        with:
          subject-path: dist/*
      - name: Publish
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
