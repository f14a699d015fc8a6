#!/bin/bash
# The tarball, the .deb and `cargo install` each give a runwatch that works away from the checkout.
source "$(dirname "$0")/common"
need_packages man-db
"$project/packaging/build.sh" "$scratch/dist" >/dev/null
cd "$scratch"

# first_example BINARY: the README's first command passes, and its second is wrong.
first_example() (
  cd "$(mktemp -d -p "$scratch")"
  export PATH=${1%/*}:$PATH RUNWATCH_DIR=$PWD/state
  mapfile -t commands < <(sed -n 's/^\$ runwatch /runwatch /p' "$project/README.md")
  bash -c "${commands[0]}"
  exits 123 bash -c "${commands[1]}"
  [ "$(runwatch log --json | wc -l)" = 2 ] || fail "$1 didn't record both runs"
)

mkdir tarball
tar -xzf dist/*.tar.gz -C tarball --strip-components 1
ldd tarball/bin/runwatch | grep -q 'statically linked' || fail "the binary is not static"
first_example "$PWD/tarball/bin/runwatch"
man --local-file tarball/share/man/man1/runwatch-doctor.1.gz | grep crontabs >/dev/null
bash -c 'source tarball/share/bash-completion/completions/runwatch* && complete -p runwatch' >/dev/null

# A static glibc can't look up a user who isn't in /etc/passwd.
printf '@daily root true\n@daily no-such-user true\n' >crontab
tarball/bin/runwatch doctor --quiet crontab
setpriv --reuid 54321 --regid 54321 --clear-groups env -i /proc/self/fd/3 -- /bin/true 3<tarball/bin/runwatch 2>/dev/null

# With no libraries, users or zones around it, as in an empty container.
mkdir empty
cp tarball/bin/runwatch empty
chroot empty /runwatch --dir /state -- /runwatch --version >/dev/null
[ -d empty/state/ledger/runwatch ] || fail "nothing was recorded in an empty root"

mkdir -p debian/var/lib/dpkg/{updates,info}
: >debian/var/lib/dpkg/status
dpkg --root "$PWD/debian" --log /dev/null --force-depends --install dist/*.deb >/dev/null 2>&1
first_example "$PWD/debian/usr/bin/runwatch"

# The tests' debug build of the dependencies is reused, since a third release build takes minutes.
cargo install --quiet --locked --debug --git "file://$project" --rev "$(git -C "$project" rev-parse HEAD)" \
  --root cargo --target-dir "$project/target" runwatch
first_example "$PWD/cargo/bin/runwatch"
