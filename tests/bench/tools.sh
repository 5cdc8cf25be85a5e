# shellcheck shell=sh
# What measurements are made of.

die() {
    echo "bench: $*" >&2
    exit 1
}

calc() {
    awk "BEGIN { printf \"%.6f\\n\", $1 }"
}

now() {
    date +%s.%N
}

since() {
    calc "$(now) - $1"
}

# A count or a number of seconds at this scale, and at least $2.
scaled() {
    awk "BEGIN { n = int($1 * $SCALE); print (n > ${2:-1} ? n : ${2:-1}) }"
}

sql() {
    psql -XqAt -v ON_ERROR_STOP=1 -c "$1"
}

# Over loopback TCP, as the peers connect.
use_server() {
    set -a
    # shellcheck disable=SC1091
    . "$1/env"
    PATH=$PATH:$PG_BINDIR
    PGHOST=127.0.0.1
    PGDATABASE=bench
    export PGJOBQ_DB="postgres://$PGUSER:$PGPASSWORD@$PGHOST:$PGPORT/$PGDATABASE"
    scratch=$1/bench
    BENCH_LOG=$scratch/runs
    set +a
    mkdir "$scratch"
}

new_database() {
    psql -Xq -d postgres -c 'drop database if exists bench with (force)' -c 'create database bench'
    pgjobq migrate >/dev/null
    : >"$BENCH_LOG"
}

# Runs a command until the measurement ends.
background() {
    "$@" &
    started="$! ${started:-}"
}

stop_background() {
    for pid in ${started:-}; do
        kill "$pid" 2>/dev/null || :
    done
    wait
}

# await CONDITION [PAUSE]
await() {
    deadline=$(($(date +%s) + 300))
    until [ "$(sql "select $1" 2>/dev/null)" = t ]; do
        [ "$(date +%s)" -lt $deadline ] || die "waited in vain for $1"
        sleep "${2:-0.05}"
    done
}

# Waits until `test "$@"` holds for a file of the program that was last started in the background.
await_file() {
    until test "$@"; do
        kill -0 $!
        sleep 0.05
    done
}

# load TYPE COUNT [OPTIONS [PAYLOAD]] dispatches 10,000 jobs a call. PAYLOAD may refer to n.
load() {
    sql "select count(*) from generate_series(0, $2 - 1, 10000) as first, pgjobq.dispatch_many('$1',
             array(select ${4:-jsonb_build_object('id', n)}
                   from generate_series(first, least(first + 10000, $2) - 1) as n) ${3:+, $3})" \
        >/dev/null
}

load_timed() {
    load timed "$2" "${3:-}" "jsonb_build_object('ms', $1)"
}

tidy() {
    sql 'vacuum analyze pgjobq.jobs'
}

# Until the database is dropped.
hold_snapshot() {
    background env PGAPPNAME=snapshot psql -Xq -c 'begin isolation level repeatable read;
        select txid_current(), pg_sleep(3600)' 2>/dev/null
    await "exists (select from pg_stat_activity
                   where application_name = 'snapshot' and backend_xid is not null)"
}

start_workers() {
    wanted=$1
    shift
    for _ in $(seq "$wanted"); do
        background pgjobq-work --load="$BENCH_MODULE" --quiet "$@"
    done
    await "count(*) >= $wanted from pgjobq.workers"
}

worker() {
    pgjobq-work --load="$BENCH_MODULE" --quiet "$@"
}

# Runs so many workers at once, until they find nothing left.
workers() {
    wanted=$1 pids=
    shift
    for _ in $(seq "$wanted"); do
        worker --stop-when-empty "$@" &
        pids="$pids $!"
    done
    for pid in $pids; do
        wait "$pid"
    done
}

# rate_of KEY COUNT COMMAND... prints COUNT over the time that COMMAND takes, left in $elapsed.
rate_of() {
    key=$1 items=$2 clock=$(now)
    shift 2
    "$@" >"$scratch/output"
    elapsed=$(since "$clock")
    echo "$key $(calc "$items / $elapsed")"
}

# drained COUNT COMMAND... times a command that must work off exactly COUNT jobs, with no failure.
drained() {
    tidy
    left=$(sql "select count(*) - $1 from pgjobq.jobs")
    wal=$(sql 'select pg_current_wal_insert_lsn()')
    rate_of rate "$@"
    sql "select 'wal ' || round((pg_current_wal_insert_lsn() - '$wal') / $1)"
    [ "$(sql 'select count(*) from pgjobq.jobs')" = "$left" ] || die "jobs were left over"
    error=$(sql 'select min(error) from pgjobq.failed_jobs')
    [ -z "$error" ] || die "jobs failed: $error"
}

# The share of the last timed command that so many runners spent in the `timed` handler.
percent_busy() {
    awk -v whole="$(calc "$1 * $elapsed")" '
        { busy += $2 - $1 } END { print "percent", 100 * busy / whole }' "$BENCH_LOG"
}

# pgbench_rate STATEMENTS ARGUMENT...
pgbench_rate() {
    echo "$1" >"$scratch/script.sql"
    shift
    pgbench -n -M prepared -j 2 --file="$scratch/script.sql" "$@" >"$scratch/output"
    awk '/^tps/ { print "rate", $3 }' "$scratch/output"
}

# The processor time that processes have used, in seconds.
cpu_seconds() {
    for pid; do
        cat "/proc/$pid"/task/*/schedstat
    done | awk '{ ns += $1 } END { printf "%.6f\n", ns / 1e9 }'
}
