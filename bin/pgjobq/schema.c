/* pgjobq migrate and grant. */
#include "command.h"
#include "database.h"
#include "output.h"

#include <stdio.h>
#include <stdlib.h>

static bool print_only, check_only;
static int from_version = -1;

static const struct flag migrate_flags[] = {
    FLAG("print", FLAG_SWITCH, print_only, NULL, "print the SQL instead; needs no connection"),
    FLAG("from", FLAG_NUMBER, from_version, "N", "with --print: the version to start from"),
    FLAG("check", FLAG_SWITCH, check_only, NULL, "change nothing; exit 1 if there is work to do"),
    {0},
};

static int print_sql(int from)
{
    char *sql = pgjobq_migrate_sql(from);

    if (!sql)
        return report(EXIT_USAGE,
                      "--from=%d is newer than any schema version that this pgjobq knows", from);
    fputs(sql, stdout);
    free(sql);
    return EXIT_OK;
}

static int migrate(char **operands)
{
    (void)operands;
    if (print_only && check_only)
        return report(EXIT_USAGE, "give either --print or --check, not both");
    if (print_only)
        return print_sql(from_version < 0 ? 0 : from_version);
    if (from_version >= 0)
        return report(EXIT_USAGE, "--from needs --print");

    require(check_only ? pgjobq_migrate_check(database()) : pgjobq_migrate(database()));
    return print_done("The schema is up to date", NULL);
}

const struct usage migrate_command = {
    .command = "migrate",
    .summary = "Create the schema, or bring it up to date",
    .details = "It is safe to run at any time and from several hosts, and needs no superuser.\n",
    .examples = "pgjobq migrate --db='host=localhost dbname=app'\n"
                "pgjobq migrate --print > pgjobq.sql\n",
    .flags = {migrate_flags, common_flags},
    .run = migrate,
};

static int grant(char **operands)
{
    require(pgjobq_grant_access(database(), operands[0], operands[1]));
    return print_done("Granted access to role", operands[0]);
}

const struct usage grant_command = {
    .command = "grant",
    .operands = "ROLE LEVEL",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Let a database role use the queue",
    .details = "LEVEL is producer (dispatches), worker (runs jobs), reader (looks) or admin\n"
               "(steers). Grants survive \"pgjobq migrate\".\n",
    .examples = "pgjobq grant webapp producer\n",
    .flags = {common_flags},
    .run = grant,
};
