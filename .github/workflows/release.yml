# Builds the command, the Python wheel and the Blender extension for each platform.
# A version tag attaches them to a draft release.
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

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu runner gives the oldest glibc, which the Linux files then need.
        include:
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: macos-arm64, runner: macos-latest }
          - { platform: windows-x64, runner: windows-latest }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: python -m pip install --constraint integrations/requirements.txt maturin
      - name: Build the command
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          cargo install --locked --path . --root "snowlay-$PLATFORM" --no-track
          "snowlay-$PLATFORM/bin/snowlay" cover scenes/cabin.obj -o command.usdz --quiet
          cp README.md LICENSE-* "snowlay-$PLATFORM"
          mkdir dist
          tar -czf "dist/snowlay-$PLATFORM.tar.gz" "snowlay-$PLATFORM"
      - name: Build the wheel
        run: |
          maturin build --release --locked --manifest-path integrations/python/Cargo.toml --target-dir target --out dist
          python -m pip install dist/*.whl
          python -m snowlay cover scenes/cabin.obj -o wheel.usdz --quiet
      - name: Build the Blender extension
        run: python integrations/blender/build.py dist/*.whl --output dist
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: dist/
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
