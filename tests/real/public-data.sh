#!/bin/bash
# Other projects' CSV and Parquet test files give their stated rows and columns, where a copy is at hand.
# shellcheck source=tests/real/common
. "$(dirname "$0")/common"
data=${PUBLIC_DATA:-$project/../shared/data/public}
if [ ! -d "$data" ]; then
  echo "skipped: there is no $data"
  exit 0
fi
need_packages jq

for name in $(jq -r 'keys[]' "$data/expected.json"); do
  expected=$(jq -c --arg name "$name" '.[$name] | [.rows > 0, .rows, .columns]' "$data/expected.json")
  report=$("$RUNWATCH" check --json "$data/$name" || true)
  seen=$(jq -c '[.verdict == "ok", .outputs[0].rows, .outputs[0].columns]' <<<"$report")
  [ "$seen" = "$expected" ] || fail "$name: $seen, not $expected"
done
