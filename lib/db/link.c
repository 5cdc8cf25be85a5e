#include "db/link.h"

#include "db/hosts.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* A pooler answers with a process id of its own making. Only a direct session is ours to set up:
 * it may idle, and its statement ends soon after we are gone. A server on Windows refuses the
 * latter, so that comes apart from the answer that counts. */
#define SET_IF_DIRECT(setting)                                                                     \
    "select pg_catalog.set_config(" setting ", false) where pg_catalog.pg_backend_pid() = $1"
static const char *const greeting[] = {SET_IF_DIRECT("'idle_session_timeout', '0'"),
                                       SET_IF_DIRECT("'client_connection_check_interval', '500'")};

static void clear_results(struct link *link)
{
    for (int i = 0; i < link->sent; i++)
        PQclear(link->statements[i].result);
    link->sent = link->answered = 0;
}

static void forget_session(struct link *link)
{
    clear_results(link);
    link->direct = false;
    link->hosts_passed = 0;
    link->state = LINK_IDLE;
    memset(link->prepared, 0, sizeof link->prepared);
}

void pjq_link_close(struct link *link)
{
    forget_session(link);
    if (!link->borrowed)
        PQfinish(link->conn);
    link->conn = NULL;
    link->was_open = false;
    for (struct former *former; (former = link->formers); free(former)) {
        link->formers = former->next;
        PQfinish(former->conn);
    }
}

static int finish(struct link *link, int status)
{
    link->state = LINK_IDLE;
    link->events = POLLIN;
    return link->status = status;
}

void pjq_link_abandon(struct link *link, const char *why)
{
    /* The server's last words, if there were any, say more. */
    if (link->status != PGJOBQ_ABORTED || link->state == LINK_IDLE)
        pjq_fail(&link->error, 0, "%s", why);
    shutdown(PQsocket(link->conn), SHUT_RDWR);
    /* Reading up to the end makes libpq, and so the owner of a borrowed one, see it as broken. */
    for (int reads = 0; reads < 10000 && PQsocket(link->conn) >= 0; reads++)
        if (!PQconsumeInput(link->conn))
            break;
    finish(link, PGJOBQ_NO_ANSWER);
}

bool pjq_link_alive(struct link *link)
{
    struct pollfd input = {.fd = PQsocket(link->conn), .events = POLLIN};
    while (PQstatus(link->conn) == CONNECTION_OK && poll(&input, 1, 0) > 0)
        if (!PQconsumeInput(link->conn))
            return false;
    return PQstatus(link->conn) == CONNECTION_OK;
}

static struct statement *add_statement(struct link *link, const struct params *params)
{
    if (link->state != LINK_SENDING) {
        clear_results(link);
        pjq_error_clear(&link->error);
        link->state = LINK_SENDING;
        link->status = PGJOBQ_OK;
        link->was_nonblocking = PQisnonblocking(link->conn);
        /* libpq carries single-row mode over from the last query into a pipeline's first. Starting
         * another query ends that, and a NULL one is given up before anything is sent. */
        PQsendQuery(link->conn, NULL);
        if (params->failed)
            link->status = pjq_fail(&link->error, PGJOBQ_REFUSED, "out of memory");
        else if (PQstatus(link->conn) != CONNECTION_OK || PQsetnonblocking(link->conn, 1) != 0 ||
                 !PQenterPipelineMode(link->conn))
            link->status = pjq_fail(&link->error, PGJOBQ_UNREACHABLE, "there is no connection");
    } else if (params->failed && link->status == PGJOBQ_OK) {
        link->status = pjq_fail(&link->error, PGJOBQ_NO_ANSWER, "out of memory");
    }
    assert(link->sent < MAX_STATEMENTS);
    struct statement *statement = &link->statements[link->sent++];
    *statement = (struct statement){0};
    return statement;
}

static int note_sent(struct link *link, bool sent)
{
    if (!sent && link->status == PGJOBQ_OK)
        link->status = pjq_fail(&link->error, PGJOBQ_NO_ANSWER, "%s", PQerrorMessage(link->conn));
    return link->sent - 1;
}

static const struct params no_params;

int pjq_link_send(struct link *link, const char *sql, const struct params *params)
{
    const struct params *p = params ? params : &no_params;
    add_statement(link, p);
    return note_sent(link, link->status == PGJOBQ_OK &&
                               PQsendQueryParams(link->conn, sql, p->count, NULL, p->values,
                                                 p->lengths, p->formats, p->binary_result));
}

/* Where `sql` is among the prepared statements, else a free place, else -1. */
static int prepared_place(const struct link *link, const char *sql)
{
    int place = -1;
    for (int i = MAX_PREPARED - 1; i >= 0; i--) {
        if (link->prepared[i] == sql)
            return i;
        if (!link->prepared[i])
            place = i;
    }
    return place;
}

