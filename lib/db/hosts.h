/* Connection strings that name several hosts. */
#ifndef PGJOBQ_DB_HOSTS_H
#define PGJOBQ_DB_HOSTS_H

#include <libpq-fe.h>

/* Starts a connection like `conn`, with its first host moved to the end. NULL if that would come
 * full circle after `earlier` such moves, or if memory ran out. */
PGconn *pjq_hosts_start_next(PGconn *conn, int earlier);

#endif
