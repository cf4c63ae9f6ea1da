# On a tag such as v0.2.0: builds every package, signs each file, and makes a GitHub release.
# It publishes nothing to npm, PyPI or crates.io.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          rust-toolchain: "1.95"
          args: --release --out wheels
      - name: Run the demo from the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install --no-index wheels/*.whl
          "$RUNNER_TEMP/python/bin/counterfoil" demo
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: wheels

  # The page is built from the committed WebAssembly, so that has to be what the source gives.
  core:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/peers wasm && scripts/core --check

  release:
    needs: [wheel, core]
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}/wheels
          merge-multiple: true
      - run: scripts/dist --wheels "$RUNNER_TEMP/wheels" dist
      - name: The tag must be the version
        run: test -e "dist/counterfoil-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: dist/*
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}

      # No commit can hold the checksums of its own binaries, so the Action gets the next one.
      - name: Tag the Action with the checksums
        run: |
          base=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          awk -v base="$base" '/\.tar\.gz$/ { print $1, base "/" $2 }' dist/SHA256SUMS >prebuilt.txt
          git add prebuilt.txt
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Pin the binaries of $GITHUB_REF_NAME"
          git push origin "HEAD:refs/tags/action-$GITHUB_REF_NAME"
