# actionlint checks this file in `make lint`. It has not been run on GitHub yet.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # make lint compares the API with the latest release's commit
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run install
      - run: make test
      - run: make lint
      - run: make demo
      - run: make dist
      - name: make e2e, as root for the sake of its systemd sandbox
        if: runner.os == 'Linux'
        run: sudo --preserve-env env "PATH=$PATH" make e2e
