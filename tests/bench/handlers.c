/* The benchmark's job types. */
#include "bench/clock.h"

#include <fcntl.h>
#include <pgjobq.h>
#include <stdio.h>
#include <stdlib.h>

static int log_fd;

static int noop(pgjobq_job *job, void *data)
{
    (void)data;
    return pgjobq_job_payload(job) ? PGJOBQ_OK : pgjobq_job_fail(job, "no payload");
}

static double number(pgjobq_job *job, const char *key)
{
    return json_object_get_double(json_object_object_get(pgjobq_job_payload(job), key));
}

/* Takes {"ms": 10}, and logs its start, its end and the payload's "sent". */
static int timed(pgjobq_job *job, void *data)
{
    (void)data;
    double start = now();
    if (number(job, "ms") > 0)
        sleep_until(start + number(job, "ms") / 1000);
    dprintf(log_fd, "%.6f %.6f %.6f\n", start, now(), number(job, "sent"));
    return PGJOBQ_OK;
}

static int flaky(pgjobq_job *job, void *data)
{
    return pgjobq_job_attempts(job) == 1 ? pgjobq_job_error(job, "try again") : noop(job, data);
}

static int insert(pgjobq_job *job, void *data)
{
    (void)data;
    PGconn *conn = pgjobq_job_conn(job);
    PGresult *result = PQexec(conn, "insert into effects values (1)");
    bool done = PQresultStatus(result) == PGRES_COMMAND_OK;
    PQclear(result);
    return done ? PGJOBQ_OK : pgjobq_job_fail(job, "%s", PQerrorMessage(conn));
}

int pgjobq_module_init(pgjobq_registry *registry)
{
    const char *log = getenv("BENCH_LOG");
    log_fd = log ? open(log, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

    bool failed = pgjobq_register(registry, "noop", noop, NULL) ||
                  pgjobq_register(registry, "timed", timed, NULL) ||
                  pgjobq_register(registry, "flaky", flaky, NULL) ||
                  pgjobq_register(registry, "insert", insert, PGJOBQ_TYPE(.transactional = true));
    for (int i = 0; getenv("BENCH_MANY_TYPES") && i < 50 && !failed; i++) {
        char type[16];
        snprintf(type, sizeof type, "noop%d", i);
        failed = pgjobq_register(registry, type, noop, NULL);
    }
    return failed ? PGJOBQ_REFUSED : PGJOBQ_OK;
}
