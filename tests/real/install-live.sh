#!/bin/bash
# What `install` and `doctor` say to a running systemd or launchd. Both are stand-ins that keep one
# bit of state, in a mount namespace that hides the machine's own units.
source "$(dirname "$0")/common"
if [ "${1:-}" != private ]; then
  need_packages systemd
  unshare --mount --propagation private bash "$0" private
  exit
fi
for directory in /etc/systemd/system /mnt; do mount -t tmpfs -o mode=755 none "$directory"; done
unset RUNWATCH_ROOT
export HOME=/mnt RUNWATCH_DIR=/mnt/state RUNWATCH_CONFIG=/mnt/runwatch.toml PATH=/mnt:$PATH
cd /mnt
printf '[jobs.a]\ncommand = ["true"]\nschedule = "daily"\n' >runwatch.toml
cat >systemctl <<'SCRIPT'
#!/bin/sh
case $1 in
start | restart | bootstrap) : >/mnt/running ;;
stop | bootout) rm /mnt/running ;;
is-active | print) [ -e /mnt/running ] ;;
esac
SCRIPT
chmod +x systemctl
cp systemctl launchctl

for pair in 'systemd:is not active' 'launchd:is not loaded'; do
  apply() { "$RUNWATCH" install a --to "${pair%:*}" --apply >/dev/null; }
  apply
  rm running
  exits 1 "$RUNWATCH" doctor --quiet >said
  grep -q "${pair#*:}" said || fail "$(cat said)"
  apply
  "$RUNWATCH" install a --to "${pair%:*}" --remove >/dev/null
  [ ! -e running ] || fail "${pair%:*} still runs the removed job"
done
