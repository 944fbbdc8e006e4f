name: Build

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      # The test cluster's Python 3.6 and Apptainer come from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  short-tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: macos-latest, cgo: 1 }
          - { system: windows-latest, cgo: 0 }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go test -short -tags ci ./...
        env:
          CGO_ENABLED: ${{ matrix.cgo }}

  packages:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The window needs a C library at least as new as the one that it was built with.
          - system: ubuntu-22.04
            keep: dist/nbferry*
          - system: macos-latest
            keep: dist/*.dmg
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    env:
      GOFLAGS: -trimpath
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make dist
      - name: Open the disk image and run both programs
        if: runner.os == 'macOS'
        run: |
          hdiutil attach -nobrowse -mountpoint "$RUNNER_TEMP/image" dist/*.dmg
          cd "$RUNNER_TEMP"/image/*.app
          codesign --verify --deep --strict .
          for program in Contents/MacOS/*; do
            lipo "$program" -verify_arch x86_64 arm64
            "$program" --version
          done
      - uses: actions/upload-artifact@v4
        with:
          name: from-${{ matrix.system }}
          path: ${{ matrix.keep }}
          if-no-files-found: error

  release-files:
    needs: packages
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: from-*
          merge-multiple: true
      - run: sha256sum nbferry* >SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: nbferry
          path: .
