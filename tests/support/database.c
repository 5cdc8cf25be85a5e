#include "support/database.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static PGconn *shared;
static PGconn *connections[128];
static int connection_count;

PGconn *db_connect(const char *settings)
{
    const char *conninfo = getenv("PGJOBQ_DB");
    if (connection_count == COUNT(connections))
        fail_test("a test may open %d connections", COUNT(connections));
    PGconn *conn =
        PQconnectdb(formatted("%s application_name=test %s", conninfo ? conninfo : "", settings));
    connections[connection_count++] = conn;
    if (PQstatus(conn) != CONNECTION_OK)
        fail_test("cannot connect: %s", PQerrorMessage(conn));
    return conn;
}

PGconn *db(void)
{
    if (!shared)
        shared = db_connect("");
    return shared;
}

void db_disconnect(void)
{
    while (connection_count > 0)
        PQfinish(connections[--connection_count]);
    shared = NULL;
}

static const char *rows_as_text(const PGresult *result)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (int row = 0; row < PQntuples(result); row++) {
        for (int column = 0; column < PQnfields(result); column++) {
            const char *separator = column > 0 ? "|" : row > 0 ? "\n" : "";
            fprintf(stream, "%s%s", separator, PQgetvalue(result, row, column));
        }
    }
    fclose(stream);
    return kept(text);
}

static const char *execute(PGconn *conn, const char *statement)
{
    PGresult *result = PQexec(conn, statement);
    if (PQresultStatus(result) != PGRES_TUPLES_OK && PQresultStatus(result) != PGRES_COMMAND_OK)
        fail_test("%.1000s\n%s", statement, PQerrorMessage(conn));
    const char *rows = rows_as_text(result);
    PQclear(result);
    return rows;
}

const char *sql_on(PGconn *conn, const char *format, ...)
{
    return execute(conn, FORMATTED(format));
}

const char *sql(const char *format, ...)
{
    return execute(db(), FORMATTED(format));
}

int64_t sql_int(const char *format, ...)
{
    const char *statement = FORMATTED(format);
    const char *rows = execute(db(), statement);
    char *end;
    int64_t number = strtoll(rows, &end, 10);
    if (end == rows || *end)
        fail_test("%.1000s\ngave \"%s\", which is not one integer", statement, rows);
    return number;
}

const char *sql_error(const char *format, ...)
{
    const char *statement = FORMATTED(format);
    PGresult *result = PQexec(db(), statement);
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!sqlstate)
        fail_test("%.1000s\nraised no error", statement);
    const char *error =
        formatted("%s: %s", sqlstate, PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    PQclear(result);
    return error;
}

void assert_sql(const char *expected, const char *format, ...)
{
    const char *statement = FORMATTED(format);
    const char *rows = execute(db(), statement);
    if (strcmp(rows, expected) != 0)
        fail_test("%.1000s\nshould give \"%s\"\nbut gave    \"%s\"", statement, expected, rows);
}

void await_sql(const char *expected, const char *format, ...)
{
    const char *statement = FORMATTED(format);
    const char *rows;
    for (double began = seconds_now(); strcmp(rows = execute(db(), statement), expected) != 0;) {
        if (!keep_waiting(began))
            fail_test("%.1000s\nnever gave \"%s\"\nat last    \"%s\"", statement, expected, rows);
    }
}

const char *literal(const char *text)
{
    char *quoted = PQescapeLiteral(db(), text, strlen(text));
    if (!quoted)
        fail_test("cannot quote \"%s\": %s", text, PQerrorMessage(db()));
    const char *copy = formatted("%s", quoted);
    PQfreemem(quoted);
    return copy;
}
