#!/bin/bash
# Real PostgreSQL and MariaDB servers on private sockets: their dumps pass, and fail when cut.
# shellcheck source=tests/real/common
. "$(dirname "$0")/common"
need_packages postgresql mariadb-server jq

cd "$scratch"
chmod 755 .
install -d -o postgres pg
install -d -o mysql my
pg_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
export PGHOST=$scratch/pg PGUSER=postgres
maria=(--no-defaults --socket="$scratch/my/socket")
stop_servers() {
  runuser -u postgres -- "$pg_bin/pg_ctl" -s -D "$scratch/pg/data" -m immediate stop || true
  [ -z "${maria_pid:-}" ] || { kill "$maria_pid" && wait "$maria_pid"; } || true
}

runuser -u postgres -- "$pg_bin/initdb" -A trust --no-sync pg/data >/dev/null
runuser -u postgres -- "$pg_bin/pg_ctl" -s -D pg/data -l pg/log -o "-k $PGHOST -h ''" start
mariadb-install-db --no-defaults --user=mysql --datadir="$scratch/my/data" >/dev/null 2>&1
mariadbd "${maria[@]}" --user=mysql --datadir="$scratch/my/data" --skip-networking 2>my/log &
maria_pid=$!
wait_until mariadb "${maria[@]}" -e 'CREATE DATABASE shop' 2>/dev/null

dump() {
  pg_dump >"$1/plain.sql"
  pg_dump | gzip >"$1/plain.sql.gz"
  pg_dump -Fc >"$1/custom.dump"
  pg_dump -Ft >"$1/archive.tar"
  pg_dumpall >"$1/all.sql"
  mariadb-dump "${maria[@]}" shop >"$1/maria.sql"
}
digest() { "$RUNWATCH" check --json "$1" | jq -r '.outputs[0].content_digest'; }

mkdir empty first second changed
dump empty
psql -qc "CREATE TABLE t AS SELECT n, md5(n::text) FROM generate_series(1, 5000) n;
          SELECT lo_from_bytea(0, 'a large object')" >/dev/null
mariadb "${maria[@]}" shop -e 'CREATE TABLE t AS SELECT seq n, md5(seq) FROM seq_1_to_5000'
dump first
made=$SECONDS
clock_moved() { [ "$SECONDS" -gt $((made + 1)) ]; }
wait_until clock_moved
dump second
psql -qc 'UPDATE t SET n = 0 WHERE n = 7'
mariadb "${maria[@]}" shop -e 'UPDATE t SET n = 0 WHERE n = 7'
dump changed

for options in -Z0 -s -a --section=pre-data --section=data --inserts '-C -c'; do
  read -ra words <<<"$options"
  pg_dump -Fc "${words[@]}" -f seekable.dump
  pg_dump -Fc "${words[@]}" | cat >piped.dump
  exits 0 "$RUNWATCH" check seekable.dump piped.dump >/dev/null
done
pg_dump -Fd -f directory
exits 0 "$RUNWATCH" check directory >/dev/null

RANDOM=1
for path in first/*; do
  name=${path#*/}
  exits 0 "$RUNWATCH" check "$path"
  exits 1 "$RUNWATCH" check "empty/$name" >/dev/null
  [ "$(digest "$path")" = "$(digest "second/$name")" ] || fail "$name: stamps count as a change"
  [ "$(digest "$path")" != "$(digest "changed/$name")" ] || fail "$name: a change went unseen"
  # A cut in the first or last line may leave no header to know it by, or all of the data.
  span=$(($(stat -c %s "$path") - 200))
  for _ in {1..100}; do
    head -c $((100 + (RANDOM * 32768 + RANDOM) % span)) "$path" >"$name"
    exits 1 "$RUNWATCH" check "$name" >/dev/null
  done
done
