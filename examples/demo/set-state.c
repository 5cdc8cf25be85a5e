/* Saves a state's population and, in the same transaction, dispatches a job to add up its country.
 *
 * Usage: set-state CONNINFO COUNTRY STATE POPULATION */
#include <pgjobq.h>
#include <stdio.h>

static bool execute(PGconn *conn, const char *statement, int count, char **params)
{
    PGresult *result =
        PQexecParams(conn, statement, count, NULL, (const char **)params, NULL, NULL, 0);
    bool done = PQresultStatus(result) == PGRES_COMMAND_OK;
    if (!done)
        fprintf(stderr, "set-state: %s", PQerrorMessage(conn));
    PQclear(result);
    return done;
}

static bool dispatch_sum(PGconn *conn, const char *country)
{
    json_object *payload = json_object_new_object();
    json_object_object_add(payload, "country", json_object_new_string(country));

    /* The overlap key keeps two sums for one country from running at once. */
    pgjobq *q;
    bool done = pgjobq_attach(&q, conn, NULL) >= 0 &&
                pgjobq_dispatch_json(q, "sum_population", payload,
                                     PGJOBQ_JOB(.overlap_key = country), NULL) >= 0;
    if (!done)
        fprintf(stderr, "set-state: %s\n", pgjobq_error(q));
    pgjobq_close(q);
    json_object_put(payload);
    return done;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: set-state CONNINFO COUNTRY STATE POPULATION\n", stderr);
        return 2;
    }
    const char *save_state = "insert into states values ($1, $2, $3)"
                             " on conflict (country, name) do update set population = $3";

    /* If any step fails there is no commit, and so neither a row nor a job. */
    PGconn *conn = PQconnectdb(argv[1]);
    bool done = execute(conn, "begin", 0, NULL) && dispatch_sum(conn, argv[2]) &&
                execute(conn, save_state, 3, argv + 2) && execute(conn, "commit", 0, NULL);
    PQfinish(conn);
    return done ? 0 : 1;
}
