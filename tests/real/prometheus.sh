#!/bin/bash
# promtool reads the metrics of jobs in every kind of health, and tests the alert rules.
# shellcheck source=tests/real/common
source "$(dirname "$0")/common"
need_packages prometheus
cd "$scratch"
export HOME=$scratch RUNWATCH_ROOT=$scratch/root RUNWATCH_CONFIG=$scratch/jobs.toml
rules=$project/packaging/prometheus

cat >jobs.toml <<'TOML'
stray = true
[jobs.never]
command = ["true"]
schedule = "0 4 * * *"
[jobs.broken]
comand = ["true"]
TOML
"$RUNWATCH" -j 'odd "name" \ é' --trigger cron --schedule '0 4 * * *' -o '*.csv' \
  -- tee 2027-01-01.csv 2027-01-02.csv $'new\nline.csv' <<<$'a,b\n1,2' >/dev/null
exits 123 "$RUNWATCH" -j wrong --trigger cron -o absent.csv -- true 2>/dev/null

"$RUNWATCH" metrics -o jobs.prom
promtool check metrics <jobs.prom
[ "$(grep -c '^runwatch_job_healthy.* 0$' jobs.prom)" = 3 ] || fail "three jobs should be unhealthy"

grep -oh 'runwatch_[a-z_]*' "$rules/runwatch.rules.yml" "$project/docs/prometheus.md" | sort -u >named
grep -o '^runwatch_[a-z_]*' jobs.prom | sort -u | diff named - || fail "the rules or docs name other series"

promtool check rules "$rules/runwatch.rules.yml"
promtool test rules "$rules/runwatch.test.yml"