int pjq_link_send_prepared(struct link *link, const char *sql, const struct params *params)
{
    int place = link->direct ? prepared_place(link, sql) : -1;
    if (place < 0)
        return pjq_link_send(link, sql, params);

    const struct params *p = params ? params : &no_params;
    char name[] = "pgjobq_?";
    name[sizeof name - 2] = (char)('a' + place);
    struct statement *statement = add_statement(link, p);
    bool sent = link->status == PGJOBQ_OK;
    if (sent && !link->prepared[place]) {
        link->prepared[place] = statement->preparing = sql;
        sent = PQsendPrepare(link->conn, name, sql, 0, NULL);
    }
    return note_sent(link, sent && PQsendQueryPrepared(link->conn, name, p->count, p->values,
                                                       p->lengths, p->formats, p->binary_result));
}

void pjq_link_send_flush(struct link *link)
{
    note_sent(link, link->status == PGJOBQ_OK && PQsendFlushRequest(link->conn));
}

void pjq_link_submit(struct link *link, int64_t timeout)
{
    link->state = LINK_AWAITING;
    link->timeout = timeout;
    link->deadline = timeout == NEVER ? NEVER : pjq_now() + timeout;
    if (link->status == PGJOBQ_OK)
        note_sent(link, PQpipelineSync(link->conn));

    if (link->status == PGJOBQ_NO_ANSWER)
        pjq_link_abandon(link, link->error.text);
    else if (link->status != PGJOBQ_OK)
        finish(link, link->status);
    else
        link->events = PQflush(link->conn) ? POLLIN | POLLOUT : POLLIN;
}

static void take_result(struct link *link, PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    bool succeeded = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
    if (!succeeded && link->status == PGJOBQ_OK)
        link->status = pjq_fail_result(&link->error, result);

    struct statement *statement =
        link->answered < link->sent ? &link->statements[link->answered] : NULL;
    if (statement && statement->preparing) {
        if (!succeeded)
            link->prepared[prepared_place(link, statement->preparing)] = NULL;
        statement->preparing = NULL;
    } else if (statement) {
        link->answered++;
        if (succeeded) {
            statement->result = result;
            return;
        }
    }
    PQclear(result);
}

static int leave_pipeline(struct link *link)
{
    PQexitPipelineMode(link->conn);
    PQsetnonblocking(link->conn, link->was_nonblocking);
    /* Someone has deallocated our statements, perhaps not all: do without from here on. */
    if (pjq_error_is(&link->error, "26000"))
        link->direct = false;
    return finish(link, link->status);
}

/* An error without a SQLSTATE is libpq's own, such as a lack of memory. The server has gone on, so
 * that is no abort. */
static bool has_broken(const struct link *link)
{
    return PQstatus(link->conn) != CONNECTION_OK || !*link->error.sqlstate;
}

static int advance_exchange(struct link *link)
{
    int unsent = PQflush(link->conn);
    bool connected = unsent >= 0 && PQconsumeInput(link->conn);
    /* A NULL separates the statements; two in a row mean that libpq expects nothing more. */
    for (int nulls = 0; nulls < 2 && !PQisBusy(link->conn);) {
        PGresult *result = PQgetResult(link->conn);
        nulls = result ? 0 : nulls + 1;
        if (result && PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            PQclear(result);
            return leave_pipeline(link);
        }
        if (result)
            take_result(link, result);
        if (link->status != PGJOBQ_OK && has_broken(link)) {
            connected = false;
            break;
        }
    }

    if (!connected || PQstatus(link->conn) != CONNECTION_OK) {
        pjq_link_abandon(link, PQerrorMessage(link->conn));
    } else if (pjq_now() >= link->deadline) {
        char why[80];
        snprintf(why, sizeof why, "the database did not answer within %lld ms",
                 (long long)(link->timeout / MILLISECOND));
        pjq_link_abandon(link, why);
    } else {
        link->events = unsent ? POLLIN | POLLOUT : POLLIN;
        return LINK_BUSY;
    }
    return link->status;
}

const char *pjq_link_conninfo(const char *conninfo)
{
    const char *chosen = conninfo ? conninfo : getenv("PGJOBQ_DB");
    return chosen ? chosen : "";
}

static void ignore_notice(void *unused, const PGresult *notice)
{
    (void)unused;
    (void)notice;
}

/* PQconnectPoll leaves connect_timeout to its caller. */
static int64_t connect_timeout(PGconn *conn, int64_t otherwise)
{
    long seconds = 0;
    PQconninfoOption *options = PQconninfo(conn);
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (option->val && strcmp(option->keyword, "connect_timeout") == 0)
            seconds = strtol(option->val, NULL, 10);
    PQconninfoFree(options);
    return seconds > 0 && seconds < INT32_MAX ? seconds * SECOND : otherwise;
}

