#!/bin/bash
# Puts runwatch on the PATH of later steps, from $TARBALL, whose digest must be $SHA256.
set -euo pipefail

command -v runwatch >/dev/null && exit
if [ -z "$TARBALL" ] || [ -z "$SHA256" ]; then
  echo "::error title=runwatch::runwatch is not on the PATH: give the inputs tarball and sha256"
  exit 1
fi
place=$(mktemp -d "$RUNNER_TEMP/runwatch-install.XXXXXX")
curl --fail --silent --show-error --location --retry 3 --output "$place/tarball" "$TARBALL"
echo "$SHA256  $place/tarball" | shasum --algorithm 256 --check --quiet
tar -xzf "$place/tarball" -C "$place" --strip-components 1
echo "$place/bin" >>"$GITHUB_PATH"
