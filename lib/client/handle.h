/* A handle, and keeping it connected. */
#ifndef PGJOBQ_CLIENT_HANDLE_H
#define PGJOBQ_CLIENT_HANDLE_H

#include "db/link.h"
#include "job/job.h"

enum destination { TO_DATABASE, TO_SYNC, TO_NULL };

struct pgjobq {
    enum destination destination;
    struct link link;
    const PGresult *result; /* of the last call; the link owns it */
    struct error error;
    const pgjobq_registry *registry;
    char *conninfo; /* NULL if the connection is borrowed */
    int64_t timeout, long_timeout;

    bool was_connected;
    bool may_reconnect;      /* if the connection is lost now, no transaction is lost with it */
    bool in_job_transaction; /* it serves a transactional handler, so it must not reconnect */
    pgjobq *next_route;      /* a list of the handles opened for types' own connections */

    /* For jobs that reach no database. */
    struct runner_context sync;
    json_object *discarded;
    size_t discarded_bytes; /* roughly */
    int64_t last_id;
    PGconn *test_conn; /* what pgjobq_run() was given for pgjobq_job_conn() */
};

enum destination pjq_destination(const char *conninfo);
/* Every public call starts with this. It forgets the last error, and refuses a NULL handle. */
int pjq_enter(pgjobq *q);
/* Makes sure that a statement can be sent, and reconnects if that is safe. */
int pjq_connect(pgjobq *q);
/* The handle of `q` for another connection, opened on first use. NULL sets the error. */
pgjobq *pjq_route(pgjobq *q, const char *conninfo);
int pjq_out_of_memory(pgjobq *q);

#endif
