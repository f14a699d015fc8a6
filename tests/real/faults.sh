# Faults that need root: a full disk, a read-only one, PID 1, sudo, and a real clock that is stepped.
. "$(dirname "$0")/common"
need_packages faketime util-linux procps time
export RUNWATCH RUNWATCH_ROOT=$scratch/root
export -f exits fail
cd "$scratch"

echo "a full disk, and a read-only one"
mkdir small
unshare --mount bash -euo pipefail <<'SCRIPT'
mount -t tmpfs -o size=64k none small
export RUNWATCH_DIR=$PWD/small/state
"$RUNWATCH" -j a -- true
cat /dev/zero >small/filler 2>/dev/null || true
for _ in $(seq 12); do
  exits 3 "$RUNWATCH" -j a --quiet --log -c 'seq 100000; echo n=1 >> $RUNWATCH_METRICS; exit 3' >out 2>err
  seq 100000 | cmp - out
done
grep -q "can't be recorded.*No space" err
rm small/filler
"$RUNWATCH" -j a -- true
"$RUNWATCH" verify | grep '^recovered' >/dev/null
mount -o remount,ro small
exits 3 "$RUNWATCH" -j a -c 'exit 3' 2>err
grep -q 'Read-only' err
"$RUNWATCH" log -n 1 | grep ok >/dev/null
SCRIPT

echo "PID 1"
as_init() { unshare --pid --fork --mount-proc "$RUNWATCH" -j init "$@"; }
exits 143 as_init -c 'kill -TERM $$; sleep 5'
exits 7 as_init -c 'trap "exit 7" TERM; (sleep 0; kill -TERM 1) & sleep 30 & wait'
exits 124 as_init --timeout 300ms -c '(setsid sleep 600 &); sleep 600' 2>/dev/null
as_init --timeout 1m -c '(sh -c "echo \$\$ > orphan" &); until [ -s orphan ] && [ ! -e /proc/$(cat orphan) ]; do sleep 0.01; done'

echo "sudo leaves nothing that locks the owner out"
chmod 755 "$scratch"
install -d -o nobody home
install "$RUNWATCH" runwatch
job=(./runwatch --dir home/state -j a --lock --log --schedule @daily -o - -- echo a)
"${job[@]}" >/dev/null
[ -z "$(find home ! -user nobody)" ] || fail "root left its own files: $(find home ! -user nobody)"
[ -z "$(setpriv --reuid nobody --clear-groups "${job[@]}" 2>&1 >/dev/null)" ] || fail "the owner is locked out"

echo "a stopped process that holds the append lock"
"$RUNWATCH" -j held -- true
flock "$RUNWATCH_DIR"/ledger/held/*/*.jsonl sh -c 'echo $$ > holder; kill -STOP $$' &
wait_until test -s holder
exits 3 "$RUNWATCH" -j held -c 'exit 3'
kill -CONT "$(cat holder)"
wait
[ "$("$RUNWATCH" log held --json | wc -l)" = 2 ] || fail "a run was lost"

echo "a clock that steps back across a month's end"
for now in '2026-03-01 00:00:10' '2026-02-28 23:59:00' '2026-03-01 00:01:00'; do
  TZ=UTC faketime "$now" "$RUNWATCH" -j clock -o out.txt -c 'date +%N > out.txt'
done
[ "$(ls "$RUNWATCH_DIR"/ledger/clock/*/ | cut -c1-7 | xargs)" = '2026-02 2026-03' ] || fail "faketime isn't followed"
"$RUNWATCH" verify

echo "a gigabyte of output in flat memory"
for option in --log --quiet '-o -'; do
  # shellcheck disable=SC2086
  /usr/bin/time -o kib -f %M "$RUNWATCH" -j big $option -c 'seq 120000000' >/dev/null
  [ "$(cat kib)" -lt 32768 ] || fail "$option took $(cat kib) KiB"
done
