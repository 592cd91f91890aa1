name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - run: |
          mkdir dist
          packaging/build-deb
          cp build/*.deb "$(packaging/build-portable)" dist
          packaging/build-wheels dist
      - uses: actions/upload-artifact@v7
        with:
          name: downloads
          path: dist

  # For the verdict in the job's log on hosts such as GH200 and GB200. The release does not depend on it.
  arm-wheel:
    runs-on: ubuntu-24.04-arm
    container: debian:12
    timeout-minutes: 60
    continue-on-error: true
    steps:
      - uses: actions/checkout@v7
      - run: |
          packaging/build-wheels dist
          "$(packaging/build-static)" analyze --json resources/demo >/dev/null
      - uses: actions/upload-artifact@v7
        with:
          name: downloads-arm
          path: dist/highwater-*.whl

  attach:
    needs: [build, arm-wheel]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: downloads*
          merge-multiple: true
      - run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null || gh release create "$GITHUB_REF_NAME" --draft --verify-tag
          gh release upload --clobber "$GITHUB_REF_NAME" ./*
