# shellcheck shell=sh disable=SC2154
# Batches, chains and limits.

load_batch() {
    batch=$(sql "select pgjobq.batch_open('bench')")
    load_noops "$1" "batch_id => $batch"
    sql "select pgjobq.batch_seal($batch)" >/dev/null
}

measure_batch() {
    load_batch 200000
    drained "$count" workers "$1"
    await "succeeded_jobs = $count and finished_at is not null from pgjobq.batches"
    [ "$(sql "select deadlocks from pg_stat_database where datname = 'bench'")" = 0 ] ||
        die "there was a deadlock"
}

measure_failing_batch() {
    count=$(scaled 20000)
    load flaky "$count" "batch_id => $(sql "select pgjobq.batch_open('b', allow_failures => true)")"
    rate_of rate "$count" workers 1 --concurrency=16 2>/dev/null
    [ "$(sql 'select count(*) from pgjobq.failed_jobs')" = "$count" ] || die "jobs were left over"
}

# By the median time from one link's start to the next, which leaves out the worker's warming up.
measure_chain() {
    count=$(scaled "$1" 10)
    sql "select pgjobq.chain(jsonb_agg('{\"type\": \"timed\"}'::jsonb))
         from generate_series(1, $count)" >/dev/null
    worker --max-jobs="$count"
    awk 'NR > 1 { printf "rate %f\n", 1 / ($1 - last) } { last = $1 }' "$BENCH_LOG" |
        sort -g -k 2 | sed -n "$((count / 2))p"
}

# By the handlers' own clock. At 100%, each start is a second after the 1,000th before it.
measure_rate_limit() {
    count=$(scaled 5000 2000)
    sql "select pgjobq.set_limiter('bench', rate => 1000, per => '1 s')" >/dev/null
    load_timed 0 "$count" "limiter => 'bench'"
    worker --concurrency=16 --max-jobs="$count"
    sort -g "$BENCH_LOG" | awk '
        { at[NR] = $1; while (at[oldest + 1] <= $1 - 1) oldest++ }
        NR - oldest > peak { peak = NR - oldest }
        NR > 1000 { spans += $1 - at[NR - 1000] }
        END { print "percent", 100 * (NR - 1000) / spans; print "peak", peak }'
}

measure_limited() {
    count=$(scaled 9600)
    sql "select pgjobq.set_limiter('bench', concurrency => 32)" >/dev/null
    load_timed 10 "$count" "limiter => 'bench'"
    drained "$count" worker --concurrency=64 --max-jobs="$count"
    percent_busy 32
}

measure_keys() {
    sql "select pgjobq.set_limiter('bench', rate => 1, per => '1 s');
         select count(pgjobq.dispatch('noop', limiter => 'bench', limiter_key => n::text))
         from generate_series(1, $(scaled 10000)) as n" >/dev/null
    start_workers 1 --concurrency=16
    await 'not exists (select from pgjobq.jobs)' 0.5
    for _ in $(seq 30); do
        left=$(sql 'select count(*) from (select from pgjobq.limiter_keys
                    union all select from pgjobq.limiter_starts
                    union all select from pgjobq.gate_alarms) as rows')
        [ "$left" != 0 ] || break
        sleep 1
    done
    echo "left $left"
}
