#include "statement.h"

/* Declaring the type of $1 also lets a statement leave it unused. */
static const Oid jsonb_oid = 3802;

static int record_outcome(pgjobq_job *job, const PGconn *conn, const PGresult *result)
{
    /* Not the error's detail, which may quote the whole payload. */
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);

    switch (PQresultStatus(result)) {
    case PGRES_COMMAND_OK:
    case PGRES_TUPLES_OK:
        return PGJOBQ_OK;
    case PGRES_EMPTY_QUERY:
        return pgjobq_job_error(job, "the statement is empty");
    case PGRES_COPY_IN:
    case PGRES_COPY_OUT:
        return pgjobq_job_error(job, "the statement cannot copy from stdin or to stdout");
    default:
        return message && sqlstate ? pgjobq_job_error(job, "%s (SQLSTATE %s)", message, sqlstate)
                                   : pgjobq_job_error(job, "%s", PQerrorMessage(conn));
    }
}

int run_statement(pgjobq_job *job, void *statement)
{
    const char *payload = pgjobq_job_payload_text(job);
    PGconn *conn = pgjobq_job_conn(job);

    if (!conn)
        return PGJOBQ_UNREACHABLE;
    PGresult *result = PQexecParams(conn, statement, 1, &jsonb_oid, &payload, NULL, NULL, 0);
    int status = record_outcome(job, conn, result);
    PQclear(result);
    return status;
}
