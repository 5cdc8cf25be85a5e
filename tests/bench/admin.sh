# shellcheck shell=sh disable=SC2154
# An operator's commands, on large tables.

load_failed() {
    sql "insert into pgjobq.failed_jobs (id, created_at, attempts, queue, type, payload, error)
         select nextval(pg_get_serial_sequence('pgjobq.jobs', 'id')), now(), 1, 'default', 'noop',
                jsonb_build_object('id', n), 'error ' || n % 10
         from generate_series(1, $1) as n"
}

measure_admin() {
    count=$(scaled "$1")
    load_failed "$count"
    rate_of flush "$count" pgjobq flush --yes
    sql 'vacuum pgjobq.failed_jobs'
    load_failed "$count"
    rate_of retry "$count" pgjobq retry all
    rate_of clear "$count" pgjobq clear --queue=default --yes
    tidy
    load_batch "$1"
    rate_of cancel "$count" pgjobq batch cancel "$batch" --yes
    left=$(sql 'select id from pgjobq.jobs union all select id from pgjobq.failed_jobs limit 1')
    [ -z "$left" ] || die "jobs were left over"
}

ms_of() {
    name=$1
    shift
    rate_of rate 1 "$@" >/dev/null
    echo "$name $(calc "$elapsed * 1000")"
}

fetch() {
    curl --silent --show-error --fail --noproxy '*' --header "Authorization: Bearer $PGPASSWORD" \
        "$(cat "$scratch/url")$1"
}

time_pages() {
    echo "$PGPASSWORD" >"$scratch/token"
    background pgjobq-web --port=0 --token-file="$scratch/token" >"$scratch/url"
    await_file -s "$scratch/url"
    ms_of metrics fetch metrics
    for page in '' charts queues 'queue?name=default' workers batches schedules limiters failed \
        'search?q=noop' 'search?q=absent' "job?id=$count"; do
        ms_of "page-${page:-overview}" fetch "$page"
    done >"$scratch/pages"
    sort -g -k 2 "$scratch/pages" | awk 'END { print; print "page", $2 }'
}

measure_crowded() {
    load_noops 5000000
    load_failed "$(scaled 1000000)"
    sql 'vacuum analyze'
    ms_of status pgjobq status
    ms_of why pgjobq why "$count"
    ! command -v pgjobq-web >/dev/null || time_pages
}
