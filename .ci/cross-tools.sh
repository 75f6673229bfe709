# shellcheck shell=bash
# Installs the tools that build for other platforms on Debian x64, and puts them on PATH. Sourced after install.sh.

# conda-forge has no standard library for Apple at the workspace's Rust version.
rust=1.96.0
step conda_install "rust-cross-$rust" \
  rust=$rust rust-src=$rust rust-std-aarch64-apple-darwin=$rust rust-std-x86_64-pc-windows-msvc=$rust
source .ci/zig.sh

export PATH="$CACHE/rust-cross-$rust/bin:$PATH"
export CARGO_TARGET_DIR="$CACHE/target-cross" CARGO_INCREMENTAL=0 RUSTC_BOOTSTRAP=1

# for_target TARGET COMMAND...: runs a command that builds for TARGET. If the toolchain has no standard library for
# that target, Cargo builds one from source.
for_target() {
  local target=$1
  shift
  if [[ -d "$CACHE/rust-cross-$rust/lib/rustlib/$target" ]]; then
    "$@"
  else
    CARGO_UNSTABLE_BUILD_STD=std,panic_unwind "$@"
  fi
}

# lint_for TARGET: runs clippy on the whole workspace. Nothing is linked, so the C code is compiled without optimising.
lint_for() {
  local target=$1 suffix=${1//-/_}
  local arguments=(clippy --locked --workspace --all-targets --target "$target" -- -D warnings)
  if [[ $target == *-msvc ]]; then
    # Microsoft's compiler and headers are not to be had on Linux, so Zig compiles the C code against MinGW's.
    for_target "$target" env "CFLAGS_$suffix=-O0" "ZIG_TARGET=${target%%-*}-windows-gnu" \
      "CC_$suffix=$PWD/.ci/zig-cc" "AR_$suffix=$PWD/.ci/zig-lib" cargo "${arguments[@]}"
  else
    for_target "$target" env "CFLAGS_$suffix=-O0" cargo-zigbuild "${arguments[@]}"
  fi
}
