name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  # .ci/run expects to be root on Debian.
  linux:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      # The real agents run in a network namespace of their own.
      options: --privileged
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: rustup component add clippy rustfmt
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: screenshots
          path: editors/vscode/out/screenshots

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, binary: fp, tests: --all-targets }
          # The command-line tests rely on Unix modes, links and signals.
          - { os: windows-2025, binary: fp.exe, tests: --lib }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup default 1.95
      - run: cargo build --locked
      - run: scripts/smoke-test target/debug/${{ matrix.binary }}
      - run: cargo test --locked ${{ matrix.tests }}
