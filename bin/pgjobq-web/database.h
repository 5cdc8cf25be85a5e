/* A few connections, shared by all requests. */
#ifndef WEB_DATABASE_H
#define WEB_DATABASE_H

#include "request.h"

#include <pgjobq.h>

/* Returns an exit status. A database that is away is only reported, since it may come back. */
int database_open(const char *conninfo);
void database_close(void);
bool database_is_healthy(void);

/* These return false if they failed, and have then answered the request with the cause. */

/* Runs a file of sql/web/, which gives at most one row. `*row` is the caller's, or NULL. */
bool database_read(struct request *request, const char *file, const char *const *params, size_t n,
                   json_object **row);
typedef int database_call(pgjobq *q, void *data);
bool database_write(struct request *request, database_call *call, void *data);

#endif
