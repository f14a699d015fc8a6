#!/bin/bash
# The fuzz targets are a crate of their own, which nothing else would notice falling behind the library.
source "$(dirname "$0")/common"
need_packages g++

cd "$project/tests/fuzz"
cp ../../Cargo.lock .
cargo fmt --check
cargo clippy --quiet -- -D warnings
