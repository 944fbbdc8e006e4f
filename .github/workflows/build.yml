name: Build

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.ref_type != 'tag' }}

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      # The test cluster's Python 3.6 and Apptainer come from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  quick:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Install make
        if: runner.os == 'Windows'
        run: command -v make || choco install make --no-progress
      - run: make quick

  packages:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The window needs a C library at least as new as the one that it was built with.
          - { name: linux-and-windows, system: ubuntu-22.04, keep: dist/nbferry* }
          - { name: macos, system: macos-latest, keep: dist/*.dmg }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 120
    env:
      GOFLAGS: -trimpath
      # Only a release, or a run that was started by hand, is given the keys.
      SIGN: ${{ github.ref_type == 'tag' || github.event_name == 'workflow_dispatch' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          # What is published is built from the source alone.
          cache: ${{ github.ref_type != 'tag' }}

      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: |
          version=$(go run ./assets/packaging fill <<<'{{.Version}}')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but FyneApp.toml has the version $version."
            exit 1
          fi

      - name: Set up Apple's keys
        if: env.SIGN == 'true' && runner.os == 'macOS'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
          NOTARY_KEY: ${{ secrets.MACOS_NOTARY_KEY }}
        run: |
          umask 077
          keys=$RUNNER_TEMP/keys
          mkdir "$keys"
          if [[ -n $CERTIFICATE ]]; then
            keychain=$keys/signing.keychain-db lock=$(openssl rand -hex 16)
            base64 --decode <<<"$CERTIFICATE" >"$keys/certificate.p12"
            security create-keychain -p "$lock" "$keychain"
            security set-keychain-settings "$keychain"
            security unlock-keychain -p "$lock" "$keychain"
            security import "$keys/certificate.p12" -f pkcs12 -P "$PASSWORD" -k "$keychain" -T /usr/bin/codesign
            security set-key-partition-list -S apple-tool:,apple: -s -k "$lock" "$keychain" >/dev/null
            security list-keychains -d user -s "$keychain" login.keychain
            echo "MACOS_IDENTITY=Developer ID Application" >>"$GITHUB_ENV"
          fi
          if [[ -n $NOTARY_KEY ]]; then
            echo "$NOTARY_KEY" >"$keys/notary.p8"
            echo "MACOS_NOTARY_KEY=$keys/notary.p8" >>"$GITHUB_ENV"
          fi

      - name: Set up the certificate for Windows
        if: env.SIGN == 'true' && runner.os == 'Linux'
        env:
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
        run: |
          [[ -n $CERTIFICATE ]] || exit 0
          sudo apt-get -qq update
          sudo apt-get -qq install osslsigncode
          umask 077
          mkdir "$RUNNER_TEMP/keys"
          base64 --decode <<<"$CERTIFICATE" >"$RUNNER_TEMP/keys/windows.p12"
          echo "WINDOWS_CERTIFICATE=$RUNNER_TEMP/keys/windows.p12" >>"$GITHUB_ENV"

      - run: make dist
        env:
          MACOS_NOTARY_KEY_ID: ${{ env.MACOS_NOTARY_KEY && secrets.MACOS_NOTARY_KEY_ID || '' }}
          MACOS_NOTARY_ISSUER: ${{ env.MACOS_NOTARY_KEY && secrets.MACOS_NOTARY_ISSUER || '' }}
          WINDOWS_CERTIFICATE_PASSWORD: ${{ env.WINDOWS_CERTIFICATE && secrets.WINDOWS_CERTIFICATE_PASSWORD || '' }}
          WINDOWS_TIMESTAMP_URL: ${{ vars.WINDOWS_TIMESTAMP_URL }}

      - name: Remove the keys
        if: always()
        run: rm -rf "$RUNNER_TEMP/keys"

      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.name }}
          path: ${{ matrix.keep }}
          if-no-files-found: error

  smoke:
    needs: packages
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: macos-latest, packages: macos, file: "*.dmg" }
          - { system: macos-15-intel, packages: macos, file: "*.dmg" }
          - { system: windows-latest, packages: linux-and-windows, file: "*-setup.exe" }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v5
        with:
          name: packages-${{ matrix.packages }}
          path: dist
      # Nobody is there to unlock the runner's own.
      - name: Make a keychain
        if: runner.os == 'macOS'
        run: |
          security create-keychain -p smoke smoke.keychain
          security set-keychain-settings smoke.keychain
          security list-keychains -d user -s smoke.keychain
          security default-keychain -d user -s smoke.keychain
      - run: testdata/smoke/run dist/${{ matrix.file }}

  release:
    if: github.event_name == 'push' && github.ref_type == 'tag' && startsWith(github.ref_name, 'v')
    needs: [checks, quick, smoke]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    # No other job can write, and this one runs none of the project's code.
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          merge-multiple: true
      - run: sha256sum nbferry* >SHA256SUMS
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          docs=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs
          gh release create "$GITHUB_REF_NAME" nbferry* SHA256SUMS --verify-tag --title "nbferry ${GITHUB_REF_NAME#v}" \
            --notes "See [which file to take]($docs/guide/install.md) and [what has changed]($docs/changelog.md)."
