/* Calling SQL on a handle. Whatever the connection's encoding, the text both ways is UTF-8.
 *
 *     return pjq_call(q, "select pgjobq.prune($1)", PARAMS(INTERVAL(ms)), count);
 */
#ifndef PGJOBQ_CLIENT_CALL_H
#define PGJOBQ_CLIENT_CALL_H

#include "client/handle.h"

/* Text parameters; NULL is SQL's null. They last until the end of the enclosing block. */
#define PARAMS(...)                                                                                \
    (&(struct params){.count = sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *),       \
                      .values = {__VA_ARGS__}})
#define INTEGER(value) pjq_integer_text((char[NUMBER_SIZE]){0}, value)
#define INTERVAL(ms) pjq_interval_text((char[NUMBER_SIZE]){0}, ms)

enum { NUMBER_SIZE = 32 };
const char *pjq_integer_text(char *text, int64_t value);
const char *pjq_interval_text(char *text, int64_t ms);

/* Runs one statement in one round trip: under a savepoint in the caller's transaction, else in a
 * READ COMMITTED one of its own. So an error that it raises comes back as PGJOBQ_REFUSED. `value`,
 * if not NULL, gets the first column as an integer or a boolean; 0 if it is null or on failure. */
int pjq_call(pgjobq *q, const char *sql, const struct params *params, int64_t *value);
/* The same for work that grows with the tables, which by default may take an hour. */
int pjq_call_long(pgjobq *q, const char *sql, const struct params *params, int64_t *value);
/* Without that guard, for a hot statement that reports its refusals as rows. `sql` must
 * be a constant. An error aborts the caller's transaction. */
int pjq_call_bare(pgjobq *q, const char *sql, const struct params *params);
/* The rows of a call that succeeded, until the next call. */
const PGresult *pjq_call_result(const pgjobq *q);

/* Makes the calls in between all or nothing. If beginning succeeded, end with the status so far,
 * which decides between commit and rollback, and return what that returns. */
struct scope {
    bool nested;          /* in the caller's transaction */
    const char *encoding; /* to put back, or NULL */
};
int pjq_scope_begin(pgjobq *q, struct scope *scope);
int pjq_scope_end(pgjobq *q, const struct scope *scope, int status);

/* Gives the handle the error of its link, with a hint if the cause is a usual one. */
int pjq_take_error(pgjobq *q, int status);

#endif
