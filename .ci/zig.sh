# shellcheck shell=bash
# Installs Zig, which compiles C and links for other platforms, and cargo-zigbuild. Sourced after install.sh.

step pip_install zig ziglang==0.15.2 cargo-zigbuild==0.24.1
export PATH="$CACHE/zig/bin:$PATH"
