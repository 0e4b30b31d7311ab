# Builds the packages for a tag such as v0.2.0, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the emulator that runs the aarch64 binary
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends qemu-user
      - name: Build
        run: cross/release --tag "$GITHUB_REF_NAME" --out "$RUNNER_TEMP/release"
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes "$RUNNER_TEMP"/release/*
