# Builds the mcp-runtime command for each system, and makes its packages. It publishes nothing: the run's summary
# has the commands that would, and its artifact `packages` has the files.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # A static binary runs on any Linux, however old its glibc is.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      # The binary then needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      CC_aarch64_unknown_linux_musl: musl-gcc
    steps:
      - uses: actions/checkout@v5
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: rustup target add ${{ matrix.target }}
      - run: cargo build --release --locked -p mcp-runtime --features cli --target ${{ matrix.target }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: target/${{ matrix.target }}/release/mcp-runtime${{ matrix.suffix }}
          if-no-files-found: error

  package:
    needs: build
    runs-on: ubuntu-24.04
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          pattern: "*-*-*"
          path: binaries
      - run: install -D binaries/x86_64-unknown-linux-musl/mcp-runtime bin/mcp-runtime
      - run: bin/mcp-runtime package binaries/*/* --out dist --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" | sed 's/^/    /' >>"$GITHUB_STEP_SUMMARY"
      - name: Check that the tag names the version that was packaged
        if: github.ref_type == 'tag'
        run: ls dist/npm/*-"${GITHUB_REF_NAME#v}".tgz
      - uses: actions/upload-artifact@v6
        with:
          name: packages
          path: dist
