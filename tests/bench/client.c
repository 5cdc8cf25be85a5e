/* The benchmark's workloads for the C API.
 *
 * Usage: bench-client bulk|unique|single|paced COUNT    dispatches, and prints its rate
 *        bench-client work THREADS                      drains the queue with an embedded worker */
#include "bench/clock.h"

#include <err.h>
#include <pgjobq.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK = 10000 };

static void check(pgjobq *q, int status)
{
    if (status != PGJOBQ_OK)
        errx(1, "%s", pgjobq_error(q));
}

/* Making the payloads is part of the time, as it is for the peers. */
static const char *payload_for(long id)
{
    static char texts[CHUNK][32];
    snprintf(texts[id % CHUNK], sizeof *texts, "{\"id\":%ld}", id);
    return texts[id % CHUNK];
}

static void dispatch_in_bulk(pgjobq *q, long count, bool unique)
{
    static const char *payloads[CHUNK];
    for (long id = 0; id < count;) {
        size_t n = 0;
        while (n < CHUNK && id < count)
            payloads[n++] = payload_for(id++);
        check(q, unique ? pgjobq_dispatch_unique(q, "noop", payloads, payloads, n, NULL, NULL)
                        : pgjobq_dispatch_many(q, "noop", payloads, n, NULL, NULL));
    }
}

static void dispatch_singly(pgjobq *q, long count)
{
    for (long id = 0; id < count; id++)
        check(q, pgjobq_dispatch(q, "noop", payload_for(id), NULL, NULL));
}

/* 10 ms apart, so that each finds the worker idle. */
static void dispatch_paced(pgjobq *q, long count)
{
    for (long id = 0; id < count; id++) {
        sleep_until(now() + 0.010);
        char payload[64];
        snprintf(payload, sizeof payload, "{\"sent\":%.6f}", now());
        check(q, pgjobq_dispatch(q, "timed", payload, NULL, NULL));
    }
}

static void dispatch(const char *how, long count)
{
    pgjobq *q;
    int status = pgjobq_open(&q, NULL, NULL);
    check(q, status);
    double start = now();
    if (strcmp(how, "single") == 0)
        dispatch_singly(q, count);
    else if (strcmp(how, "paced") == 0)
        dispatch_paced(q, count);
    else
        dispatch_in_bulk(q, count, strcmp(how, "unique") == 0);
    printf("rate %.0f\n", (double)count / (now() - start));
    pgjobq_close(q);
}

static void work(int threads)
{
    pgjobq_registry *registry = pgjobq_registry_new();
    if (pgjobq_module_init(registry) < 0)
        errx(1, "%s", pgjobq_registry_error(registry));
    pgjobq_worker *worker;
    if (pgjobq_worker_start(&worker, NULL, registry,
                            PGJOBQ_WORKER(.concurrency = threads, .stop_when_empty = true)) < 0 ||
        pgjobq_worker_wait(worker) < 0)
        errx(1, "%s", pgjobq_worker_error(worker));
    pgjobq_worker_free(worker);
    pgjobq_registry_free(registry);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: bench-client bulk|unique|single|paced|work COUNT");
    long count = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "work") == 0)
        work((int)count);
    else
        dispatch(argv[1], count);
    return 0;
}
