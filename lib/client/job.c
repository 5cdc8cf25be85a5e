/* What a handler does through its runner's own connection. */
#include "client/call.h"

#include <stdlib.h>
#include <string.h>

/* Each job starts with a live connection, whatever the last one did with it. */
static bool connect_for_job(pgjobq_job *job)
{
    struct runner_context *context = job->context;
    if (!context->client)
        return pgjobq_open(&context->client, context->conninfo,
                           PGJOBQ_OPTIONS(.registry = context->registry)) == PGJOBQ_OK;
    if (job->token)
        context->client->in_job_transaction = false;
    return context->client->destination != TO_DATABASE || pgjobq_conn(context->client);
}

pgjobq *pgjobq_job_client(pgjobq_job *job)
{
    if (job->used_client)
        return job->context->client;
    if (!connect_for_job(job)) {
        pgjobq_job_error(job, "%s", pgjobq_error(job->context->client));
        return NULL;
    }

    pgjobq *q = job->context->client;
    job->used_client = true;
    q->in_job_transaction |= job->type->transactional && q->destination == TO_DATABASE;
    return q;
}

PGconn *pgjobq_job_conn(pgjobq_job *job)
{
    pgjobq *q = pgjobq_job_client(job);
    if (!q)
        return NULL;
    PGconn *conn = q->test_conn ? q->test_conn : pgjobq_conn(q);
    if (!conn && q->destination == TO_DATABASE)
        pgjobq_job_error(job, "%s", pgjobq_error(q));
    else if (!conn)
        pgjobq_job_error(job, "the job needs a database connection, and runs without one");
    return conn;
}

static int store_checkpoint(pgjobq_job *job, const char *json)
{
    pgjobq *q = pgjobq_job_client(job);
    int64_t still_ours;
    if (!q)
        return PGJOBQ_UNREACHABLE;
    if (pjq_call(q, "select pgjobq.save_checkpoint($1, $2, $3)",
                 PARAMS(INTEGER(job->id), INTEGER(job->token), json), &still_ours) < 0)
        return pgjobq_job_error(job, "the checkpoint was not saved: %s", pgjobq_error(q));
    if (!still_ours)
        return pgjobq_job_error(job, "the checkpoint was not saved: the job has been deleted or "
                                     "given to another worker");
    return PGJOBQ_OK;
}

int pgjobq_job_save_checkpoint(pgjobq_job *job, const char *json)
{
    int status = pjq_job_check_json(job, "checkpoint", json);
    /* A transactional handler's would commit only with the job's end, when it is of no more use. */
    if (status == PGJOBQ_OK && job->token && !job->type->transactional)
        status = store_checkpoint(job, json);
    if (status < 0)
        return status;

    char *copy = strdup(json);
    if (!copy)
        return pgjobq_job_error(job, "out of memory");
    free(job->saved_checkpoint);
    job->saved_checkpoint = copy;
    return PGJOBQ_OK;
}
