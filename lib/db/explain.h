/* Turning the usual faults of a set-up into messages that say what to do. */
#ifndef PGJOBQ_DB_EXPLAIN_H
#define PGJOBQ_DB_EXPLAIN_H

#include "db/error.h"

/* Rewrites an error from `conn` if its cause is a missing schema or privilege. */
void pjq_explain(struct error *error, const PGconn *conn);
/* Refuses a malformed connection string, without quoting any password in it. */
int pjq_check_conninfo(struct error *error, const char *conninfo);

#endif
