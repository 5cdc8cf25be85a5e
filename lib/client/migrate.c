/* Migrating the schema. What runs here is the script that pgjobq_migrate_sql() gives a DBA. */
#include "client/call.h"
#include "db/sql_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The files of sql/migrate/. */
enum { SETTINGS, START, FINISH };

/* How long to keep trying while others hold locks, and how long to let them work in between. */
#define PATIENCE (30 * SECOND)
#define PAUSE (250 * MILLISECOND)

/* Tells apart the functions of two builds of one release. */
struct identity {
    char release[32]; /* as an SQL array */
    char checksum[17];
};

static int version_of(const struct sql_file *migration)
{
    return (int)strtol(migration->name, NULL, 10);
}

static int latest_version(void)
{
    const struct sql_file *migration = pjq_migrations;
    while (migration[1].name)
        migration++;
    return version_of(migration);
}

static struct identity identify(void)
{
    struct identity identity;
    snprintf(identity.release, sizeof identity.release, "{%s}", pgjobq_version());
    for (char *dot; (dot = strchr(identity.release, '.'));)
        *dot = ',';

    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (const struct sql_file *file = pjq_functions; file->name; file++)
        for (size_t i = 0; i < file->size; i++)
            hash = (hash ^ (unsigned char)file->text[i]) * UINT64_C(0x100000001b3);
    snprintf(identity.checksum, sizeof identity.checksum, "%016" PRIx64, hash);
    return identity;
}

typedef void script_writer(FILE *out, int from);

static void write_settings(FILE *out, int from)
{
    struct identity identity = identify();
    fprintf(out,
            "%s"
            "set local pgjobq.from_version = %d;\n"
            "set local pgjobq.release = '%s';\n"
            "set local pgjobq.checksum = '%s';\n",
            pjq_migrate_steps[SETTINGS].text, from, identity.release, identity.checksum);
}

static void write_changes(FILE *out, int from)
{
    fprintf(out, "\n%s", pjq_migrate_steps[START].text);
    for (const struct sql_file *file = pjq_migrations; file->name; file++)
        if (version_of(file) > from)
            fprintf(out,
                    "\n-- migrations/%s\n\n%s\n"
                    "insert into pgjobq.migrations (version, name) values (%d, '%s');\n",
                    file->name, file->text, version_of(file), file->name);
    for (const struct sql_file *file = pjq_functions; file->name; file++)
        fprintf(out, "\n-- functions/%s\n\n%s", file->name, file->text);
    fprintf(out, "\n%s", pjq_migrate_steps[FINISH].text);
}

static void write_script(FILE *out, int from)
{
    fprintf(out, "-- Brings the schema of pgjobq %s from version %d to version %d.\n\n",
            pgjobq_version(), from, latest_version());
    write_settings(out, from);
    write_changes(out, from);
}

static char *compose(const char *before, script_writer *write, int from, const char *after)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fputs(before, out);
    write(out, from);
    fputs(after, out);

    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return NULL;
}

char *pgjobq_migrate_sql(int from)
{
    bool known = from == 0;
    for (const struct sql_file *file = pjq_migrations; file->name; file++)
        known |= version_of(file) == from;
    return known ? compose("begin isolation level read committed;\n\n", write_script, from,
                           "\ncommit;\n")
                 : NULL;
}

/* A call holds one statement, so the part is wrapped in one. */
static int run_part(pgjobq *q, script_writer *write, int from)
{
    char *sql =
        compose("do $wrapper$ begin execute $script$", write, from, "$script$; end $wrapper$");
    int status = sql ? pjq_call_long(q, sql, NULL, NULL) : pjq_out_of_memory(q);
    free(sql);
    return status;
}

/* The settings go first and alone, because they decide how the rest is parsed and timed. */
static int run_script(pgjobq *q, int from)
{
    struct scope scope;
    int status = pjq_scope_begin(q, &scope);
    if (status < 0)
        return status;
    if (scope.nested)
        status = pjq_fail(&q->error, PGJOBQ_REFUSED,
                          "migrating needs a transaction of its own; end yours first");
    if (status == PGJOBQ_OK)
        status = run_part(q, write_settings, from);
    if (status == PGJOBQ_OK)
        status = run_part(q, write_changes, from);
    return pjq_scope_end(q, &scope, status);
}

struct schema {
    int version;
    bool current; /* or newer */
};

static int inspect(pgjobq *q, struct schema *schema)
{
    int64_t exists, version;
    *schema = (struct schema){0};
    int status = pjq_call(q, "select pg_catalog.to_regclass('pgjobq.migrations') is not null", NULL,
                          &exists);
    if (status < 0 || !exists)
        return status;

    struct identity ours = identify();
    status = pjq_call(q,
                      "select version, release > $1 or release = $1 and checksum = $2"
                      " from pgjobq.migrations order by version desc limit 1",
                      PARAMS(ours.release, ours.checksum), &version);
    schema->version = (int)version;
    schema->current = version > latest_version() ||
                      (version == latest_version() && *PQgetvalue(pjq_call_result(q), 0, 1) == 't');
    return status;
}

int pgjobq_migrate_check(pgjobq *q)
{
    struct schema schema;
    int status = inspect(q, &schema);
    if (status < 0 || schema.current)
        return status;

    char what[100] = "no pgjobq schema";
    if (schema.version == latest_version())
        strcpy(what, "the functions of an older pgjobq");
    else if (schema.version > 0)
        snprintf(what, sizeof what, "version %d of the pgjobq schema, and needs version %d",
                 schema.version, latest_version());
    return pjq_fail(&q->error, PGJOBQ_REFUSED, "database \"%s\" has %s; run \"pgjobq migrate\"",
                    PQdb(q->link.conn), what);
}

int pgjobq_migrate(pgjobq *q)
{
    int64_t began = pjq_now();
    for (bool first = true;; first = false) {
        struct schema schema;
        int status = inspect(q, &schema);
        if (status < 0 || schema.current)
            return status;

        status = run_script(q, schema.version);
        bool overtaken = pjq_error_is(&q->error, "55000");
        bool locked_out = pjq_error_is(&q->error, "55P03") || pjq_error_is(&q->error, "40P01");
        if (status != PGJOBQ_REFUSED || !(overtaken || locked_out))
            return status;
        if (!first && pjq_now() - began > MIN(q->timeout, PATIENCE))
            return pjq_fail(&q->error, status,
                            "%s; nothing was migrated, because other transactions keep using "
                            "pgjobq's tables; see pg_stat_activity, and try again",
                            q->error.text);
        pjq_poll_until(NULL, 0, pjq_now() + PAUSE);
    }
}
