#!/usr/bin/env bash
# Runs each target for SECONDS, from its seeds. The readers are safe Rust, so no sanitizer is used,
# and that lets stable Rust build them.
set -euo pipefail
cd "$(dirname "$0")"
seconds="${1:-60}"
# The versions that ship.
cp ../../Cargo.lock .
for target in $(cargo fuzz list --fuzz-dir .); do
  mkdir -p "corpus/$target"
  cargo fuzz run --fuzz-dir . --dev --sanitizer none "$target" "corpus/$target" "seeds/$target" -- \
    -max_total_time="$seconds" -timeout=5 -rss_limit_mb=512 -print_final_stats=1
done
