#include "db/explain.h"

#include <string.h>

void pjq_explain(struct error *error, const PGconn *conn)
{
    /* The server does not say which schema a refused function or view is in. Our own refusals have
     * their advice already, after a semicolon. */
    if (pjq_error_is(error, "42501") && !strchr(error->text, ';'))
        pjq_fail(error, 0, "%s; the owner of pgjobq's schema gives access with \"pgjobq grant\"",
                 error->text);
    if (!strstr(error->text, "pgjobq"))
        return;
    if (pjq_error_is(error, "3F000") ||
        (pjq_error_is(error, "42P01") && strstr(error->text, "pgjobq.migrations")))
        pjq_fail(error, 0, "database \"%s\" has no pgjobq schema; run \"pgjobq migrate\"",
                 PQdb(conn));
    else if (pjq_error_is(error, "42P01") || pjq_error_is(error, "42883"))
        pjq_fail(error, 0,
                 "%s; if the pgjobq schema of database \"%s\" is missing or too old, run "
                 "\"pgjobq migrate\"",
                 error->text, PQdb(conn));
}

/* An unescaped @ or / in a URI's password moves the rest of it into the host or the database's
 * name, which libpq quotes when connecting fails. */
static bool has_stray_at_sign(const PQconninfoOption *option)
{
    for (; option->keyword; option++)
        if ((strncmp(option->keyword, "host", 4) == 0 || strcmp(option->keyword, "dbname") == 0) &&
            option->val && *option->val && strchr(option->val + 1, '@'))
            return true;
    return false;
}

int pjq_check_conninfo(struct error *error, const char *conninfo)
{
    bool has_login = strstr(conninfo, ":/") && strchr(conninfo, '@');
    if (!has_login && !strchr(conninfo, '=') && !strstr(conninfo, "://"))
        return PGJOBQ_OK; /* just a database's name */

    char *why = NULL;
    PQconninfoOption *options = PQconninfoParse(conninfo, &why);
    bool malformed =
        !options || (has_login && !strstr(conninfo, "%40") && has_stray_at_sign(options));
    if (malformed && (has_login || strcasestr(conninfo, "password")))
        pjq_fail(error, 0,
                 "the connection string is malformed, and is not shown because it may hold a "
                 "password; in a URI write @, / and %% as %%40, %%2F and %%25");
    else if (malformed)
        pjq_fail(error, 0, "the connection string is malformed: %s", why ? why : "out of memory");
    PQfreemem(why);
    PQconninfoFree(options);
    return malformed ? PGJOBQ_REFUSED : PGJOBQ_OK;
}
