#include "client/call.h"
#include "client/options.h"
#include "db/text.h"
#include "job/duration.h"
#include "job/sized.h"

#include <sys/param.h>

/* The server refuses other negative values, and names the setting. */
#define LIMIT(n) ((n) == 0 || (n) == PGJOBQ_UNLIMITED ? NULL : INTEGER(n))
#define PERIOD(ms) ((ms) ? INTERVAL(ms) : NULL)

static bool enter_with_name(pgjobq *q, const char *name)
{
    return pjq_enter(q) == PGJOBQ_OK && pjq_check_name(&q->error, "limiter", name) == PGJOBQ_OK;
}

int pgjobq_set_limiter(pgjobq *q, const char *name, const pgjobq_limiter_options *given)
{
    pgjobq_limiter_options options;
    if (!enter_with_name(q, name) ||
        pjq_read_sized(&options, sizeof options, given, &q->error) < 0 ||
        pjq_check_duration(&q->error, "per", options.per_ms) < 0 ||
        pjq_check_duration(&q->error, "hold_for", options.hold_for_ms) < 0)
        return PGJOBQ_REFUSED;
    return pjq_call(q, "select pgjobq.set_limiter($1, $2, $3, $4, $5, $6)",
                    PARAMS(name, LIMIT(options.concurrency), LIMIT(options.rate),
                           PERIOD(options.per_ms), LIMIT(options.max_errors),
                           PERIOD(options.hold_for_ms)),
                    NULL);
}

int pgjobq_remove_limiter(pgjobq *q, const char *name)
{
    if (!enter_with_name(q, name))
        return PGJOBQ_REFUSED;
    return pjq_call(q, "select pgjobq.remove_limiter($1)", PARAMS(name), NULL);
}

int pgjobq_hold_limiter(pgjobq *q, const char *name, const char *limiter_key, int64_t for_ms)
{
    if (!enter_with_name(q, name) || pjq_check_optional_name(q, "limiter_key", limiter_key) < 0 ||
        pjq_check_duration(&q->error, "the duration of a hold", for_ms) < 0)
        return PGJOBQ_REFUSED;
    return pjq_call(q, "select pgjobq.hold_limiter($1, $2, $3)",
                    PARAMS(name, INTERVAL(for_ms), limiter_key), NULL);
}

/* A snooze rolls back the handler's transaction, so a hold must be saved outside it. */
static void hold_own_limiter(pgjobq_job *job, int64_t for_ms)
{
    pgjobq *q = pgjobq_job_client(job), *outside = NULL;
    if (q && PQtransactionStatus(pgjobq_conn(q)) != PQTRANS_IDLE)
        q = pgjobq_open(&outside, job->context->conninfo, NULL) == PGJOBQ_OK ? outside : NULL;
    if (q)
        pjq_call(q, "select pgjobq.hold_job_limiter($1, $2)",
                 PARAMS(INTEGER(job->id), INTERVAL(for_ms)), NULL);
    pgjobq_close(outside);
}

/* The job snoozes even if the hold is not saved: being told to wait must not cost it a try. */
int pgjobq_job_hold_limiter(pgjobq_job *job, int64_t for_ms)
{
    if (job->token && for_ms > 0)
        hold_own_limiter(job, MIN(for_ms, LONGEST_MS));
    return pgjobq_job_snooze(job, for_ms);
}
