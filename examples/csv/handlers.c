/* The workers' side of import.c. A chunk's rows and the end of its job commit together, so no
 * crash can load a chunk twice or leave half of one.
 *
 *     cc -shared -fPIC handlers.c $(pkg-config --cflags --libs pgjobq) -o handlers.so
 *     pgjobq-work --load=./handlers.so --concurrency=4
 */
#include <pgjobq.h>

#include <stdio.h>
#include <string.h>

static const char *field(pgjobq_job *job, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(pgjobq_job_payload(job), key));
    return text ? text : "";
}

/* Returns the COPY's last result. */
static PGresult *copy_in(PGconn *conn, const char *table, const char *csv)
{
    char sql[512];
    char *quoted = PQescapeIdentifier(conn, table, strlen(table));
    if (!quoted)
        return NULL;
    snprintf(sql, sizeof sql, "copy %s from stdin (format csv)", quoted);
    PQfreemem(quoted);

    PGresult *result = PQexec(conn, sql);
    if (PQresultStatus(result) != PGRES_COPY_IN)
        return result;
    PQclear(result);
    PQputCopyEnd(conn, PQputCopyData(conn, csv, (int)strlen(csv)) == 1 ? NULL : "not sent");
    result = PQgetResult(conn);
    PQclear(PQgetResult(conn)); /* libpq wants to be asked until it answers NULL */
    return result;
}

static int load_chunk(pgjobq_job *job, void *data)
{
    (void)data;
    PGconn *conn = pgjobq_job_conn(job);
    if (!conn)
        return PGJOBQ_UNREACHABLE;

    PGresult *result = copy_in(conn, field(job, "table"), field(job, "csv"));
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    int status = PGJOBQ_OK;
    if (sqlstate && sqlstate[0] == '2') /* bad data, which another try would not mend */
        status = pgjobq_job_fail(job, "in the chunk from record %s: %s", field(job, "first_record"),
                                 PQerrorMessage(conn));
    else if (PQresultStatus(result) != PGRES_COMMAND_OK)
        status = pgjobq_job_error(job, "%s", PQerrorMessage(conn));
    PQclear(result);
    return status;
}

static int show_progress(pgjobq_job *job, void *data)
{
    (void)data;
    printf("import %s: %s%%\n", field(job, "batch_id"), field(job, "progress"));
    return fflush(stdout);
}

static int report(pgjobq_job *job, void *data)
{
    (void)data;
    printf("import %s: %s of %s chunks loaded, %s failed, %s skipped\n", field(job, "batch_id"),
           field(job, "succeeded_jobs"), field(job, "total_jobs"), field(job, "failed_jobs"),
           field(job, "skipped_jobs"));
    /* As JSON, because the error quotes the file, which may hold anything. */
    json_object *error = json_object_object_get(pgjobq_job_payload(job), "first_error");
    if (error)
        printf("the first error: %s\n", json_object_to_json_string(error));
    return fflush(stdout);
}

int pgjobq_module_init(pgjobq_registry *registry)
{
    if (pgjobq_register(registry, "csv_chunk", load_chunk,
                        PGJOBQ_TYPE(.transactional = true, .tries = 3, .backoff = "1s,10s")) < 0 ||
        pgjobq_register(registry, "csv_progress", show_progress, NULL) < 0)
        return PGJOBQ_REFUSED;
    return pgjobq_register(registry, "csv_report", report, NULL);
}
