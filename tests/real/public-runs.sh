#!/bin/bash
# A real repository's runs, as GitHub's API gave them, if a copy lies beside the project.
source "$(dirname "$0")/common"
sample=$project/../shared/data/public/github-api/ants-workflow-runs.json
if [ ! -f "$sample" ]; then
  echo "skipped: there is no sample of GitHub's runs"
  exit
fi
need_packages jq
export RUNWATCH_ROOT=$scratch/root

"$RUNWATCH" import --job codeql "$sample"
"$RUNWATCH" audit codeql --schedule '0 5 * * 6' --tz UTC --from 2022-07-01 --to 2022-09-04 --json >"$scratch/audit"
jq -e '.expected == 10 and .ran == 10 and .runs == 10 and .lateness.max_s == 909' "$scratch/audit" >/dev/null ||
  fail "$(cat "$scratch/audit")"
"$RUNWATCH" log codeql --json | jq -se 'map(select(.trigger == "manual")) | length == 5' >/dev/null ||
  fail "the pushes and pull requests aren't five runs by hand"
