#include "database.h"

#include "common/report.h"
#include "confirm.h"
#include "output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *conninfo;
static pgjobq *handle;
/* Kept from the start, because pgjobq_conn() would hide a lost connection behind a new one. */
static PGconn *transaction;

const struct flag common_flags[] = {
    FLAG("db", FLAG_TEXT, conninfo, "CONNINFO", "the database; default $PGJOBQ_DB, else by PG*"),
    FLAG("json", FLAG_SWITCH, json_output, NULL, "print JSON"),
    FLAG("yes", FLAG_SWITCH, assume_yes, NULL, "never ask before deleting jobs"),
    {0},
};

static void disconnect(void)
{
    pgjobq_close(handle);
}

pgjobq *database(void)
{
    if (!handle) {
        atexit(disconnect);
        /* Work on millions of jobs takes as long as it takes, and the user can interrupt it. */
        require(pgjobq_open(&handle, conninfo, PGJOBQ_OPTIONS(.timeout_ms = PGJOBQ_UNLIMITED)));
    }
    return handle;
}

int require(int status)
{
    if (status < 0)
        exit(report(EXIT_FAULT, "%s", pgjobq_error(handle)));
    return status;
}

struct param number_param(int64_t number)
{
    struct param param;

    snprintf(param.text, sizeof param.text, "%" PRId64, number);
    return param;
}

struct param interval_param(int64_t ms)
{
    struct param param;

    snprintf(param.text, sizeof param.text, "%.3f seconds", (double)ms / 1000);
    return param;
}

void select_each(struct query query, pgjobq_row_callback *each, void *data)
{
    require(pgjobq_select(database(), query.sql, query.params, query.count, each, data));
}

static int keep_row(json_object *row, void *rows)
{
    return json_object_array_add(rows, json_object_get(row));
}

json_object *select_all(struct query query)
{
    json_object *rows = allocated(json_object_new_array());

    select_each(query, keep_row, rows);
    return rows;
}

json_object *select_first(struct query query)
{
    json_object *rows = select_all(query);
    json_object *first = json_object_get(json_object_array_get_idx(rows, 0));

    json_object_put(rows);
    return first;
}

static void execute(const char *sql, const char *if_not)
{
    PGresult *result = PQexec(transaction, sql);
    bool done = PQresultStatus(result) == PGRES_COMMAND_OK;

    PQclear(result);
    if (done)
        return;
    const char *error = PQerrorMessage(transaction);
    exit(report(EXIT_FAULT, "%s: %.*s", if_not, (int)strcspn(error, "\n"), error));
}

void begin_transaction(void)
{
    transaction = pgjobq_conn(database());
    /* "null:" has no connection and no error, and keeps nothing anyway. */
    if (!transaction && *pgjobq_error(handle))
        require(PGJOBQ_UNREACHABLE);
    /* The input may be a slow pipe. */
    if (transaction)
        execute("begin isolation level read committed; set local "
                "idle_in_transaction_session_timeout = 0",
                "cannot begin a transaction");
}

void commit_transaction(void)
{
    if (transaction)
        execute("commit",
                "the commit was not confirmed, so see whether it took effect before you try again");
}
