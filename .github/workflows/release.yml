name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/check-version "$GITHUB_REF_NAME"

  # Each binary is built on its own kind of machine, so that it can be run before it ships.
  # The launcher asks for fp-<Node's platform>-<Node's arch>.
  binary:
    needs: version
    strategy:
      matrix:
        include:
          - { asset: fp-linux-x64, os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { asset: fp-linux-arm64, os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { asset: fp-darwin-x64, os: macos-15-intel, target: x86_64-apple-darwin }
          - { asset: fp-darwin-arm64, os: macos-15, target: aarch64-apple-darwin }
          - { asset: fp-win32-x64.exe, os: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      ASSET: ${{ matrix.asset }}
      BUILD_TARGET: ${{ matrix.target }}
      # No Visual C++ runtime to install.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      CC_aarch64_unknown_linux_musl: musl-gcc
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: rustup default 1.95 && rustup target add "$BUILD_TARGET"
      - run: cargo build --release --locked --target "$BUILD_TARGET"
      - run: cp "target/$BUILD_TARGET/release/fp${{ matrix.suffix }}" "$ASSET"
      - if: runner.os == 'Linux'
        name: Check that the binary is static
        run: file "$ASSET" | grep -E 'static(ally|-pie) linked'
      - run: scripts/smoke-test "$ASSET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.asset }}
          path: ${{ matrix.asset }}

  # All on Linux: a vsix made on Windows loses the executable bit.
  package:
    needs: binary
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: scripts/package-release dist
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist

  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: dist
      # First, because the npm package downloads from it.
      - name: Publish the GitHub release
        # It exists already if the job is run again after npm failed.
        run: gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
      - name: Publish the npm package
        run: |
          npm config set "$(npm config get registry | sed 's/^https://'):_authToken" "$NPM_TOKEN"
          npm publish ./dist/*.tgz --provenance
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
