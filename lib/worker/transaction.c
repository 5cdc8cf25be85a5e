#include "worker/transaction.h"

#include "client/handle.h"

enum { RETRY_CONNECTION_MS = 1000 };

static int exchange(struct link *link, int64_t timeout)
{
    pjq_link_submit(link, timeout);
    return pjq_link_wait(link);
}

bool pjq_transaction_begin(pgjobq_job *job)
{
    pgjobq *q = pgjobq_job_client(job);
    if (q) {
        pjq_link_send_prepared(&q->link, "begin isolation level read committed", NULL);
        if (exchange(&q->link, q->timeout) == PGJOBQ_OK)
            return true;
        pgjobq_job_error(job, "%s", q->link.error.text);
    }
    job->ending = ENDED_SNOOZE;
    job->delay_ms = RETRY_CONNECTION_MS;
    return false;
}

/* The job's own timeout bounds this wait, as it does the handler's statements. */
static bool commit(pgjobq_job *job, struct link *link)
{
    struct params params = {0};
    pjq_param_int(&params, job->id);
    pjq_param_int(&params, job->token);
    pjq_param_text(&params, job->has_text ? job->text : NULL);
    pjq_link_send_prepared(link, "select pgjobq.complete($1, $2, $3)", &params);
    pjq_link_send_prepared(link, "commit", NULL);
    if (exchange(link, NEVER) == PGJOBQ_OK)
        return true;
    pgjobq_job_error(job, "its transaction did not commit: %s", link->error.text);
    return false;
}

static bool is_usable(const PGconn *conn)
{
    return PQstatus(conn) == CONNECTION_OK && PQpipelineStatus(conn) == PQ_PIPELINE_OFF &&
           PQtransactionStatus(conn) != PQTRANS_ACTIVE;
}

static void roll_back(pgjobq_job *job)
{
    pgjobq *q = job->context->client;
    if (is_usable(q->link.conn) && PQtransactionStatus(q->link.conn) != PQTRANS_IDLE) {
        pjq_link_send(&q->link, "rollback", NULL);
        exchange(&q->link, q->timeout);
    }
    if (!is_usable(q->link.conn)) {
        pgjobq_close(q);
        job->context->client = NULL;
    }
}

static bool end_success(pgjobq_job *job, pgjobq *q)
{
    PGTransactionStatusType status = PQtransactionStatus(q->link.conn);
    if (job->type->transactional && status == PQTRANS_INERROR)
        pgjobq_job_error(job, "a statement of its transaction failed: %s",
                         *q->error.text ? q->error.text : PQerrorMessage(q->link.conn));
    else if (job->type->transactional && status == PQTRANS_IDLE) /* so another try is not safe */
        pgjobq_job_fail(job, "the handler ended its transaction, which only the worker may do");
    else if (job->type->transactional && status != PQTRANS_ACTIVE)
        return commit(job, &q->link);
    else if (status != PQTRANS_IDLE && status != PQTRANS_UNKNOWN)
        pgjobq_job_error(job, "the handler left %s open, and it was rolled back",
                         status == PQTRANS_ACTIVE ? "a statement" : "a transaction");
    return false;
}

bool pjq_transaction_end(pgjobq_job *job, bool may_commit)
{
    pgjobq *q = job->context->client;
    bool saved = job->ending == ENDED_OK && may_commit && end_success(job, q);
    /* Either nothing has committed or all of it has, and that is no fault of the handler's. */
    if (job->type->transactional && job->ending == ENDED_ERROR && !pjq_link_alive(&q->link))
        job->ending = ENDED_LOST;
    roll_back(job);
    return saved;
}
