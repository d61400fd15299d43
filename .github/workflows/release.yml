name: Test and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:
    inputs:
      operators:
        description: The operators to put in the archive, separated by commas
        default: all

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  OPERATORS: ${{ inputs.operators || 'all' }}
  PYTHON_VERSION: "3.11"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # One test installs from this clone as a git URL.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - name: Let Chromium start its sandbox
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  generate:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - run: make
      # An artifact of many small files is slow to move, so each shard travels as one.
      - name: Generate one shard
        run: |
          .venv/bin/opverif --op "$OPERATORS" --shard "$SHARD/$SHARDS" -o "build/shards/$SHARD"
          tar --create --file "build/shard-$SHARD.tar" "build/shards/$SHARD"
      - uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}
          path: build/shard-${{ matrix.shard }}.tar
          if-no-files-found: error
          overwrite: true
          retention-days: 1

  archive:
    needs: [test, generate]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - run: make
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: build
          merge-multiple: true
      - name: Merge the shards, and hold them against the digests
        run: |
          for shard in build/shard-*.tar; do tar --extract --file "$shard"; done
          .venv/bin/opverif merge build/shards/* -o build/suite
          .venv/bin/python tools/digests.py check build/suite --op "$OPERATORS"
          rm -r build/shards build/shard-*.tar
      - name: Pack the archive
        run: make --silent dist SUITE=build/suite | tee --append "$GITHUB_STEP_SUMMARY"
      - name: Verify it with only NumPy
        run: |
          python3 -m venv "$RUNNER_TEMP/numpy"
          "$RUNNER_TEMP/numpy/bin/pip" install --quiet numpy
          tar --extract --file dist/opverif-*.tar.gz --directory "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"/opverif-*
          sha256sum --check --quiet SHA256SUMS
          "$RUNNER_TEMP/numpy/bin/python" check.pyz verify suite
      - uses: actions/upload-artifact@v6
        with:
          name: archive
          path: dist/opverif-*.tar.gz
          if-no-files-found: error
          overwrite: true
          compression-level: 0
          retention-days: 7

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: archive
      - name: Publish the archive as the tag's release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          archive=opverif-${GITHUB_REF_NAME#v}.tar.gz
          if [[ ! -f $archive ]]; then
            echo "the tag $GITHUB_REF_NAME is not the version of" opverif-*.tar.gz >&2
            exit 1
          fi
          sha256sum "$archive" > "$archive.sha256"
          gh release create "$GITHUB_REF_NAME" "$archive" "$archive.sha256" --verify-tag \
            --title "opverif ${GITHUB_REF_NAME#v}" --notes "SHA-256: $(cat "$archive.sha256")"
