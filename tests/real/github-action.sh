#!/bin/bash
# The action's scripts, on make-believe runners that share a local bare repository.
source "$(dirname "$0")/common"
need_packages git jq curl libdigest-sha-perl
action=$project/packaging/github/action
git init --quiet --bare "$scratch/owner/repo"
export GITHUB_ACTIONS=true GITHUB_EVENT_NAME=schedule GITHUB_RUN_ATTEMPT=1 HOME=$scratch
export GITHUB_SERVER_URL=file://$scratch GITHUB_REPOSITORY=owner/repo BRANCH=runwatch-ledger TOKEN=secret

# on_runner NUMBER COMMAND...
on_runner() (
  export GITHUB_RUN_ID=$1 RUNNER_TEMP=$scratch/runner-$1
  export GITHUB_ENV=$RUNNER_TEMP/env GITHUB_PATH=$RUNNER_TEMP/path GITHUB_STEP_SUMMARY=$RUNNER_TEMP/summary
  mkdir -p "$RUNNER_TEMP"
  cd "$RUNNER_TEMP"
  touch env
  set -a
  source ./env
  "${@:2}"
)
ledger() { on_runner "$1" bash "$action/ledger.sh" "$2"; }
runs_seen() { on_runner "$1" "$RUNWATCH" log --json | wc -l; }

mkdir -p "$scratch/release/bin"
cp "$RUNWATCH" "$scratch/release/bin/runwatch"
tar -C "$scratch" -cf - release | gzip -1 >"$scratch/release.tar.gz"
export TARBALL=file://$scratch/release.tar.gz
install_with() { on_runner 0 env PATH=/usr/bin:/bin SHA256="$1" bash "$action/install.sh"; }
exits 1 install_with "$(sha256sum </dev/null | cut -c-64)" >/dev/null 2>&1
install_with "$(sha256sum <"$scratch/release.tar.gz" | cut -c-64)"
"$(cat "$scratch/runner-0/path")/runwatch" --version >/dev/null

# Four first runs race to create the branch, and one of them fails.
for runner in 1 2 3 4; do
  ledger $runner restore | grep -q '^::warning.*no ledger' || fail "a missing ledger went unsaid"
  exits $((runner == 4)) on_runner $runner "$RUNWATCH" -j 'a job' -- test $runner != 4 2>/dev/null
done
savers=()
for runner in 1 2 3 4; do
  ledger $runner save 2>/dev/null &
  savers+=($!)
done
for saver in "${savers[@]}"; do wait "$saver"; done

[ -z "$(ledger 5 restore)" ] || fail "a false alarm about the ledger"
[ "$(runs_seen 5)" = 4 ] || fail "runs on the branch: $(runs_seen 5)"

# A second step of one job, after another runner has pushed.
for runner in 5 6 5; do
  ledger $runner restore
  on_runner $runner "$RUNWATCH" -j 'a job' -- true
  ledger $runner save
done
ledger 7 restore
[ "$(runs_seen 7)" = 7 ] || fail "runs on the branch: $(runs_seen 7)"
[ "$(git -C "$scratch/owner/repo" ls-tree --name-only "$BRANCH")" = ledger ] || fail "more than ledger/ was pushed"

GITHUB_REPOSITORY=owner/gone ledger 8 restore 2>/dev/null | grep -q '^::error' || fail "a failed fetch went unsaid"
