name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: Python 3.11, targets: lint test test-slow test-node}
          - {name: Newest Python, targets: test-newest}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: python:3.11-bookworm
      # The node's tests mount file systems and make namespaces. The sandbox's tests need orphans to be reaped.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          # The upgrade test takes the previous release from the history.
          fetch-depth: 0
          persist-credentials: false
      - name: Trust the checkout, which another user owns
        run: git config --global --add safe.directory '*'
      - run: bash .ci/setup
      - run: make ${{ matrix.targets }}
