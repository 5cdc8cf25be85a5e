#ifndef PGJOBQ_DB_ERROR_H
#define PGJOBQ_DB_ERROR_H

#include <pgjobq.h>

/* Lives inside its owner, so that reporting needs no allocation. */
struct error {
    char sqlstate[6];
    char text[1024];
};

void pjq_error_clear(struct error *error);
/* Sets the text, as one line, and returns `status`. The old text may be among the arguments. */
int pjq_fail(struct error *error, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Takes the server's message and SQLSTATE from a failed result. Returns PGJOBQ_ABORTED. */
int pjq_fail_result(struct error *error, const PGresult *result);
bool pjq_error_is(const struct error *error, const char *sqlstate_prefix);

#endif
