/* A threaded service that works on its own jobs. Each thread takes orders on its own connection,
 * and dispatches the invoice in the same transaction, so that neither exists without the other.
 *
 *     cc service.c -pthread $(pkg-config --cflags --libs pgjobq) -o service
 *     psql -c 'create table orders (id serial primary key, invoices int not null default 0)'
 *     ./service            # until Ctrl-C
 */
#include <pgjobq.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, ORDERS_PER_THREAD = 5 };

static pgjobq_worker *worker;
static const char *conninfo;

static bool execute(PGconn *conn, const char *sql, const char *param)
{
    PGresult *result = PQexecParams(conn, sql, param ? 1 : 0, NULL, &param, NULL, NULL, 0);
    bool done = PQresultStatus(result) == PGRES_COMMAND_OK;
    PQclear(result);
    return done;
}

/* Its type is transactional, so this update commits together with the job's end, exactly once. */
static int invoice(pgjobq_job *job, void *data)
{
    (void)data;
    PGconn *conn = pgjobq_job_conn(job);
    const char *order = pgjobq_job_payload_text(job);
    if (!execute(conn, "update orders set invoices = invoices + 1 where id = $1", order))
        return pgjobq_job_error(job, "%s", PQerrorMessage(conn));
    return PGJOBQ_OK;
}

static void take_order(PGconn *conn)
{
    pgjobq *q;
    pgjobq_attach(&q, conn, NULL); /* no I/O, so do it whenever a pool lends you a connection */

    PGresult *order = PQexec(conn, "begin; insert into orders default values returning id");
    bool taken = PQntuples(order) == 1 &&
                 pgjobq_dispatch(q, "invoice", PQgetvalue(order, 0, 0), NULL, NULL) == PGJOBQ_OK &&
                 execute(conn, "commit", NULL);
    if (!taken) {
        fprintf(stderr, "service: %s\n", *pgjobq_error(q) ? pgjobq_error(q) : PQerrorMessage(conn));
        execute(conn, "rollback", NULL);
    }
    PQclear(order);
    pgjobq_close(q);
}

static void *serve(void *unused)
{
    PGconn *conn = PQconnectdb(conninfo);
    for (int i = 0; i < ORDERS_PER_THREAD; i++)
        take_order(conn);
    PQfinish(conn);
    return unused;
}

static int log_event(const pgjobq_event *event, void *data)
{
    (void)data;
    if (event->kind == PGJOBQ_JOB_DONE)
        printf("%s %lld is done\n", event->type, (long long)event->id);
    else if (*event->message)
        fprintf(stderr, "service: %s\n", event->message);
    return 0;
}

static void stop(int signal_number)
{
    (void)signal_number;
    pgjobq_worker_stop(worker);
}

static void on_signals(void (*handler)(int))
{
    signal(SIGINT, handler);
    signal(SIGTERM, handler);
}

static int serve_until_stopped(void)
{
    on_signals(stop);

    pthread_t threads[THREADS];
    int started = 0;
    while (started < THREADS && pthread_create(&threads[started], NULL, serve, NULL) == 0)
        started++;
    while (started > 0)
        pthread_join(threads[--started], NULL);

    int status = pgjobq_worker_wait(worker);
    on_signals(SIG_DFL);
    return status;
}

int main(void)
{
    conninfo = getenv("PGJOBQ_DB");
    if (!conninfo)
        conninfo = "";

    pgjobq_registry *registry = pgjobq_registry_new();
    if (pgjobq_register(registry, "invoice", invoice,
                        PGJOBQ_TYPE(.tries = 3, .transactional = true)) < 0) {
        fprintf(stderr, "service: %s\n", pgjobq_registry_error(registry));
        return EXIT_FAILURE;
    }

    int status = pgjobq_worker_start(&worker, conninfo, registry,
                                     PGJOBQ_WORKER(.concurrency = 2, .on_event = log_event));
    if (status == PGJOBQ_OK)
        status = serve_until_stopped();
    if (status < 0)
        fprintf(stderr, "service: %s\n", pgjobq_worker_error(worker));
    pgjobq_worker_free(worker);
    pgjobq_registry_free(registry);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
