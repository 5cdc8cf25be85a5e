/* A connection that never blocks and always has a deadline.
 *
 * An exchange is one round trip: send one or more statements, submit them, then advance or wait
 * until it is no longer LINK_BUSY. Between exchanges the PGconn is in its ordinary mode. */
#ifndef PGJOBQ_DB_LINK_H
#define PGJOBQ_DB_LINK_H

#include "db/clock.h"
#include "db/error.h"
#include "db/params.h"

enum { LINK_BUSY = 100, MAX_STATEMENTS = 32, MAX_PREPARED = 16 };

/* Start from {0} and connect, or from {.conn = conn, .borrowed = true}. */
struct link {
    PGconn *conn;
    bool borrowed;
    bool direct;   /* owned, with no pooler in between: the session keeps its state */
    bool was_open; /* so a user may hold the PGconn, and it lasts until the link is closed */
    struct former {
        PGconn *conn;
        struct former *next;
    } * formers;
    int hosts_passed; /* while connecting: those that never answered */
    enum { LINK_IDLE, LINK_CONNECTING, LINK_GREETING, LINK_SENDING, LINK_AWAITING } state;
    int64_t timeout, deadline;
    short events;
    bool was_nonblocking;
    int status;
    struct error error;

    int sent, answered;
    struct statement {
        const char *preparing; /* until the answer to its PREPARE has come */
        PGresult *result;
    } statements[MAX_STATEMENTS];
    const char *prepared[MAX_PREPARED];
};

/* `conninfo`, else $PGJOBQ_DB, else "". */
const char *pjq_link_conninfo(const char *conninfo);
/* Closes what was open and starts to connect; advance or wait as for an exchange. A `writer`
 * passes over hosts that are read-only. `timeout` yields to the user's connect_timeout. */
void pjq_link_connect(struct link *link, const char *conninfo, bool writer, int64_t timeout);
/* The same for a link that has been connected, keeping its PGconn unless its host has frozen. */
void pjq_link_reconnect(struct link *link, int64_t timeout);
/* Frees the results, and closes the connection unless it is borrowed. */
void pjq_link_close(struct link *link);
/* Breaks the connection, so that whatever is under way fails. */
void pjq_link_abandon(struct link *link, const char *why);
/* Whether it is connected, after reading what came while it was idle. */
bool pjq_link_alive(struct link *link);

/* Adds a statement to the exchange, and returns its number. `params` may be NULL. */
int pjq_link_send(struct link *link, const char *sql, const struct params *params);
/* The same for a hot statement, which a direct link prepares. `sql` must be a constant. */
int pjq_link_send_prepared(struct link *link, const char *sql, const struct params *params);
/* Has the answers so far sent at once, rather than when the server's buffer fills. */
void pjq_link_send_flush(struct link *link);
void pjq_link_submit(struct link *link, int64_t timeout);

/* Both return LINK_BUSY (advance only), PGJOBQ_OK, or with `link->error` set:
 *   PGJOBQ_ABORTED      a statement raised an error, and those after it did not run
 *   PGJOBQ_NO_ANSWER    the connection broke or was abandoned
 *   PGJOBQ_UNREACHABLE  connecting failed, or there was no connection to send on
 *   PGJOBQ_REFUSED      the first statement could not be built, so nothing was sent */
int pjq_link_advance(struct link *link);
int pjq_link_wait(struct link *link);
struct pollfd pjq_link_pollfd(const struct link *link);

/* The result of a statement that has succeeded, else NULL. Valid until the next exchange starts. */
const PGresult *pjq_link_result(const struct link *link, int statement);
/* Frees such a result sooner. */
void pjq_link_drop_result(struct link *link, int statement);

#endif
