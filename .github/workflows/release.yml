# Builds a wheel and an archive for each platform, tries both, and attaches them to the release of a tag.
# Started by hand on a branch, it builds and tries them, and publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, ending: .exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      BINARY: stepsight${{ matrix.ending }}
      NAME: stepsight-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          # Linux builds run in a container with glibc 2.28, so that they also work on older systems.
          manylinux: ${{ runner.os == 'Linux' && '2_28' || 'off' }}
          args: --release --out wheels
      - name: Install the wheel, and try it
        run: |
          python -m pip install --no-index --find-links wheels stepsight
          bash .github/smoke-test.sh stepsight
      - name: Pack the same binary as an archive, and try that
        run: |
          mkdir "$NAME" archives unpacked
          cp -r "$(command -v "$BINARY")" README.md CHANGELOG.md LICENSE-MIT LICENSE-APACHE docs sample-* "$NAME"
          stepsight man > "$NAME/stepsight.1"
          if [ "$RUNNER_OS" = Windows ]; then
            python -m zipfile --create "archives/$NAME.zip" "$NAME"
            python -m zipfile --extract "archives/$NAME.zip" unpacked
          else
            tar czf "archives/$NAME.tar.gz" "$NAME"
            tar xzf "archives/$NAME.tar.gz" -C unpacked
          fi
          bash .github/smoke-test.sh "$PWD/unpacked/$NAME/$BINARY"
      - uses: actions/upload-artifact@v7
        with:
          name: python-${{ matrix.target }}
          path: wheels
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: archive-${{ matrix.target }}
          path: archives
          if-no-files-found: error

  # On a platform with no wheel, pip compiles this source package.
  source:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out source
      - name: Install from the source package, and try it
        env:
          RUSTUP_TOOLCHAIN: stable
        run: |
          rustup toolchain install stable --profile minimal
          python -m pip install source/*.tar.gz
          bash .github/smoke-test.sh stepsight
      - uses: actions/upload-artifact@v7
        with:
          name: python-source
          path: source
          if-no-files-found: error

  github-release:
    if: github.ref_type == 'tag'
    needs: [build, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: files
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes files/*
        env:
          GH_TOKEN: ${{ github.token }}

  # This job is off until the owner adds this workflow as a trusted publisher on PyPI, with the environment `pypi`,
  # and sets the repository variable PUBLISH_TO_PYPI to `true`.
  pypi:
    if: github.ref_type == 'tag' && vars.PUBLISH_TO_PYPI == 'true'
    needs: github-release
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: python-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
