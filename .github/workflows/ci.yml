name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    container:
      # The tested set-up: g++ 12, and clang 14 for the linters.
      image: debian:12
      # Tests kill process trees, and without an init nothing would reap the orphans.
      options: --init
    steps:
      # Without git the checkout is a plain folder, and scripts/lint would find no file to check.
      - name: Install git
        run: apt-get update -qq && apt-get install -qq -y --no-install-recommends ca-certificates git
        env:
          DEBIAN_FRONTEND: noninteractive
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # The folder belongs to the runner's user, and the container runs as root. Not --global: tests change HOME.
      - name: Trust the checkout
        run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
