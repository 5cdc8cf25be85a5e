#include "client/call.h"

#include "db/explain.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Local, so that a rollback undoes it and a pooler's other clients never see it. */
static const char set_encoding[] = "select pg_catalog.set_config('client_encoding', $1, true)";

const char *pjq_integer_text(char *text, int64_t value)
{
    snprintf(text, NUMBER_SIZE, "%" PRId64, value);
    return text;
}

/* As hours, minutes and seconds, because PostgreSQL 14 reads each field into 32 bits. */
const char *pjq_interval_text(char *text, int64_t ms)
{
    uint64_t size = ms < 0 ? -(uint64_t)ms : (uint64_t)ms;
    snprintf(text, NUMBER_SIZE, "%s%" PRIu64 ":%02d:%02d.%03d", ms < 0 ? "-" : "", size / 3600000,
             (int)(size / 60000 % 60), (int)(size / 1000 % 60), (int)(size % 1000));
    return text;
}

int pjq_take_error(pgjobq *q, int status)
{
    q->error = q->link.error;
    pjq_explain(&q->error, q->link.conn);
    return status;
}

static int exchange(pgjobq *q)
{
    pjq_link_submit(&q->link, q->timeout);
    return pjq_link_wait(&q->link);
}

static int prepare(pgjobq *q, struct scope *scope)
{
    *scope = (struct scope){0};
    int status = pjq_enter(q);
    if (status < 0 || (status = pjq_connect(q)) < 0)
        return status;

    PGconn *conn = q->link.conn;
    if (PQtransactionStatus(conn) == PQTRANS_INERROR) {
        strcpy(q->error.sqlstate, "25P02");
        return pjq_fail(&q->error, PGJOBQ_ABORTED,
                        "the transaction has already failed; roll it back first");
    }
    const char *encoding = pg_encoding_to_char(PQclientEncoding(conn));
    scope->encoding = strcmp(encoding, "UTF8") == 0 ? NULL : encoding;
    scope->nested = PQtransactionStatus(conn) == PQTRANS_INTRANS;
    return PGJOBQ_OK;
}

static void send_opening(pgjobq *q, const struct scope *scope, bool guarded)
{
    if (guarded)
        pjq_link_send(&q->link,
                      scope->nested ? "savepoint pgjobq" : "begin isolation level read committed",
                      NULL);
    if (scope->encoding)
        pjq_link_send(&q->link, set_encoding, PARAMS("UTF8"));
}

static void send_closing(pgjobq *q, const struct scope *scope, bool guarded)
{
    if (scope->encoding)
        pjq_link_send(&q->link, set_encoding, PARAMS(scope->encoding));
    if (guarded)
        pjq_link_send(&q->link, scope->nested ? "release savepoint pgjobq" : "commit", NULL);
}

static void roll_back(pgjobq *q, const struct scope *scope)
{
    if (PQtransactionStatus(q->link.conn) == PQTRANS_IDLE ||
        PQstatus(q->link.conn) != CONNECTION_OK)
        return;
    pjq_link_send(&q->link, scope->nested ? "rollback to savepoint pgjobq" : "rollback", NULL);
    if (scope->nested)
        pjq_link_send(&q->link, "release savepoint pgjobq", NULL);
    exchange(q);
}

static int conclude(pgjobq *q, const struct scope *scope, int status)
{
    PGTransactionStatusType before = scope->nested ? PQTRANS_INTRANS : PQTRANS_IDLE;
    if (status == PGJOBQ_ABORTED && PQtransactionStatus(q->link.conn) == before)
        status = PGJOBQ_REFUSED;

    /* After a failover this server may be a standby; a new connection finds the primary. */
    if (pjq_error_is(&q->error, "25006") && q->conninfo && !scope->nested)
        pjq_link_abandon(&q->link, q->error.text);
    q->may_reconnect = !scope->nested && PQstatus(q->link.conn) != CONNECTION_OK;
    return status;
}

static int call(pgjobq *q, const char *sql, const struct params *params, bool guarded)
{
    struct scope scope;
    int status = prepare(q, &scope);
    if (status < 0)
        return status;
    if (params && params->failed)
        return pjq_out_of_memory(q);

    send_opening(q, &scope, guarded);
    int statement = guarded ? pjq_link_send(&q->link, sql, params)
                            : pjq_link_send_prepared(&q->link, sql, params);
    send_closing(q, &scope, guarded);
    status = exchange(q);
    q->result = pjq_link_result(&q->link, statement);
    if (status < 0)
        pjq_take_error(q, status);
    if (status < 0 && guarded)
        roll_back(q, &scope);
    return conclude(q, &scope, status);
}

int pjq_call(pgjobq *q, const char *sql, const struct params *params, int64_t *value)
{
    int status = call(q, sql, params, true);
    if (!value)
        return status;

    const char *text = status == PGJOBQ_OK && PQntuples(q->result) > 0 && PQnfields(q->result) > 0
                           ? PQgetvalue(q->result, 0, 0)
                           : "";
    *value = *text == 't' ? 1 : strtoll(text, NULL, 10);
    return status;
}

int pjq_call_long(pgjobq *q, const char *sql, const struct params *params, int64_t *value)
{
    if (!q)
        return PGJOBQ_REFUSED;
    int64_t usual = q->timeout;
    q->timeout = q->long_timeout;
    int status = pjq_call(q, sql, params, value);
    q->timeout = usual;
    return status;
}

int pjq_call_bare(pgjobq *q, const char *sql, const struct params *params)
{
    int status = call(q, sql, params, false);
    /* The user has deallocated our statement, and the link now does without. */
    if (status == PGJOBQ_REFUSED && q && pjq_error_is(&q->error, "26000"))
        return call(q, sql, params, false);
    return status;
}

const PGresult *pjq_call_result(const pgjobq *q)
{
    return q->result;
}

int pjq_scope_begin(pgjobq *q, struct scope *scope)
{
    int status = prepare(q, scope);
    if (status < 0)
        return status;
    send_opening(q, scope, true);
    status = exchange(q);
    return status < 0 ? pjq_scope_end(q, scope, pjq_take_error(q, status)) : status;
}

int pjq_scope_end(pgjobq *q, const struct scope *scope, int status)
{
    if (status >= 0) {
        send_closing(q, scope, true);
        int closed = exchange(q);
        if (closed < 0)
            status = pjq_take_error(q, closed);
    }
    if (status < 0)
        roll_back(q, scope);
    return conclude(q, scope, status);
}
