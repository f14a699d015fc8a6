#!/bin/bash
# Keeps runwatch's ledger/ on the branch $BRANCH.
# usage: ledger.sh restore|save
set -euo pipefail

state=$RUNNER_TEMP/runwatch
remote=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
ref=refs/heads/$BRANCH
# The commit that the files in $state came from, or were last saved to.
base=refs/runwatch/base

export GIT_DIR=$RUNNER_TEMP/runwatch.git GIT_WORK_TREE=$state GIT_TERMINAL_PROMPT=0
export GIT_AUTHOR_NAME=runwatch GIT_AUTHOR_EMAIL='' GIT_COMMITTER_NAME=runwatch GIT_COMMITTER_EMAIL=''
# In the environment, the token stays out of files and process lists.
credentials=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
export GIT_CONFIG_COUNT=2
export GIT_CONFIG_KEY_0=http.$GITHUB_SERVER_URL/.extraheader GIT_CONFIG_VALUE_0="Authorization: Basic $credentials"
export GIT_CONFIG_KEY_1=core.autocrlf GIT_CONFIG_VALUE_1=false

shout() {
  echo "::$1 title=runwatch::$2"
  printf '**runwatch:** %s\n\n' "$2" >>"$GITHUB_STEP_SUMMARY"
}

# Prints the branch's commit, or nothing if there is no such branch.
fetch_tip() {
  local listing
  listing=$(git ls-remote "$remote" "$ref") || return
  [ -z "$listing" ] || { git fetch --quiet --depth 1 "$remote" "$ref" && git rev-parse FETCH_HEAD; }
}

restore() {
  echo "RUNWATCH_DIR=$state" >>"$GITHUB_ENV"
  # An earlier step of this job may have restored it.
  git rev-parse --quiet --verify "$base" >/dev/null && return
  local tip
  if ! tip=$(fetch_tip); then
    # The job comes first: it runs without its history.
    shout error "Could not fetch the ledger from the branch $BRANCH. This run has no history to be checked against."
  elif [ -z "$tip" ]; then
    shout warning "There is no ledger on the branch $BRANCH. Unless this is the first run, the history is lost and the learned checks start again."
  else
    git read-tree --reset -u "$tip"
    git update-ref "$base" "$tip"
  fi
}

# Commits the changes in $1 on top of the branch as it is now. Each run writes files of its own,
# so two runs' changes never collide.
push_changes() {
  local -x GIT_INDEX_FILE=$GIT_DIR/push-index
  local tip commit
  tip=$(fetch_tip) &&
    git read-tree "${tip:---empty}" &&
    git update-index -z --index-info <"$1" &&
    commit=$(git commit-tree ${tip:+-p "$tip"} -m "Record run $GITHUB_RUN_ID" "$(git write-tree)") &&
    git push --quiet "$remote" "$commit:$ref"
}

save() {
  [ -d ledger ] || return 0
  local changes=$GIT_DIR/changes before after mode object path attempt
  before=$(git write-tree)
  git add --all --force ledger
  after=$(git write-tree)
  [ "$before" != "$after" ] || return 0
  git diff-tree -r -z "$before" "$after" |
    while IFS=' ' read -r -d '' _ mode _ object _ && IFS= read -r -d '' path; do
      printf '%s %s\t%s\0' "$mode" "$object" "$path"
    done >"$changes"
  for attempt in 1 2 3 4 5 6 7 8; do
    if push_changes "$changes"; then
      git update-ref "$base" "$after"
      return
    fi
    sleep "$((RANDOM % attempt)).$((RANDOM % 10))"
  done
  git read-tree "$before"
  shout error "Could not push the ledger to the branch $BRANCH, so this run is not recorded. The workflow needs the permission contents: write."
  return 1
}

mkdir -p "$state"
cd "$state"
git init --quiet
case $1 in
restore) restore ;;
save) save ;;
esac