static void await_connection(struct link *link, int64_t timeout)
{
    pjq_error_clear(&link->error);
    if (PQstatus(link->conn) == CONNECTION_BAD) {
        finish(link, pjq_fail(&link->error, PGJOBQ_UNREACHABLE, "%s",
                              link->conn ? PQerrorMessage(link->conn) : "out of memory"));
        return;
    }
    PQsetNoticeReceiver(link->conn, ignore_notice, NULL);
    link->state = LINK_CONNECTING;
    link->events = POLLOUT;
    link->timeout = connect_timeout(link->conn, timeout);
    link->deadline = pjq_now() + link->timeout;
}

void pjq_link_connect(struct link *link, const char *conninfo, bool writer, int64_t timeout)
{
    /* What comes before dbname is a default, and what comes after it is fixed. */
    const char *keywords[] = {"fallback_application_name", "target_session_attrs", "dbname",
                              "client_encoding", NULL};
    const char *values[] = {"pgjobq", writer ? "read-write" : NULL, conninfo, "UTF8", NULL};

    pjq_link_close(link);
    link->conn = PQconnectStartParams(keywords, values, 1);
    await_connection(link, timeout);
}

void pjq_link_reconnect(struct link *link, int64_t timeout)
{
    forget_session(link);
    PQresetStart(link->conn);
    await_connection(link, timeout);
}

/* libpq gives up on all hosts when one accepts and then breaks off, which is how a frozen host's
 * attempt ends here. So start anew, with another host first. */
static bool try_next_host(struct link *link)
{
    struct former *former = malloc(sizeof *former);
    PGconn *next = former ? pjq_hosts_start_next(link->conn, link->hosts_passed++) : NULL;
    if (next && link->was_open) {
        *former = (struct former){link->conn, link->formers};
        link->formers = former;
    } else {
        free(former);
        if (!next)
            return false;
        PQfinish(link->conn);
    }
    link->conn = next;
    link->was_open = false;
    await_connection(link, link->timeout);
    return true;
}

static int greet(struct link *link)
{
    struct params params = {0};
    link->was_open = true;
    pjq_param_int(&params, PQbackendPID(link->conn));
    pjq_link_send(link, greeting[0], &params);
    pjq_link_send(link, greeting[1], &params);
    pjq_link_submit(link, link->timeout);
    if (link->state == LINK_IDLE)
        return finish(link, PGJOBQ_UNREACHABLE);
    link->state = LINK_GREETING;
    return LINK_BUSY;
}

static int advance_connection(struct link *link)
{
    struct pollfd socket = pjq_link_pollfd(link);
    bool late = pjq_now() >= link->deadline;
    if (poll(&socket, 1, 0) <= 0 && !late)
        return LINK_BUSY;
    if (late) {
        /* A broken attempt makes libpq go on to the next host, if it can. */
        shutdown(socket.fd, SHUT_RDWR);
        link->deadline = pjq_now() + link->timeout;
    }

    PostgresPollingStatusType step = PQconnectPoll(link->conn);
    if (step == PGRES_POLLING_OK)
        return greet(link);
    if (step != PGRES_POLLING_FAILED) {
        link->events = step == PGRES_POLLING_READING ? POLLIN : POLLOUT;
        return LINK_BUSY;
    }
    if (late && try_next_host(link))
        return link->state == LINK_IDLE ? link->status : LINK_BUSY;
    if (late)
        pjq_fail(&link->error, 0, "connection to server at \"%s\", port %s timed out",
                 PQhost(link->conn), PQport(link->conn));
    else
        pjq_fail(&link->error, 0, "%s", PQerrorMessage(link->conn));
    return finish(link, PGJOBQ_UNREACHABLE);
}

static int advance_greeting(struct link *link)
{
    int status = advance_exchange(link);
    if (status == PGJOBQ_OK || status == PGJOBQ_ABORTED)
        link->direct = PQntuples(pjq_link_result(link, 0)) > 0;
    return status == PGJOBQ_NO_ANSWER ? finish(link, PGJOBQ_UNREACHABLE)
           : status == LINK_BUSY      ? LINK_BUSY
                                      : finish(link, PGJOBQ_OK);
}

int pjq_link_advance(struct link *link)
{
    switch (link->state) {
    case LINK_CONNECTING:
        return advance_connection(link);
    case LINK_GREETING:
        return advance_greeting(link);
    case LINK_AWAITING:
        return advance_exchange(link);
    default:
        return link->status;
    }
}

int pjq_link_wait(struct link *link)
{
    while (link->state != LINK_IDLE) {
        struct pollfd socket = pjq_link_pollfd(link);
        pjq_poll_until(&socket, 1, link->deadline);
        pjq_link_advance(link);
    }
    return link->status;
}

struct pollfd pjq_link_pollfd(const struct link *link)
{
    return (struct pollfd){.fd = PQsocket(link->conn), .events = link->events};
}

const PGresult *pjq_link_result(const struct link *link, int statement)
{
    return statement >= 0 && statement < link->answered ? link->statements[statement].result : NULL;
}

void pjq_link_drop_result(struct link *link, int statement)
{
    PQclear(link->statements[statement].result);
    link->statements[statement].result = NULL;
}
