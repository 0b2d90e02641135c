name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      image: golang:1.26-bookworm # Ubuntu has Chromium only as a snap.
      options: --privileged # The fault suite mounts a small disk to fill.
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # test/upgrade builds the last release from the history.
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global safe.directory '*' # The checkout belongs to the runner's user.
      - run: .ci/run
