# shellcheck shell=sh disable=SC2154
# Jobs that take time, err, or write.

# busy MS RUNNERS [FLAG...] works about three seconds' worth of jobs.
measure_busy() {
    count=$(scaled $((3000 * $2 / $1))) runners=$2
    load_timed "$1" "$count"
    shift 2
    drained "$count" workers 1 --concurrency="$runners" "$@"
    percent_busy "$runners"
}

measure_remote() {
    rm -f "$scratch/.s.PGSQL.$PGPORT"
    background bench-delay "$scratch/.s.PGSQL.$PGPORT" "$PGPORT" 1000
    await_file -S "$scratch/.s.PGSQL.$PGPORT"
    measure_busy 10 64 --db="host=$scratch"
}

# Every tenth job takes 10 ms, and the rest no time.
measure_mixed() {
    count=$(scaled 50000)
    sql "insert into pgjobq.jobs (type, payload)
         select case when n % 10 = 0 then 'timed' else 'noop' end, '{\"ms\": 10}'
         from generate_series(1, $count) as n"
    drained "$count" workers 1 --concurrency=16
    percent_busy 16
}

measure_behind_dead() {
    load_noops 1000000
    hold_snapshot
    sql 'delete from pgjobq.jobs'
    measure_busy 1 8
}

measure_behind_foreign() {
    load foreign "$(scaled 500000)"
    measure_busy 1 8
}

# With a bound on tries and no backoff, the second try is ready at once.
measure_retried() {
    count=$(scaled 50000)
    load flaky "$count" 'tries => 2'
    drained "$count" workers 1 --concurrency=64
}

measure_recovery() {
    load_timed 3600000 1 "timeout => '0'"
    start_workers 1
    doomed=$!
    await 'reserved_by is not null from pgjobq.jobs'
    holder=$(sql 'select reserved_by from pgjobq.jobs')
    start_workers 1 --grace=1ms
    kill -KILL $doomed
    killed_at=$(now)
    await "reserved_by <> $holder from pgjobq.jobs" 0.2
    echo "seconds $(since "$killed_at")"
}

load_writers() {
    count=$(scaled 16000 8)
    sql 'create table effects (id bigint)'
    load "$1" "$count"
}

measure_transactional() {
    load_writers insert
    drained "$count" workers 1 --concurrency=8
}

measure_statement() {
    load_writers statement
    drained "$count" workers 1 --concurrency=8 \
        --sql="statement=insert into effects values ((\$1::jsonb -> 'id')::bigint)"
}

# The same insert and the job's delete, with no queue around them.
measure_pgbench_transactions() {
    load_writers insert
    tidy
    sql 'create sequence next'
    pgbench_rate "begin; insert into effects values (1);
                  delete from pgjobq.jobs where id = (select nextval('next')); commit;" \
        --client=8 --transactions=$((count / 8))
}

measure_exec() {
    count=$(scaled 2000)
    load command "$count"
    drained "$count" workers 1 --concurrency=4 --exec=command=true
}
