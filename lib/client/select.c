/* Streaming a query's rows. A cursor bounds what must be read past when the caller stops early,
 * and libpq's single-row mode bounds the memory to one row, however large the rows are. */
#include "client/call.h"
#include "db/json_parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char fetch[] = "fetch 1000 from pgjobq_rows";
enum { FETCHED_ROWS = 1000 };

struct stream {
    pgjobq_row_callback *each;
    void *data;
    int rows; /* of the last fetch */
    bool stopped;
    int status;
    struct error error; /* not the handle's, which the callback could clear */
};

static bool await_result(pgjobq *q)
{
    int64_t deadline = pjq_now() + q->timeout;
    while (PQisBusy(q->link.conn) && pjq_now() < deadline) {
        struct pollfd socket = {.fd = PQsocket(q->link.conn), .events = POLLIN};
        pjq_poll_until(&socket, 1, deadline);
        if (!PQconsumeInput(q->link.conn))
            return false;
    }
    return !PQisBusy(q->link.conn);
}

static void give_row(struct stream *stream, const char *text)
{
    json_object *row;
    stream->rows++;
    if (stream->stopped)
        return;
    stream->status = pjq_json_parse(NULL, text, &row, &stream->error);
    stream->stopped = stream->status < 0 || (stream->each && stream->each(row, stream->data) != 0);
    json_object_put(row);
}

static int fetch_rows(pgjobq *q, struct stream *stream)
{
    PGconn *conn = q->link.conn;
    bool answering = PQsendQuery(conn, fetch) && PQsetSingleRowMode(conn);

    stream->rows = 0;
    for (PGresult *result; answering && (answering = await_result(q)); PQclear(result)) {
        if (!(result = PQgetResult(conn)))
            break;
        if (PQresultStatus(result) == PGRES_SINGLE_TUPLE)
            give_row(stream, PQgetvalue(result, 0, 0));
        else if (PQresultStatus(result) != PGRES_TUPLES_OK)
            stream->status = pjq_fail_result(&stream->error, result);
    }
    if (!answering || PQstatus(conn) != CONNECTION_OK) {
        pjq_link_abandon(&q->link, PQstatus(conn) == CONNECTION_OK
                                       ? "the database did not answer in time"
                                       : PQerrorMessage(conn));
        return pjq_take_error(q, PGJOBQ_NO_ANSWER);
    }
    q->error = stream->error;
    return stream->status;
}

static int open_cursor(pgjobq *q, const char *sql, const struct params *params)
{
    int length = (int)strlen(sql);
    while (length > 0 && strchr("; \t\r\n", sql[length - 1]))
        length--;

    char *declare;
    if (asprintf(&declare,
                 "declare pgjobq_rows no scroll cursor for"
                 " select pg_catalog.to_json(selected.*) from (%.*s\n) selected",
                 length, sql) < 0)
        return pjq_out_of_memory(q);
    int status = pjq_call(q, declare, params, NULL);
    free(declare);
    return status;
}

static int read_params(pgjobq *q, const char *const *texts, size_t n, struct params *params)
{
    if (n > MAX_PARAMS || (n > 0 && !texts))
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "a query takes an array of up to %d parameters",
                        MAX_PARAMS);
    for (size_t i = 0; i < n; i++)
        pjq_param_text(params, texts[i]);
    return PGJOBQ_OK;
}

int pgjobq_select(pgjobq *q, const char *sql, const char *const *params, size_t n,
                  pgjobq_row_callback *each, void *data)
{
    struct params values = {0};
    if (pjq_enter(q) < 0 || read_params(q, params, n, &values) < 0)
        return PGJOBQ_REFUSED;
    if (!sql)
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "the query is NULL");

    struct scope scope;
    int status = pjq_scope_begin(q, &scope);
    if (status < 0)
        return status;
    /* The rows may be on their way to a pager. */
    if (!scope.nested)
        status = pjq_call(q, "set local idle_in_transaction_session_timeout = 0", NULL, NULL);
    if (status == PGJOBQ_OK)
        status = open_cursor(q, sql, &values);

    struct stream stream = {.each = each, .data = data, .rows = FETCHED_ROWS};
    while (status == PGJOBQ_OK && stream.rows == FETCHED_ROWS && !stream.stopped)
        status = fetch_rows(q, &stream);
    if (status == PGJOBQ_OK && scope.nested)
        status = pjq_call(q, "close pgjobq_rows", NULL, NULL);
    return pjq_scope_end(q, &scope, status);
}
