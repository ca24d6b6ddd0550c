name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # .ci/compat takes each release out of the history.
          fetch-depth: 0
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --component clippy
      - run: cargo clippy -p mcp-runtime --all-features -- -D warnings
      - run: cargo run -p example-sqlite -- call query "sql=SELECT * FROM planets" limit=3
      - run: cargo test --workspace --lib
      # The stdio tests that use signals and descriptors are compiled only on Unix.
      - run: cargo test --workspace --test e2e -- printing start_up stored_formats transport::stdio_
