#include "client/handle.h"

#include "db/explain.h"
#include "job/duration.h"
#include "job/sized.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define DEFAULT_TIMEOUT (30 * SECOND)
#define DEFAULT_LONG_TIMEOUT (3600 * SECOND)
#define CONNECT_TIMEOUT (10 * SECOND)

enum destination pjq_destination(const char *conninfo)
{
    return strcmp(conninfo, "sync:") == 0   ? TO_SYNC
           : strcmp(conninfo, "null:") == 0 ? TO_NULL
                                            : TO_DATABASE;
}

int pjq_enter(pgjobq *q)
{
    if (!q)
        return PGJOBQ_REFUSED;
    pjq_error_clear(&q->error);
    return PGJOBQ_OK;
}

int pjq_out_of_memory(pgjobq *q)
{
    return pjq_fail(&q->error, PGJOBQ_REFUSED, "out of memory");
}

static bool has_several_hosts(PGconn *conn)
{
    bool several = false;
    PQconninfoOption *options = PQconninfo(conn);
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        several |=
            strncmp(option->keyword, "host", 4) == 0 && option->val && strchr(option->val, ',');
    PQconninfoFree(options);
    return several;
}

static int open_connection(pgjobq *q)
{
    int64_t timeout = MIN(q->timeout, CONNECT_TIMEOUT);
    if (q->was_connected) {
        pjq_link_reconnect(&q->link, timeout);
    } else {
        if (pjq_check_conninfo(&q->error, q->conninfo) < 0)
            return PGJOBQ_UNREACHABLE;
        /* Among several hosts only a writable one will do. A single one may be a replica that is
         * only to be read. */
        pjq_link_connect(&q->link, q->conninfo, false, timeout);
        if (has_several_hosts(q->link.conn))
            pjq_link_connect(&q->link, q->conninfo, true, timeout);
    }
    if (pjq_link_wait(&q->link) < 0)
        return pjq_fail(&q->error, PGJOBQ_UNREACHABLE, "%s", q->link.error.text);
    q->was_connected = true;
    return PGJOBQ_OK;
}

static const char *why_not_reconnect(const pgjobq *q)
{
    if (!q->conninfo)
        return "the borrowed connection is not open";
    if (q->in_job_transaction)
        return "the connection was lost, and the job's transaction with it";
    if (!q->may_reconnect)
        return "the connection was lost, and your transaction with it; pgjobq_conn() starts anew";
    return NULL;
}

int pjq_connect(pgjobq *q)
{
    PGconn *conn = q->link.conn;
    if (q->destination != TO_DATABASE)
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "\"%s\" has no database, and batches, chains, limits, schedules and "
                        "administration need one",
                        q->conninfo);

    if (PQstatus(conn) == CONNECTION_OK) {
        if (PQpipelineStatus(conn) != PQ_PIPELINE_OFF)
            return pjq_fail(&q->error, PGJOBQ_REFUSED,
                            "the connection is in pipeline mode; leave that mode first");
        if (PQtransactionStatus(conn) == PQTRANS_ACTIVE)
            return pjq_fail(
                &q->error, PGJOBQ_REFUSED,
                "the connection is busy with another statement; read its results first");
        q->may_reconnect = PQtransactionStatus(conn) == PQTRANS_IDLE;
        if (pjq_link_alive(&q->link))
            return PGJOBQ_OK;
    }
    const char *why_not = why_not_reconnect(q);
    return why_not ? pjq_fail(&q->error, PGJOBQ_UNREACHABLE, "%s", why_not) : open_connection(q);
}

PGconn *pgjobq_conn(pgjobq *q)
{
    if (!q || !q->conninfo || q->in_job_transaction)
        return q ? q->link.conn : NULL;
    if (q->destination != TO_DATABASE)
        return NULL;

    /* Whoever asks again has seen the failure. From here on a transaction may be open unseen. */
    q->may_reconnect = true;
    if (pjq_connect(q) == PGJOBQ_UNREACHABLE && q->may_reconnect)
        return NULL;
    q->may_reconnect = false;
    return q->link.conn;
}

static int new_handle(pgjobq **handle, const pgjobq_options *given)
{
    pgjobq *q = *handle = calloc(1, sizeof *q);
    if (!q)
        return PGJOBQ_REFUSED;

    pgjobq_options options;
    if (pjq_read_sized(&options, sizeof options, given, &q->error) < 0)
        return PGJOBQ_REFUSED;
    if (options.timeout_ms == PGJOBQ_UNLIMITED)
        options.timeout_ms = LONGEST_MS;
    if (pjq_check_duration(&q->error, "timeout", options.timeout_ms) < 0)
        return PGJOBQ_REFUSED;
    q->registry = options.registry;
    q->timeout = options.timeout_ms ? options.timeout_ms * MILLISECOND : DEFAULT_TIMEOUT;
    q->long_timeout = options.timeout_ms ? q->timeout : DEFAULT_LONG_TIMEOUT;
    return PGJOBQ_OK;
}

static int own_connection(pgjobq *q, const char *conninfo)
{
    q->conninfo = strdup(pjq_link_conninfo(conninfo));
    if (!q->conninfo)
        return pjq_out_of_memory(q);
    q->destination = pjq_destination(q->conninfo);
    q->may_reconnect = true;
    return q->destination == TO_DATABASE ? open_connection(q) : PGJOBQ_OK;
}

int pgjobq_open(pgjobq **q, const char *conninfo, const pgjobq_options *options)
{
    return new_handle(q, options) < 0 ? PGJOBQ_REFUSED : own_connection(*q, conninfo);
}

int pgjobq_attach(pgjobq **q, PGconn *conn, const pgjobq_options *options)
{
    if (new_handle(q, options) < 0)
        return PGJOBQ_REFUSED;
    (*q)->link = (struct link){.conn = conn, .borrowed = true};
    return conn ? PGJOBQ_OK : pjq_fail(&(*q)->error, PGJOBQ_REFUSED, "the connection is NULL");
}

pgjobq *pjq_route(pgjobq *q, const char *conninfo)
{
    pgjobq *route = q->next_route;
    while (route && strcmp(route->conninfo, conninfo) != 0)
        route = route->next_route;
    if (route)
        return route;

    pgjobq_open(&route, conninfo, PGJOBQ_OPTIONS(.timeout_ms = q->timeout / MILLISECOND));
    if (!route || PQstatus(route->link.conn) != CONNECTION_OK) {
        pjq_fail(&q->error, 0, "%s", pgjobq_error(route));
        pgjobq_close(route);
        return NULL;
    }
    route->next_route = q->next_route;
    return q->next_route = route;
}

void pgjobq_close(pgjobq *q)
{
    if (!q)
        return;
    pjq_context_stop(&q->sync);
    pgjobq_close(q->next_route);
    pjq_link_close(&q->link);
    json_object_put(q->discarded);
    free(q->conninfo);
    free(q);
}

const char *pgjobq_error(const pgjobq *q)
{
    return q ? q->error.text : "out of memory";
}

const char *pgjobq_sqlstate(const pgjobq *q)
{
    return q ? q->error.sqlstate : "";
}
