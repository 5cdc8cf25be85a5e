#include "db/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pjq_error_clear(struct error *error)
{
    error->sqlstate[0] = error->text[0] = '\0';
}

/* libpq spreads a message over indented lines. */
static void copy_as_one_line(char *to, const char *from)
{
    while (*from) {
        if (*from != '\n') {
            *to++ = *from++;
            continue;
        }
        from += strspn(from, "\n\t ");
        if (*from)
            *to++ = ' ';
    }
    *to = '\0';
}

int pjq_fail(struct error *error, int status, const char *format, ...)
{
    char text[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    copy_as_one_line(error->text, text);
    return status;
}

int pjq_fail_result(struct error *error, const PGresult *result)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    snprintf(error->sqlstate, sizeof error->sqlstate, "%s", sqlstate ? sqlstate : "");
    return pjq_fail(error, PGJOBQ_ABORTED, "%s", message ? message : PQresultErrorMessage(result));
}

bool pjq_error_is(const struct error *error, const char *sqlstate_prefix)
{
    return strncmp(error->sqlstate, sqlstate_prefix, strlen(sqlstate_prefix)) == 0;
}
