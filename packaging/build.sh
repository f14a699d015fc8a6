#!/bin/bash
# Builds a static runwatch, and packs it as a tarball and a .deb. Needs Debian 12 or later, with libc6-dev.
# usage: packaging/build.sh [OUTPUT_DIRECTORY]      (default: target/dist)
set -euo pipefail
umask 022

project=$(cd "$(dirname "$0")/.." && pwd)
dist=$(realpath -m "${1:-$project/target/dist}")
cd "$project"
target=$(rustc --print host-tuple)
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH

# With --target, the flag stays away from build scripts and macros, which can't be static.
# Packed relocations start sooner. They need glibc 2.36, which a static binary brings along.
RUSTFLAGS='-C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs' cargo build --locked --release --target "$target"
runwatch=${CARGO_TARGET_DIR:-target}/$target/release/runwatch
version=$("$runwatch" --version | cut -d' ' -f2)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
chmod 755 "$stage"
usr=$stage/usr
doc=$usr/share/doc/runwatch
install -D "$runwatch" "$usr/bin/runwatch"
"$runwatch" generate man --into "$usr/share/man/man1"
gzip -9n "$usr"/share/man/man1/*
"$runwatch" generate bash --into "$usr/share/bash-completion/completions"
"$runwatch" generate fish --into "$usr/share/fish/vendor_completions.d"
"$runwatch" generate zsh --into "$usr/share/zsh/vendor-completions"
mkdir -p "$doc" "$dist"
cp -r README.md docs packaging/*/ "$doc"
cat LICENSE* >"$doc/copyright"

name=runwatch-$version-$(uname -m)-linux
tar --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner \
  --transform "s,^usr,$name," -C "$stage" -cf - usr | gzip -9n >"$dist/$name.tar.gz"

architecture=$(dpkg --print-architecture)
mkdir "$stage/DEBIAN"
cat >"$stage/DEBIAN/control" <<CONTROL
Package: runwatch
Version: $version
Architecture: $architecture
Maintainer: The runwatch project
Installed-Size: $(du -sk --apparent-size "$usr" | cut -f1)
Depends: tzdata
Recommends: ca-certificates
Section: admin
Priority: optional
Description: catch scheduled jobs that ran wrong, never ran or ran too rarely
 runwatch runs a scheduled job, records it in a ledger, fails it when its
 result is wrong, and audits its schedule against what really ran.
CONTROL
deb=runwatch_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$stage" "$dist/$deb" >/dev/null

cd "$dist"
sha256sum "$name.tar.gz" "$deb" | tee SHA256SUMS
