#!/bin/bash
# systemd's and GitHub's own checkers accept what we write, and Debian's files are read correctly.
source "$(dirname "$0")/common"
need_packages systemd jq shellcheck
micromamba create --quiet --yes --prefix "$scratch/conda" --channel conda-forge actionlint >/dev/null
export RUNWATCH_ROOT=$scratch/root HOME=$scratch TZ=UTC
cd "$scratch"

git init --quiet repository
cd repository
export RUNWATCH_CONFIG=$PWD/runwatch.toml
cat >runwatch.toml <<'CONFIG'
[defaults]
command = ["true"]
[jobs."it's \"5%\" $HOME \\"]
schedule = ["30 4,16 1,15 * mon", "*:0/45"]
[jobs.tokyo]
schedule = "Mon..Fri 09:07"
tz = "Asia/Tokyo"
[jobs.often]
schedule = "every 15m"
CONFIG
for job in 'it'\''s "5%" $HOME '\\ tokyo often; do
  "$RUNWATCH" install "$job" --to systemd --apply >/dev/null
  "$RUNWATCH" install "$job" --to github --apply >/dev/null
done

units=$RUNWATCH_ROOT/etc/systemd/system
cp "$project"/packaging/examples/*.{service,timer} "$units"
sed -i "s|/usr/bin/runwatch|$RUNWATCH|" "$units"/*.service
complaints=$(systemd-analyze verify "$units"/*.{service,timer} 2>&1) || fail "$complaints"
[ -z "$complaints" ] || fail "$complaints"
systemctl --root "$RUNWATCH_ROOT" --quiet is-enabled runwatch-tokyo.timer

cp "$project"/packaging/github/*.yml .github/workflows
"$scratch/conda/bin/actionlint"
shellcheck "$project"/packaging/build.sh "$project"/packaging/github/action/*.sh

# Where runwatch calls a slot certain, systemd has it; and systemd has no other.
for expression in '*:0/7' '*:*:0/13' '0/5:00' '*-*-1/10' '*-*~7/2' '*-*~1..9/3' 'Sat,Mon-Wed 8..18/4:5,50' '27..29-2/5-3 1:2:3'; do
  systemd-analyze calendar --iterations 400 --base-time '2026-12-30 23:50 UTC' "$expression" |
    sed -n 's/.*\(Next elapse\|Iter[a-z.]* #[0-9]*\): ... \(.*\) \(.*\) UTC/\2T\3Z/p' >theirs
  "$RUNWATCH" next "$expression" --after 2026-12-30T23:50Z -n 800 --json 2>/dev/null |
    jq -se --rawfile theirs theirs '($theirs | split("\n")[:-1]) as $fired
      | ($fired | length > 0) and ($fired - map(.slot) == [])
        and (map(select(.slot <= $fired[-1] and (.optional | not)).slot) - $fired == [])' >/dev/null ||
    fail "systemd reads $expression otherwise"
done

mkdir "$scratch/debian"
cd "$scratch/debian"
unset RUNWATCH_CONFIG
packages=(certbot sysstat munin logcheck php-common anacron mdadm apt)
apt-get download -qq "${packages[@]}" 2>/dev/null || { apt-get update -qq && apt-get download -qq "${packages[@]}"; }
for package in *.deb; do dpkg-deb --extract "$package" root; done
export RUNWATCH_ROOT=$PWD/root
"$RUNWATCH" doctor --json >entries || fail "$("$RUNWATCH" doctor --quiet)"
count() { jq -s --arg name "$1" 'map(select(.scheduler == $name)) | length' entries; }
[ "$(count cron)" = "$(cat root/etc/cron.d/* | grep -c '^[0-9*@]')" ] || fail "cron entries: $(count cron)"
[ "$(count systemd)" = "$(find root -name '*[^@].timer' | wc -l)" ] || fail "timers: $(count systemd)"
has() { jq -se "any($1)" entries >/dev/null || fail "no entry with $1"; }
has '.schedules[0].text == "09,39 * * * *" and .user == "root"'
has '.schedules[0].text == "*/5 * * * *" and .user == "munin" and (.wrapped | contains(" -- /usr/bin/munin-cron; fi"))'
has '.schedules == [] and .user == "logcheck"'
has '(.source | endswith("certbot.timer")) and .delay_s == 43260 and (.command | startswith("/usr/bin/certbot"))'
"$RUNWATCH" doctor --quiet root/etc/cron.d $(find root -name '*.timer')
