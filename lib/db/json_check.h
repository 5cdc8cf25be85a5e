/* Tells whether PostgreSQL's jsonb would take a text, so that a bad payload is refused before it
 * can abort the caller's transaction. json-c cannot tell: it takes much that the server does not.
 */
#ifndef PGJOBQ_DB_JSON_CHECK_H
#define PGJOBQ_DB_JSON_CHECK_H

#include "db/error.h"

#include <stddef.h>

/* PGJOBQ_OK, or PGJOBQ_REFUSED with the cause and its place. Holds the text to PGJOBQ_MAX_PAYLOAD
 * and PGJOBQ_MAX_DEPTH. It need not end in a NUL. */
int pjq_json_check(const char *text, size_t length, struct error *error);

#endif
