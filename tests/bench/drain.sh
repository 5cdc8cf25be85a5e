# shellcheck shell=sh disable=SC2154
# Draining quick jobs.

load_noops() {
    count=$(scaled "${1:-200000}")
    load noop "$count" "${2:-}"
}

measure_drain() {
    load_noops "${1:-}"
    drained "$count" workers "${2:-1}"
}

measure_logged() {
    load_noops
    drained "$count" pgjobq-work --load="$BENCH_MODULE" --stop-when-empty
}

# Each payload has so many random hex digits, cut from one long string.
measure_padded() {
    count=$(scaled "$1")
    sql "with noise as materialized (select string_agg(md5(n::text), '')::bytea as digits
                                    from generate_series(1, 20000) as n)
         insert into pgjobq.jobs (type, payload)
         select 'noop', jsonb_build_object(
                    'id', n, 'pad', encode(substr(digits, 1 + n % 9999, $2), 'escape'))
         from noise, generate_series(1, $count) as n"
    drained "$count" workers 1
}

measure_pinned() {
    load_noops
    tidy
    hold_snapshot
    drained "$count" workers 1
}

measure_embedded() {
    load_noops
    drained "$count" bench-client work "$1"
}

measure_pooled() {
    load_noops
    pool=$(mktemp -d /tmp/pgjobq-pool.XXXXXX)
    trap 'stop_background; rm -rf "$pool"' EXIT
    cat >"$pool/ini" <<END
[databases]
bench = host=$PGHOST port=$PGPORT user=$PGUSER password=$PGPASSWORD
[pgbouncer]
unix_socket_dir = $pool
auth_type = any
pool_mode = transaction
END
    if [ "$(id -u)" = 0 ]; then
        chown -R nobody "$pool"
        set -- --user=nobody
    fi
    background env PATH="$PATH:/usr/sbin" pgbouncer --quiet "$@" "$pool/ini"
    await_file -S "$pool/.s.PGSQL.6432"
    drained "$count" workers 1 --db="host=$pool port=6432"
}

measure_spread() {
    export BENCH_MANY_TYPES=1
    count=$(($(scaled 200) * 1000))
    sql "insert into pgjobq.jobs (queue, type, payload)
         select 'q' || n % 20, 'noop' || n / 20 % 50, jsonb_build_object('id', n)
         from generate_series(1, $count) as n"
    drained "$count" workers 1 --queue="$(seq -s , -f q%g 0 19)"
}

measure_interspersed() {
    count=$(scaled 100000)
    sql "create table effects (id bigint);
         insert into pgjobq.jobs (type, payload)
         select case when n % 100 = 0 then 'insert' else 'noop' end, jsonb_build_object('id', n)
         from generate_series(1, $count) as n"
    drained "$count" workers 1
}

# From the moment that they fall due, on a worker that is already running.
measure_falling_due() {
    due=$(calc "$(now) + $(scaled 15)")
    load_noops 1000000 "run_at => to_timestamp($due)"
    tidy
    [ "$(sql "select now() < to_timestamp($due)")" = t ] || die "the jobs fell due too early"
    worker --max-jobs="$count"
    echo "rate $(calc "$count / $(since "$due")")"
}

measure_parked() {
    sql "select pgjobq.set_limiter('daily', rate => 1, per => '1 day');
         select count(*) from generate_series(1, $(scaled 10000)) as key,
             pgjobq.dispatch_many('noop', array_fill('{}'::jsonb, '{101}'),
                                  limiter => 'daily', limiter_key => key::text)" >/dev/null
    workers 1
    await 'not exists (select from pgjobq.jobs where waits_for is null)'
    measure_drain 200000
}

measure_history() {
    load_noops
    sql 'alter database bench set track_functions = "all"'
    drained "$count" workers 1
    await "exists (select from pg_stat_user_functions where funcname = 'record_history')"
    sql "select 'percent ' || total_time / 10 / $elapsed from pg_stat_user_functions
         where funcname = 'record_history'"
}
