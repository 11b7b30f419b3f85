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
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: windows-latest, target: x86_64-pc-windows-msvc, ending: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install stable --profile minimal
      - run: cargo +stable build --release --locked
      - name: Try the binary, and pack it
        env:
          BINARY: target/release/stepsight${{ matrix.ending }}
          NAME: stepsight-${{ matrix.target }}
        run: |
          "$BINARY" --workspace trial import sample-traces
          "$BINARY" --workspace trial agree
          mkdir "$NAME"
          cp "$BINARY" README.md LICENSE-MIT LICENSE-APACHE "$NAME"
          "$BINARY" man > "$NAME/stepsight.1"
          tar czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: stepsight-*.tar.gz

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
