#include "database.h"

#include "common/report.h"
#include "files.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_POOL_SIZE = 8, WAIT_SECONDS = 5 };

struct pool {
    int size;
    int64_t timeout_ms;
    int lent, kept;
    pgjobq *idle[MAX_POOL_SIZE];
};

/* Apart, so that pages that wait for a lock keep out neither an action nor a health check. Actions
 * have the library's own timeouts, which leave room for retrying a million jobs. */
static struct pool readers = {.size = MAX_POOL_SIZE, .timeout_ms = 10000}, writers = {.size = 2},
                   probes = {.size = 1, .timeout_ms = 3000};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t given_back = PTHREAD_COND_INITIALIZER;
static const char *database;

struct failure {
    char sqlstate[6];
    char text[2048];
};

/* False if all are in use for too long. `*q` is NULL where there is room for a new one. */
static bool borrow(struct pool *pool, pgjobq **q)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += WAIT_SECONDS;
    pthread_mutex_lock(&lock);
    while (pool->lent == pool->size && pthread_cond_timedwait(&given_back, &lock, &deadline) == 0)
        continue;
    bool room = pool->lent < pool->size;
    pool->lent += room;
    *q = pool->kept > 0 ? pool->idle[--pool->kept] : NULL;
    pthread_mutex_unlock(&lock);
    return room;
}

static void give_back(struct pool *pool, pgjobq *q)
{
    pthread_mutex_lock(&lock);
    pool->lent--;
    if (q)
        pool->idle[pool->kept++] = q;
    pthread_cond_broadcast(&given_back);
    pthread_mutex_unlock(&lock);
}

static bool is_lost(int status)
{
    return status == PGJOBQ_UNREACHABLE || status == PGJOBQ_NO_ANSWER;
}

static int use(struct pool *pool, database_call *call, void *data, struct failure *failure)
{
    pgjobq *q;

    if (!borrow(pool, &q)) {
        *failure = (struct failure){.text = "every connection is waiting for the database"};
        return PGJOBQ_UNREACHABLE;
    }
    int status =
        q ? PGJOBQ_OK : pgjobq_open(&q, database, PGJOBQ_OPTIONS(.timeout_ms = pool->timeout_ms));
    bool opened = status == PGJOBQ_OK;
    if (opened)
        status = call(q, data);
    snprintf(failure->sqlstate, sizeof failure->sqlstate, "%s", pgjobq_sqlstate(q));
    snprintf(failure->text, sizeof failure->text, "%s", pgjobq_error(q));
    if (!opened || is_lost(status)) {
        pgjobq_close(q);
        q = NULL;
    }
    give_back(pool, q);
    return status;
}

static unsigned http_status_of(const char *sqlstate)
{
    static const struct {
        const char *prefix;
        unsigned status;
    } statuses[] = {{"22", MHD_HTTP_BAD_REQUEST},
                    {"42501", MHD_HTTP_FORBIDDEN},
                    {"P0002", MHD_HTTP_NOT_FOUND},
                    {"55000", MHD_HTTP_CONFLICT}};

    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        if (strncmp(sqlstate, statuses[i].prefix, strlen(statuses[i].prefix)) == 0)
            return statuses[i].status;
    /* Without an SQLSTATE, it was the library that refused the input. */
    return *sqlstate ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_BAD_REQUEST;
}

static bool use_for(struct request *request, struct pool *pool, database_call *call, void *data)
{
    struct failure failure;
    int status = use(pool, call, data, &failure);

    if (status < 0)
        answer_message(request,
                       is_lost(status) ? MHD_HTTP_SERVICE_UNAVAILABLE
                                       : http_status_of(failure.sqlstate),
                       "%s", failure.text);
    return status >= 0;
}

struct query {
    const char *sql;
    const char *const *params;
    size_t n;
    json_object *row;
};

static int keep_row(json_object *row, void *query)
{
    ((struct query *)query)->row = json_object_get(row);
    return 1;
}

/* Each time, because the handle may have connected anew. */
static int pin_plans(pgjobq *q)
{
    PGconn *conn = pgjobq_conn(q);
    char pid[16];

    if (!conn)
        return PGJOBQ_UNREACHABLE;
    snprintf(pid, sizeof pid, "%d", PQbackendPID(conn));
    return pgjobq_select(q, file_text("settings.sql"), (const char *[]){pid}, 1, NULL, NULL);
}

static int select_row(pgjobq *q, void *data)
{
    struct query *query = data;
    int status = pin_plans(q);

    return status < 0 ? status
                      : pgjobq_select(q, query->sql, query->params, query->n, keep_row, query);
}

bool database_read(struct request *request, const char *file, const char *const *params, size_t n,
                   json_object **row)
{
    struct query query = {.sql = file_text(file), .params = params, .n = n};
    bool done = use_for(request, &readers, select_row, &query);

    if (!done)
        json_object_put(query.row);
    *row = done ? query.row : NULL;
    return done;
}

bool database_write(struct request *request, database_call *call, void *data)
{
    return use_for(request, &writers, call, data);
}

static int check_schema(pgjobq *q, void *data)
{
    (void)data;
    return pgjobq_migrate_check(q);
}

bool database_is_healthy(void)
{
    struct failure failure;

    return use(&probes, check_schema, NULL, &failure) == PGJOBQ_OK;
}

/* Waiting would not help. Any text without these marks is just a database's name. */
static bool is_malformed(const char *conninfo)
{
    if (!conninfo || (!strchr(conninfo, '=') && !strstr(conninfo, "://")))
        return false;
    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    bool malformed = !options;
    PQconninfoFree(options);
    return malformed;
}

int database_open(const char *conninfo)
{
    struct failure failure;

    database = conninfo;
    int status = use(&readers, check_schema, NULL, &failure);
    if (is_lost(status) && !is_malformed(conninfo ? conninfo : getenv("PGJOBQ_DB")))
        return report(EXIT_OK, "serving without the database until it answers: %s", failure.text);
    return status < 0 ? report(EXIT_FAULT, "%s", failure.text) : EXIT_OK;
}

static void empty(struct pool *pool)
{
    while (pool->kept > 0)
        pgjobq_close(pool->idle[--pool->kept]);
}

void database_close(void)
{
    empty(&readers);
    empty(&writers);
    empty(&probes);
}
