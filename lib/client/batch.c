#include "client/batch.h"

#include "client/call.h"
#include "client/options.h"
#include "db/text.h"
#include "job/duration.h"
#include "job/sized.h"

#define SELECT_STATE                                                                               \
    "select id, total_jobs, pending_jobs, succeeded_jobs, failed_jobs, skipped_jobs, progress, "   \
    "sealed_at is not null, cancelled_at is not null, finished_at is not null from "

int pjq_read_batch_options(pgjobq *q, const char *name, const pgjobq_batch_options *given,
                           pgjobq_batch_options *options)
{
    if (pjq_read_sized(options, sizeof *options, given, &q->error) < 0 ||
        pjq_check_optional_name(q, "batch name", name) < 0 ||
        pjq_check_optional_name(q, "on_success", options->on_success) < 0 ||
        pjq_check_optional_name(q, "on_failure", options->on_failure) < 0 ||
        pjq_check_optional_name(q, "on_finish", options->on_finish) < 0 ||
        pjq_check_optional_name(q, "on_progress", options->on_progress) < 0 ||
        pjq_check_optional_name(q, "queue", options->queue) < 0)
        return PGJOBQ_REFUSED;
    return pjq_check_payload(q, options->payload);
}

int pjq_discard_group(pgjobq *q, int64_t *id)
{
    q->last_id++;
    if (id)
        *id = q->last_id;
    return PGJOBQ_OK;
}

int pgjobq_batch_open(pgjobq *q, const char *name, const pgjobq_batch_options *given, int64_t *id)
{
    pgjobq_batch_options options;
    if (id)
        *id = 0;
    if (pjq_enter(q) < 0 || pjq_read_batch_options(q, name, given, &options) < 0)
        return PGJOBQ_REFUSED;
    if (q->destination == TO_NULL)
        return pjq_discard_group(q, id);
    return pjq_call(q, "select pgjobq.batch_open($1, $2, $3, $4, $5, $6, $7, $8)",
                    PARAMS(name, INTEGER(options.allow_failures), options.on_success,
                           options.on_failure, options.on_finish, options.on_progress,
                           options.queue, options.payload),
                    id);
}

int pgjobq_batch_seal(pgjobq *q, int64_t id)
{
    if (q && q->destination == TO_NULL)
        return pjq_enter(q);
    return pjq_call(q, "select pgjobq.batch_seal($1)", PARAMS(INTEGER(id)), NULL);
}

static int open_fill_and_seal(pgjobq *q, const char *name, const pgjobq_batch_options *options,
                              const char *type, const char *const *payloads, size_t n,
                              pgjobq_job_options *members)
{
    int status = pgjobq_batch_open(q, name, options, &members->batch_id);
    if (status < 0 || (status = pgjobq_dispatch_many(q, type, payloads, n, members, NULL)) < 0)
        return status;
    int sealed = pgjobq_batch_seal(q, members->batch_id);
    return sealed < 0 ? sealed : status;
}

int pgjobq_dispatch_batch(pgjobq *q, const char *name, const pgjobq_batch_options *batch_options,
                          const char *type, const char *const *payloads, size_t n,
                          const pgjobq_job_options *job_options, int64_t *id)
{
    pgjobq_job_options members;
    if (id)
        *id = 0;
    if (pjq_enter(q) < 0 || pjq_read_job_options(q, type, job_options, &members) < 0)
        return PGJOBQ_REFUSED;
    if (members.batch_id)
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "the members of a new batch cannot have a batch_id");
    members.size = sizeof members;

    struct scope scope;
    bool stored = q->destination != TO_NULL;
    int status = stored ? pjq_scope_begin(q, &scope) : PGJOBQ_OK;
    if (status < 0)
        return status;
    status = open_fill_and_seal(q, name, batch_options, type, payloads, n, &members);
    if (stored)
        status = pjq_scope_end(q, &scope, status);
    if (status >= 0 && id)
        *id = members.batch_id;
    return status;
}

int pgjobq_batch_cancel(pgjobq *q, int64_t id)
{
    return pjq_call_long(q, "select pgjobq.batch_cancel($1)", PARAMS(INTEGER(id)), NULL);
}

int pgjobq_batch_retry(pgjobq *q, int64_t id, int64_t *count)
{
    return pjq_call_long(q, "select pgjobq.batch_retry($1)", PARAMS(INTEGER(id)), count);
}

int pgjobq_batch_prune(pgjobq *q, int64_t older_than_ms, int64_t *count)
{
    if (pjq_enter(q) < 0 || pjq_check_duration(&q->error, "older_than", older_than_ms) < 0)
        return PGJOBQ_REFUSED;
    return pjq_call_long(q, "select pgjobq.batch_prune($1)", PARAMS(INTERVAL(older_than_ms)),
                         count);
}

static int find(pgjobq *q, const char *sql, const char *key, pgjobq_batch_state *state)
{
    struct params params = {.binary_result = true};
    pjq_param_text(&params, key);
    int status = pjq_call(q, sql, &params, NULL);
    if (status < 0 || !state)
        return status;

    const PGresult *row = pjq_call_result(q);
    *state = (pgjobq_batch_state){.id = pjq_result_int(row, 0, 0),
                                  .total_jobs = pjq_result_int(row, 0, 1),
                                  .pending_jobs = pjq_result_int(row, 0, 2),
                                  .succeeded_jobs = pjq_result_int(row, 0, 3),
                                  .failed_jobs = pjq_result_int(row, 0, 4),
                                  .skipped_jobs = pjq_result_int(row, 0, 5),
                                  .progress = (int)pjq_result_int(row, 0, 6),
                                  .sealed = pjq_result_int(row, 0, 7),
                                  .cancelled = pjq_result_int(row, 0, 8),
                                  .finished = pjq_result_int(row, 0, 9)};
    return PGJOBQ_OK;
}

int pgjobq_batch_find(pgjobq *q, int64_t id, pgjobq_batch_state *state)
{
    return find(q, SELECT_STATE "pgjobq.batch_find($1)", INTEGER(id), state);
}

int pgjobq_batch_find_newest(pgjobq *q, const char *name, pgjobq_batch_state *state)
{
    if (pjq_enter(q) < 0 || pjq_check_name(&q->error, "batch name", name) < 0)
        return PGJOBQ_REFUSED;
    return find(q, SELECT_STATE "pgjobq.batch_find_newest($1)", name, state);
}

bool pgjobq_job_batch_cancelled(pgjobq_job *job)
{
    int64_t id = pgjobq_job_batch_id(job);
    pgjobq_batch_state state;
    return id && pgjobq_batch_find(pgjobq_job_client(job), id, &state) == PGJOBQ_OK &&
           state.cancelled;
}
