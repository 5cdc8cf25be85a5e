#include "support/server.h"

#include "support/database.h"
#include "support/program.h"

#include <pgjobq.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *folder;

/* PostgreSQL's own crashes lose nothing without fsync; only the machine's would. */
static const char settings[] = "fsync=off shared_buffers=64MB max_connections=200 "
                               "max_prepared_transactions=4 client_min_messages=warning";

static void control(const char *verb)
{
    run_ok("scratch-postgres %s %s", verb, folder);
}

void server_start(void)
{
    control("start");
}

void server_stop(void)
{
    db_disconnect();
    control("stop");
}

void server_crash(void)
{
    db_disconnect();
    control("crash");
}

/* The lines of `text`, one a call, as strsep() gives fields. */
static char *next_line(char **text)
{
    char *line = strsep(text, "\n");
    return line && *line ? line : NULL;
}

static void use_database(const char *name)
{
    db_disconnect();
    setenv("PGDATABASE", name, 1);
    setenv("PGJOBQ_DB",
           formatted("host=%s port=%s user=postgres dbname=%s", folder, getenv("PGPORT"), name), 1);
}

static void migrate(void)
{
    pgjobq *q;
    if (pgjobq_open(&q, NULL, NULL) < 0 || pgjobq_migrate(q) < 0)
        fail_test("cannot migrate: %s", pgjobq_error(q));
    pgjobq_close(q);
}

void server_create(void)
{
    char *output = kept(strdup(run_ok("scratch-postgres create %d %s", getpid(), settings)));
    folder = next_line(&output);
    char *variables = kept(strdup(read_file(formatted("%s/env", folder))));
    for (char *variable; (variable = next_line(&variables));)
        putenv(variable);
    setenv("PATH", formatted(BUILD_DIR "/.libs:%s:%s", getenv("PG_BINDIR"), getenv("PATH")), 1);
    setenv("TEST_RUNS", formatted("%s/runs", folder), 1);

    use_database("postgres");
    sql("create database migrated");
    use_database("migrated");
    migrate();
    sql("%s", read_file(SOURCE_DIR "/tests/support/scripted.sql"));
    use_database("none"); /* keeps a plain TEST out of the template */
}

static void run_each_row(const char *query)
{
    char *statements = kept(strdup(sql("%s", query)));
    for (char *statement; (statement = next_line(&statements));)
        sql("%s", statement);
}

void server_prepare_test(void)
{
    use_database("postgres");
    if (PQping("") != PQPING_OK)
        server_start();
    sql("alter system reset all");
    sql("select pg_reload_conf()");
    run_each_row("select format('drop database %I with (force)', datname) from pg_database"
                 " where not datistemplate and datname not in ('postgres', 'migrated')");
    run_each_row("select format('drop role %I', rolname) from pg_roles"
                 " where rolname !~ '^(pg_|postgres$)'");
    sql("create database test template migrated");
    use_database("test");
    db();

    const char *runs = formatted("%s/runs", folder);
    write_file(runs, "");
    chmod(runs, 0644);
}

void server_destroy(void)
{
    control("destroy");
}
