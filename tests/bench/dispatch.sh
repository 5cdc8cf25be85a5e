# shellcheck shell=sh disable=SC2154
# Dispatching, and waking idle workers.

measure_dispatch() {
    bench-client "$1" "$(scaled "$2")"
}

measure_bulk_sql() {
    count=$(scaled 200000)
    for first in $(seq 1 10000 "$count"); do
        echo "select count(*) from pgjobq.dispatch_many('noop', array(
                  select jsonb_build_object('id', n)
                  from generate_series($first, least($first + 9999, $count)) as n));"
    done >"$scratch/script.sql"
    rate_of rate "$count" psql -Xq -v ON_ERROR_STOP=1 -f "$scratch/script.sql"
}

measure_bulk_lines() {
    count=$(scaled 200000)
    seq -f '{"id":%.0f}' "$count" >"$scratch/lines"
    rate_of rate "$count" pgjobq dispatch noop --lines "$scratch/lines"
}

# As on a disk that takes 1 ms to commit.
slow_down_commits() {
    sql 'alter database bench set commit_delay = 1000; alter database bench set commit_siblings = 0'
}

producers() {
    pgbench_rate "select $1('noop', '{\"id\": 1}')" --client=32 --time="$(scaled 3)"
}

measure_producers() {
    slow_down_commits
    start_workers 1
    producers pgjobq.dispatch
}

measure_latency() {
    start_workers 1
    bench-client paced "$(scaled 300 10)"
    await 'not exists (select from pgjobq.jobs)'
    awk '{ printf "%.4f\n", ($1 - $3) * 1000 }' "$BENCH_LOG" | sort -g | awk '{ ms[NR - 1] = $1 }
        END { print "p50_ms", ms[int(NR * 0.5)]; print "p99_ms", ms[int(NR * 0.99)] }'
}

# percent_cpu PIDS COMMAND... prints the share of a core that PIDS use while COMMAND runs.
# shellcheck disable=SC2086
percent_cpu() {
    watched=$1 before=$(cpu_seconds $1)
    shift
    rate_of rate 1 "$@" >/dev/null
    echo "percent $(calc "100 * ($(cpu_seconds $watched) - $before) / $elapsed")"
}

measure_idle() {
    start_workers 1
    sleep 2 # until its polls have slowed down
    family="$! $(pgrep -P $!)"
    percent_cpu "$family" sleep "$(scaled 3)"
    for pid in $family; do
        cat "/proc/$pid/smaps_rollup"
    done | awk '/^Pss:/ { kb += $2 } END { print "mb", kb / 1024 }'
}

measure_idle_crowd() {
    start_workers "$(scaled 50)"
    sleep 2
    backends=$(sql "select pid from pg_stat_activity where datname = 'bench'
                    and backend_type = 'client backend' and application_name <> 'psql'")
    percent_cpu "$backends" pgbench_rate "select pgjobq.dispatch('noop', queue => 'other')" \
        --client=4 --rate=1000 --time="$(scaled 4)"
}

# The longest backlog in the last tenth of the time, at 5,000 jobs a second.
measure_steady() {
    seconds=$(scaled 600 10)
    hold_snapshot
    start_workers 1
    background pgbench_rate "select pgjobq.dispatch_many('noop', array_fill('{}'::jsonb, '{10}'))" \
        --client=4 --rate=500 --time="$seconds" >/dev/null
    sleep "$(calc "$seconds * 0.9")"
    for _ in 1 2 3 4 5; do
        sql 'select count(*) from pgjobq.jobs'
        sleep "$(calc "$seconds * 0.015")"
    done | sort -n | sed -n '$s/^/backlog /p'
    wait $!
    [ "$(sql "select pgjobq.dispatch('noop') >= $seconds * 4500")" = t ] ||
        die "the producers did not keep up"
}
