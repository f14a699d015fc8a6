#!/bin/bash
# Debian's cron fires what `install` wrote and what `doctor` offered, in private mount and process
# namespaces that hide the machine's own crontabs and daemon.
source "$(dirname "$0")/common"
if [ "${1:-}" != private ]; then
  need_packages cron faketime jq
  unshare --mount --pid --kill-child --mount-proc --propagation private bash "$0" private
  exit
fi
for directory in /etc/cron.d /var/spool/cron /run /dev/shm /mnt; do mount -t tmpfs -o mode=755 none "$directory"; done
install -d -m 1730 -g crontab /var/spool/cron/crontabs
: >/run/empty
mount --bind /run/empty /etc/crontab
unset RUNWATCH_ROOT

odd='it'\''s "5%" $HOME \\ \%'
work="/mnt/$odd"
mkdir "$work"
export RUNWATCH_DIR=$work/state RUNWATCH_CONFIG=$work/runwatch.toml
cat >/mnt/show <<'SCRIPT'
#!/bin/sh
file=$1
shift
printf '[%s]' "$@" >"/mnt/$file"
SCRIPT
chmod +x /mnt/show
quoted=$(jq -n --arg text "$odd" '$text')
printf '[jobs.%s]\ncommand = ["/mnt/show", "installed", %s]\nschedule = "* * * * *"\n' "$quoted" "$quoted" >"$RUNWATCH_CONFIG"

cat >/mnt/before <<'CRONTAB'
# mine
RUNWATCH_DIR=/mnt/state

* * * * *	cd /mnt && ./show simple 'a b' 5\% 'c\\d' >/dev/null
* * * * * echo "it's" 5\% | tr a-z A-Z >/mnt/piped
* * * * * /mnt/show mended $(date +%Y | wc -c)
CRONTAB
crontab /mnt/before

exits 1 "$RUNWATCH" install "$odd" --to cron --apply >"$scratch/said"
grep -q 'no cron daemon is running' "$scratch/said" || fail "$(cat "$scratch/said")"
crontab -l | head -n 6 | cmp - /mnt/before
{
  "$RUNWATCH" doctor --json | jq -r 'select(.scheduler == "cron") | .wrapped // empty' || true
} >/mnt/wrapped
{ echo RUNWATCH_DIR=/mnt/state; sed 's/^\(\* \)\{5\}/&root /' /mnt/wrapped; } >/etc/cron.d/wrapped
chmod 644 /etc/cron.d/wrapped
"$RUNWATCH" install "$odd" --to cron --remove
crontab -l | cmp - /mnt/before
crontab -r
exits 1 "$RUNWATCH" install "$odd" --to cron --apply >/dev/null

# The daemon's clock starts just before a minute; it dies with the namespace.
faketime -f "@$(date -d '1 minute' '+%F %H:%M:57')" /usr/sbin/cron -f &
fired() { [ "$("$RUNWATCH" log --json --dir /mnt/state --dir "$RUNWATCH_DIR" 2>/dev/null | jq -s 'map(select(.verdict == "ok" and .trigger == "cron")) | length')" = 4 ]; }
wait_until fired
"$RUNWATCH" install "$odd" --to cron --apply | grep 'already installed' >/dev/null

holds() { [ "$(cat "/mnt/$1")" = "$2" ] || fail "$1: $(cat "/mnt/$1")"; }
holds installed "[$odd]"
holds simple '[a b][5%][c\d]'
holds piped "IT'S 5%"
holds mended '[5]'

# Another user can't read the spool, and goes through `crontab`. Root sees that user's ledger.
install -d -o nobody /mnt/nobody
cp "$RUNWATCH" /mnt/runwatch
printf '[jobs.theirs]\ncommand = ["true"]\nschedule = "daily"\n' >/mnt/theirs.toml
as_nobody() {
  setpriv --reuid nobody --regid nogroup --clear-groups /mnt/runwatch --config /mnt/theirs.toml "$@"
}
cd /mnt
as_nobody --dir /mnt/nobody install theirs --to cron --apply >/dev/null
chown root /mnt/nobody /mnt/nobody/ledger
for doctor in as_nobody "$RUNWATCH"; do
  exits 1 "$doctor" doctor --quiet >"$scratch/said"
  grep -q "nobody can't write into /mnt/nobody" "$scratch/said" || fail "$(cat "$scratch/said")"
done
