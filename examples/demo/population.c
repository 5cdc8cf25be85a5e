/* A module for pgjobq-work, whose job adds up states' populations into their country's row.
 *
 * cc -shared -fPIC population.c $(pkg-config --cflags --libs pgjobq) -o population.so */
#include <pgjobq.h>

static int sum_population(pgjobq_job *job, void *data)
{
    (void)data;
    json_object *country;
    if (!json_object_object_get_ex(pgjobq_job_payload(job), "country", &country))
        return pgjobq_job_fail(job, "the payload names no country"); /* no retry would help */

    PGconn *conn = pgjobq_job_conn(job);
    if (!conn)
        return PGJOBQ_UNREACHABLE;
    PGresult *result = PQexecParams(
        conn,
        "update countries set population ="
        " (select coalesce(sum(population), 0) from states where country = $1) where name = $1",
        1, NULL, (const char *[]){json_object_get_string(country)}, NULL, NULL, 0);
    int status = PQresultStatus(result) == PGRES_COMMAND_OK
                     ? PGJOBQ_OK
                     : pgjobq_job_error(job, "%s", PQerrorMessage(conn));
    PQclear(result);
    return status;
}

int pgjobq_module_init(pgjobq_registry *registry)
{
    return pgjobq_register(registry, "sum_population", sum_population,
                           PGJOBQ_TYPE(.transactional = true, .tries = 3, .backoff = "1s,10s"));
}
