#include "client/handle.h"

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

/* Whether the host, or the database's name if `or_name`, has `mark` after its first byte. */
static bool has_mark(PQconninfoOption *options, char mark, bool or_name)
{
    bool found = false;
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (strncmp(option->keyword, "host", 4) == 0 ||
            (or_name && strcmp(option->keyword, "dbname") == 0))
            found |= option->val && *option->val && strchr(option->val + 1, mark);
    PQconninfoFree(options);
    return found;
}

/* libpq quotes the parts of a connection string that it cannot use, and in a malformed one the
 * password may be among them. */
static bool may_quote_password(const char *conninfo)
{
    bool in_uri = strstr(conninfo, ":/") && strchr(conninfo, '@');
    if (!in_uri && !strcasestr(conninfo, "password"))
        return false;
    PQconninfoOption *parsed = PQconninfoParse(conninfo, NULL);
    return !parsed || has_mark(parsed, '@', true);
}

/* Among several hosts only a writable one will do. A single one may well be a replica that is
 * only to be read. */
static void start_connecting(pgjobq *q)
{
    int64_t timeout = MIN(q->timeout, CONNECT_TIMEOUT);
    pjq_link_connect(&q->link, q->conninfo, false, timeout);
    if (has_mark(PQconninfo(q->link.conn), ',', false))
        pjq_link_connect(&q->link, q->conninfo, true, timeout);
}

/* Keeps the PGconn, since the user may hold it from pgjobq_conn(). */
static void start_reconnecting(struct link *link, int64_t timeout)
{
    PGconn *conn = link->conn;
    link->conn = NULL;
    pjq_link_close(link);
    *link = (struct link){.conn = conn, .timeout = timeout, .deadline = pjq_now() + timeout};
    if (PQresetStart(conn)) {
        link->state = LINK_CONNECTING;
        link->events = POLLOUT;
    } else {
        link->status = pjq_fail(&link->error, PGJOBQ_UNREACHABLE, "%s", PQerrorMessage(conn));
    }
}

static int open_connection(pgjobq *q)
{
    if (q->connect_timeout)
        start_reconnecting(&q->link, q->connect_timeout);
    else
        start_connecting(q);

    int64_t timeout = q->link.timeout;
    if (pjq_link_wait(&q->link) == PGJOBQ_OK) {
        q->connect_timeout = timeout;
        return PGJOBQ_OK;
    }
    if (may_quote_password(q->conninfo))
        return pjq_fail(&q->error, PGJOBQ_UNREACHABLE,
                        "the connection string is malformed, and is not shown because it may hold "
                        "a password; in a URI write @, / and %% as %%40, %%2F and %%25");
    return pjq_fail(&q->error, PGJOBQ_UNREACHABLE, "%s", q->link.error.text);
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
    if (!q || !q->conninfo)
        return q ? q->link.conn : NULL;
    if (q->destination != TO_DATABASE)
        return NULL;

    /* Whoever asks again has seen the failure. From here on a transaction may be open unseen. */
    q->may_reconnect = true;
    if (pjq_connect(q) == PGJOBQ_UNREACHABLE && q->may_reconnect && !q->in_job_transaction)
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
