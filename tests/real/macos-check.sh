#!/bin/bash
# The source type-checks for macOS. Nothing is linked, so the C libraries needn't be Apple's.
source "$(dirname "$0")/common"
# The newest Rust for which conda-forge has Apple's standard library.
version=1.96.0
micromamba create --quiet --yes --prefix "$scratch/conda" --channel conda-forge --no-deps \
  "rust=$version" "rust-std-x86_64-unknown-linux-gnu=$version" "rust-std-aarch64-apple-darwin=$version" >/dev/null

# Build scripts compile C for the target; empty objects do for a check.
cat >"$scratch/cc" <<'SCRIPT'
#!/bin/sh
for word; do
  case $word in
  '-?') exit 1 ;; # Only Microsoft's compiler takes this.
  *.o) : >"${word#-o}" ;;
  esac
done
SCRIPT
chmod +x "$scratch/cc"

cd "$project"
RUSTC=$scratch/conda/bin/rustc CC_aarch64_apple_darwin=$scratch/cc AR_aarch64_apple_darwin=ar \
  CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc \
  cargo check --quiet --locked --ignore-rust-version --all-targets --target aarch64-apple-darwin --target-dir target/macos
