/* Imports a CSV file of any size as a batch, one job for each chunk of records. The file has a
 * header, and the table's columns in the table's order. handlers.c has the workers' side.
 *
 *     cc import.c $(pkg-config --cflags --libs pgjobq) -o import
 *     pgjobq batch watch "$(./import people people.csv)"
 */
#include <pgjobq.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 256 * 1024 };

struct import {
    pgjobq *q;
    const char *table;
    FILE *file;
    int64_t batch_id;
    int64_t records;
};

/* Only finds where a record ends, which is at a line break outside quotes: COPY does the parsing.
 * Passes over blank lines, and ends each record with \n. False at the end of the file. */
static bool copy_record(FILE *file, FILE *out)
{
    bool quoted = false, begun = false;
    for (int c; (c = getc(file)) != EOF;) {
        if (!quoted && (c == '\n' || c == '\r')) {
            if (begun)
                break;
            continue;
        }
        quoted ^= c == '"';
        begun = true;
        if (out)
            putc(c, out);
    }
    if (begun && out)
        putc('\n', out);
    return begun;
}

static int dispatch_chunk(struct import *import)
{
    char *csv = NULL;
    size_t size = 0;
    FILE *chunk = open_memstream(&csv, &size);
    int64_t first = import->records + 1;
    while (chunk && ftell(chunk) < CHUNK_BYTES && copy_record(import->file, chunk))
        import->records++;
    if (!chunk || fclose(chunk) != 0 || ferror(import->file)) {
        perror("import");
        exit(1); /* which rolls back all that was dispatched */
    }

    json_object *payload = json_object_new_object();
    json_object_object_add(payload, "table", json_object_new_string(import->table));
    json_object_object_add(payload, "first_record", json_object_new_int64(first));
    json_object_object_add(payload, "csv", json_object_new_string_len(csv, (int)size));
    int status = size == 0 ? PGJOBQ_OK
                           : pgjobq_dispatch_json(import->q, "csv_chunk", payload,
                                                  PGJOBQ_JOB(.batch_id = import->batch_id), NULL);
    json_object_put(payload);
    free(csv);
    return status;
}

static int dispatch_file(struct import *import)
{
    int status =
        pgjobq_batch_open(import->q, import->table,
                          PGJOBQ_BATCH(.allow_failures = true, .on_progress = "csv_progress",
                                       .on_finish = "csv_report"),
                          &import->batch_id);
    copy_record(import->file, NULL); /* the header, with any byte-order mark */
    while (status == PGJOBQ_OK) {
        status = dispatch_chunk(import);
        if (status == PGJOBQ_OK && feof(import->file))
            return pgjobq_batch_seal(import->q, import->batch_id);
    }
    return status;
}

static bool execute(PGconn *conn, const char *sql)
{
    PGresult *result = PQexec(conn, sql);
    bool done = PQresultStatus(result) == PGRES_COMMAND_OK;
    PQclear(result);
    return done;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("Usage: import TABLE FILE\n", stderr);
        return 2;
    }
    struct import import = {.table = argv[1], .file = fopen(argv[2], "r")};
    if (!import.file) {
        perror(argv[2]);
        return 1;
    }

    /* In one transaction, so that the whole file is queued or none of it. */
    PGconn *conn = pgjobq_open(&import.q, NULL, NULL) < 0 ? NULL : pgjobq_conn(import.q);
    bool queued = conn && execute(conn, "begin") && dispatch_file(&import) == PGJOBQ_OK &&
                  execute(conn, "commit");
    if (queued)
        printf("%" PRId64 "\n", import.batch_id);
    else
        fprintf(stderr, "import: %s\n",
                *pgjobq_error(import.q) ? pgjobq_error(import.q) : PQerrorMessage(conn));
    pgjobq_close(import.q);
    fclose(import.file);
    return !queued;
}
