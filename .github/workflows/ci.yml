name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    env:
      XDG_CACHE_HOME: /cache
    steps:
      - name: Install git, so that the checkout is a repository
        run: |
          apt-get update -qq
          apt-get install -y -qq git zstd ca-certificates
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v7
      - uses: actions/cache@v6
        with:
          path: /cache
          key: checks-${{ github.sha }}
          restore-keys: checks-
      - run: .ci/run
