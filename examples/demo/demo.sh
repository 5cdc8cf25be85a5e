#!/bin/sh
# The tour that `./bootstrap demo` gives. It needs an empty database in $PGJOBQ_DB, and pgjobq,
# pgjobq-work and set-state on the PATH.
#
# Usage: demo.sh MODULE
set -eu

say() {
    printf '\n== %s\n' "$1"
}

show() {
    echo "\$ $*"
    "$@"
}

sql() {
    echo "sql> $1"
    psql -X -P pager=off -P footer=off -d "$PGJOBQ_DB" -c "$1"
}

set_state() {
    echo "\$ set-state \"\$PGJOBQ_DB\" $*"
    set-state "$PGJOBQ_DB" "$@" 2>&1
}

say "Create pgjobq's tables, beside the application's own"
show pgjobq migrate
psql -Xq -v ON_ERROR_STOP=1 -d "$PGJOBQ_DB" -f "$(dirname "$0")/schema.sql"

say "A C program saves a state and dispatches a job in one transaction (examples/demo/set-state.c)"
set_state Australia Victoria 6500000
set_state Australia Tasmania 560000
set_state Canada Ontario 14200000

say "This one dispatches too, but then fails and rolls back, so its job never exists"
set_state Canada Quebec -1 || :

say "SQL can dispatch as well. This job names no country, so it will fail"
sql "select pgjobq.dispatch('sum_population', '{}')"

say "The jobs wait in a plain table"
sql "select id, queue, type, payload from pgjobq.jobs order by id"

say "A worker runs them (examples/demo/population.c)"
show pgjobq-work --load="$1" --stop-when-empty

say "The countries are added up, the queue is empty, and the failure is kept"
sql "select * from countries order by name"
sql "select count(*) as jobs from pgjobq.jobs"
sql "select id, type, payload, error from pgjobq.failed_jobs"
