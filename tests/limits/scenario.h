/* What the suites of overlap keys and limiters share. */
#ifndef LIMITS_SCENARIO_H
#define LIMITS_SCENARIO_H

#include "support/support.h"

#define TAGS_RUN "select string_agg(tag, ' ' order by started_at) from runs"
#define JOBS_LEFT "select count(*) from pgjobq.jobs"
#define JOBS_PARKED "select count(*) from pgjobq.jobs where waits_for is not null"
#define MOST_AT_ONCE                                                                               \
    "select max((select count(*) from all_runs b where b.started_at <= a.started_at "              \
    "and b.ended_at > a.started_at)) from all_runs a"
#define WITH_RUNS "with all_runs as materialized (select * from runs) "

/* `options` are named arguments in SQL. */
#define dispatch(tag, action, options)                                                             \
    sql_int("select pgjobq.dispatch('job', tagged('%s', '%s'), %s)", tag, action, options)
#define dispatch_many(n, action, options)                                                          \
    sql("select count(*) from pgjobq.dispatch_many('job', "                                        \
        "array_fill(script('%s'), array[%d]), %s)",                                                \
        action, n, options)

#endif
