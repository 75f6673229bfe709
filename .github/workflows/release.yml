# Builds each binary once, tests that very binary, then publishes it. A manual run does all but publish.
name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  checks:
    uses: ./.github/workflows/ci.yml

  build:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-gnu, target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { platform: linux-arm64-gnu, target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { platform: linux-x64-musl, target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { platform: linux-arm64-musl, target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, target: x86_64-apple-darwin, runner: macos-15-intel }
          - { platform: darwin-arm64, target: aarch64-apple-darwin, runner: macos-15 }
          - { platform: win32-x64-msvc, target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { platform: win32-arm64-msvc, target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
      ADDON: npm/${{ matrix.platform }}/engine.node
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: rustup default 1.95.0 && rustup target add "$TARGET"

      # The build also checks the binary: the version of glibc that it needs, or that it has its own C runtime.
      - name: Build with zig
        if: runner.os == 'Linux'
        run: |
          source .ci/install.sh
          source .ci/zig.sh
          node npm/scripts/build.mjs --release --zig --target "$TARGET"
      - name: Build
        if: runner.os != 'Linux'
        run: node npm/scripts/build.mjs --release --target "$TARGET"

      - name: Test
        if: ${{ !endsWith(matrix.platform, '-musl') }}
        run: node npm/scripts/test.mjs --prebuilt quickstart __test__/packaging/ __test__/electron/ __test__/platforms/
      - name: Test in Alpine
        if: endsWith(matrix.platform, '-musl')
        run: |
          cp "$ADDON" npm/lib/
          rm -rf node_modules
          docker run --rm --init --volume "$PWD:/src" --workdir /src node:20-alpine sh -ec '
            apk add --no-cache binutils git git-daemon openssl
            node npm/scripts/test.mjs --prebuilt quickstart __test__/packaging/ __test__/electron/ __test__/platforms/'

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: ${{ env.ADDON }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      # Each artifact is named after its folder under npm/.
      - uses: actions/download-artifact@v5
        with:
          path: npm
          pattern: '*-*'
      - run: node npm/scripts/pack.mjs --prebuilt
      - uses: actions/upload-artifact@v4
        with:
          name: tarballs
          path: dist/*.tgz

  electron:
    name: Electron on ${{ matrix.platform }}
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-gnu, runner: ubuntu-24.04 }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      PLATFORM: ${{ matrix.platform }}
      CSC_IDENTITY_AUTO_DISCOVERY: 'false'
    defaults:
      run:
        shell: bash
        working-directory: examples/electron-app
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          name: tarballs
          path: dist
      - run: npm install ../../dist/agent-plugin-engine-[0-9]*.tgz ../../dist/agent-plugin-engine-"$PLATFORM"-*.tgz
      - run: npm run package
      - name: Smoke test under Xvfb
        if: runner.os == 'Linux'
        run: |
          # Ubuntu forbids the user namespaces that Chromium's sandbox needs.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          xvfb-run npm run smoke
      - name: Smoke test
        if: runner.os != 'Linux'
        run: npm run smoke
      - name: Fetch over HTTPS inside Electron
        if: runner.os == 'Linux'
        run: |
          cp "node_modules/agent-plugin-engine-$PLATFORM/engine.node" ../../npm/lib/
          ELECTRON_RUN_AS_NODE=1 npx electron ../../__test__/packaging/binary.test.mjs

  publish:
    if: github.event_name == 'push'
    needs: [checks, electron]
    runs-on: ubuntu-24.04
    environment: npm
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          name: tarballs
      - name: Publish the platforms, then the package that names them
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          version="${GITHUB_REF_NAME#v}"
          main="./agent-plugin-engine-$version.tgz"
          test -f "$main" || { echo "The tag is not the version in package.json."; exit 1; }
          registry=$(npm config get registry)
          echo "${registry#https:}:_authToken=\${NPM_TOKEN}" >> ~/.npmrc
          if [[ "$version" == *-* ]]; then tag=next; else tag=latest; fi
          for tarball in ./agent-plugin-engine-{linux,darwin,win32}-*.tgz "$main"; do
            npm publish "$tarball" --provenance --access public --tag "$tag"
          done
