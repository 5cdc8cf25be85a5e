# shellcheck shell=sh disable=SC2154
# Other queues, through the program in $PEERS. Without one, these measure nothing.

# peer NAME WORKLOAD [COUNT [PAYLOAD_BYTES]]
measure_peer() {
    [ -n "$PEERS" ] || return 0
    least=10
    [ "$1" != floor ] || least=8000 # it takes rows 4,000 at a time, on two connections
    DATABASE_URL=$PGJOBQ_DB PAYLOAD_BYTES=${4:-0} \
        "$PEERS" "$1" "$2" "$(scaled "${3:-200000}" $least)" >"$scratch/output"
    tr -d '{}"' <"$scratch/output" | tr ',:' '\n ' | sed -n 's/^jobs_per_s/rate/p; /^p[0-9]*_ms/p'
}

measure_tuned() {
    measure_peer graphile-tuned "$@"
}

measure_graphile_producers() {
    [ -n "$PEERS" ] || return 0
    measure_tuned single 1 >/dev/null # for its schema
    slow_down_commits
    producers graphile_worker.add_job
}
