/* What the suites about faults share. */
#ifndef FAULTS_FAULTS_H
#define FAULTS_FAULTS_H

#include "support/support.h"

enum { PROXY_STALL = SIGUSR1, PROXY_RESUME = SIGUSR2, PROXY_LOSE_COMMIT = SIGHUP };

struct proxy {
    struct program *program;
    int port;
    const char *db; /* a worker's flag that leads through it */
};

/* In front of the suite's server. `bait` is its TEXT, or "". */
static inline struct proxy start_proxy(const char *bait)
{
    struct program *program =
        start("\"$BUILD_DIR/tests/faults/proxy\" \"$PGHOST/.s.PGSQL.$PGPORT\" %s", bait);
    await_output(program, "listening");
    int port = (int)strtol(program->out, NULL, 10);
    return (struct proxy){program, port, formatted("--db='host=127.0.0.1 port=%d'", port)};
}

static inline void add_jobs(int count, const char *type, const char *action)
{
    sql("select count(*) from pgjobq.dispatch_many('%s', array_fill(script(%s), array[%d]))", type,
        literal(action), count);
}

/* Waits for an empty queue. Then `count` jobs must have run, each once, and none have failed. */
#define await_each_ran_once(count)                                                                 \
    do {                                                                                           \
        await_sql("0", "select count(*) from pgjobq.jobs");                                        \
        assert_sql("", "select type, error from pgjobq.failed_jobs");                              \
        assert_sql(formatted("%d|%d", count, count),                                               \
                   "select count(*), count(distinct job_id) from runs");                           \
    } while (0)

#define TERMINATE_WORKERS                                                                          \
    "select count(pg_terminate_backend(pid)) from pg_stat_activity"                                \
    " where datname = current_database() and backend_type = 'client backend'"                      \
    " and application_name <> 'test'"

#endif
