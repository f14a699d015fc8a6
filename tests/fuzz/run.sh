#!/bin/bash
# Fuzzes each parser for SECONDS, from the project's own fixtures. Needs cargo-fuzz and a C++ compiler.
# usage: tests/fuzz/run.sh SECONDS [PARSER...]
set -euo pipefail
cd "$(dirname "$0")"
seconds=$1
shift
# So that the libraries are the versions that ship.
cp ../../Cargo.lock .

seed() {
  case $1 in
  calendar) cat ../fixtures/schedules/*.jsonl | grep -o '"expr":"[^"]*' | cut -c9- | sort -u | split -l 1 - "$2/" ;;
  crontab) cat ../../README.md ../../docs/*.md | grep -E '^[0-9*@][^|]* (runwatch|/)' | split -l 2 - "$2/" ;;
  config) sed -n '/^\[defaults/,/^]/p' ../../docs/config.md >"$2/example" ;;
  expect) grep -ohE '`[^`]+ [<>=]=? [^`]+`' ../../docs/checks.md | tr -d '`' | split -l 1 - "$2/" ;;
  import) cp ../fixtures/incidents/* "$2" ;;
  ledger) cat ../fixtures/ledger-v1/ledger/*/*/* | split -l 3 - "$2/" ;;
  output) cp ../fixtures/backups/*/* "$2" && printf 'id,a\n1,"b"\n' >"$2/csv" && echo '[{"id":1,"a":{"b":[]}}]' >"$2/json" ;;
  esac
}

[ $# -gt 0 ] || set -- calendar crontab config expect import ledger output
for parser; do
  corpus=$PWD/corpus/$parser
  mkdir -p "$corpus"
  seed "$parser" "$corpus"
  PARSER=$parser cargo fuzz run --fuzz-dir . --sanitizer none parsers "$corpus" -- \
    -max_total_time="$seconds" -max_len=16384 -timeout=10
done
