#!/bin/bash
# Debian's cron fires a wrapped job, is stopped and restarted, and the audit names exactly the lost
# slots. Private mount and process namespaces hide the machine's own crontabs and daemon.
source "$(dirname "$0")/common"
if [ "${1:-}" != private ]; then
  need_packages cron faketime jq
  unshare --mount --pid --kill-child --mount-proc --propagation private bash "$0" private
  exit
fi
for directory in /etc/cron.d /var/spool/cron /run /dev/shm; do mount -t tmpfs -o mode=755 none "$directory"; done
mkdir /var/spool/cron/crontabs
: >/run/empty
mount --bind /run/empty /etc/crontab
unset RUNWATCH_ROOT
export TZ=UTC FAKETIME_DONT_RESET=1

# cron clears the environment, so the crontab hands the fake clock on to the job.
# The line declares no schedule: the audit must learn it from the entry.
cat >"$scratch/daemon" <<SCRIPT
env | grep -E '^(TZ|LD_PRELOAD|FAKETIME[A-Z_]*)=' >/etc/cron.d/trial
echo "*/2 * * * * root $RUNWATCH --dir $RUNWATCH_DIR -j tick -- date +'\%H:\%M' >>$scratch/fired" >>/etc/cron.d/trial
chmod 644 /etc/cron.d/trial
exec /usr/sbin/cron -f
SCRIPT

has_finished() {
  "$RUNWATCH" log tick --json 2>/dev/null | jq -se --arg time "T$1" 'any(.verdict == "ok" and (.started | contains($time)))' >/dev/null
}

# run_cron FROM LAST_SLOT: a minute passes in two seconds.
run_cron() {
  faketime -f "@2026-08-10 $1 x30" sh "$scratch/daemon" &
  wait_until has_finished "$2"
  kill "$(cat /run/crond.pid)"
  wait "$!" || true
}
run_cron 11:59:30 12:02
run_cron 12:07:30 12:10
[ "$(xargs <"$scratch/fired")" = '12:00 12:02 12:08 12:10' ] || fail "cron fired at $(xargs <"$scratch/fired")"

audit() { faketime '2026-08-10 13:00' "$RUNWATCH" audit tick --to '2026-08-10 12:11' --json >"$scratch/audit"; }
holds() { jq -e "$1" "$scratch/audit" >/dev/null || fail "not $1: $(cat "$scratch/audit")"; }
exits 1 audit
holds '.missed == ["2026-08-10T12:04:00Z", "2026-08-10T12:06:00Z"]'
holds '.expected == 6 and .ran == 4 and .triggers.cron.runs == 4'

faketime '2026-08-10 12:50' "$RUNWATCH" rerun tick --missed --to '2026-08-10 12:11' >/dev/null 2>&1
audit
holds '.recovered == ["2026-08-10T12:04:00Z", "2026-08-10T12:06:00Z"] and .ran == 4'

for job in one two three; do
  echo "0 4 * * * root $RUNWATCH --dir $scratch/other -j $job -- true" >>/etc/cron.d/trial
done
said=$("$RUNWATCH" status 2>&1 >/dev/null) || true
[[ $said != *$'\n'* && $said == *"as do 2 more entries; add --dir $scratch/other" ]] || fail "another ledger is named as: $said"
