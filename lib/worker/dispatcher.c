#include "worker/dispatcher.h"

#include "worker/events.h"
#include "worker/exchange.h"
#include "worker/lease.h"
#include "worker/runs.h"
#include "worker/shutdown.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/random.h>

#define HELD_BACK_TICK (10 * MILLISECOND)
/* Shelves keep this much memory warm while there is work. */
#define WARM_BYTES ((size_t)8 * 1024 * 1024)

enum { FD_STOP, FD_BELL, FD_NOTES, FD_MAIN, FD_LEASE, FD_RUNNERS };

static bool allocate(struct dispatcher *d)
{
    const struct settings *settings = d->settings;
    /* Room for a round, and for the unsaved outcomes of the one before. Then claiming stops. */
    int capacity = 2 * MAX_ROUND + settings->concurrency, shelves = 4 * settings->concurrency;
    pjq_settings_list(settings, &d->queues, &d->types, &d->at_most_once_types);
    d->search.streaks = calloc(settings->registry->type_count, sizeof(int));
    d->fds = calloc(FD_RUNNERS + (size_t)settings->concurrency, sizeof *d->fds);
    d->slots = pjq_slots_new(capacity, shelves);
    return d->slots && d->fds && d->search.streaks && !d->queues.failed && !d->types.failed &&
           !d->at_most_once_types.failed && pjq_ledger_open(&d->ledger, capacity, shelves) &&
           pjq_exchange_open(&d->exchange, capacity) && pjq_history_open(&d->history, settings);
}

struct dispatcher *pjq_dispatcher_new(const struct settings *settings, struct error *error)
{
    struct dispatcher *d = calloc(1, sizeof *d);
    if (!d) {
        pjq_fail(error, 0, "out of memory");
        return NULL;
    }
    d->settings = settings;
    d->began = d->now = pjq_now();
    d->history_at = d->now + SECOND;
    d->pace.sleep = settings->sleep;
    d->line = (struct line){.conninfo = settings->conninfo, .lease = settings->lease};
    d->lease.line = d->line;
    if (settings->listen_db)
        d->lease.line.conninfo = settings->listen_db;
    d->search.round_size = MIN_ROUND;
    d->search.jobs_left = settings->max_jobs;

    uint64_t seed = 0;
    if (getrandom(&seed, sizeof seed, 0) != sizeof seed || !allocate(d)) {
        pjq_fail(error, 0, "cannot set up the worker: %m");
    } else if (pjq_pool_open(&d->pool, settings, d->slots, error) == PGJOBQ_OK) {
        d->search.last_token = (int64_t)(seed >> 2);
        return d;
    }
    pjq_dispatcher_free(d);
    return NULL;
}

void pjq_dispatcher_free(struct dispatcher *d)
{
    if (!d)
        return;
    pjq_pool_close(&d->pool);
    pjq_history_close(&d->history);
    pjq_exchange_close(&d->exchange);
    pjq_ledger_close(&d->ledger);
    pjq_slots_free(d->slots);
    pjq_array_free(&d->queues);
    pjq_array_free(&d->types);
    pjq_array_free(&d->at_most_once_types);
    free(d->search.streaks);
    free(d->search.bookmarks);
    free(d->fds);
    free(d);
}

/* Gives back what large payloads took as soon as they are done with, and the rest when idle. */
static void give_back_memory(struct dispatcher *d)
{
    bool idle =
        pjq_ledger_count(&d->ledger) == 0 && d->pace.gap >= MIN(10 * ROUND_TIME, d->pace.sleep);
    if (d->search.shelved_bytes > (idle ? 0 : WARM_BYTES)) {
        bool any_in_use = false;
        for (int shelf = 0; shelf < d->ledger.shelf_count; shelf++) {
            any_in_use |= d->ledger.shelf_users[shelf] > 0;
            if (d->ledger.shelf_users[shelf] == 0)
                pjq_slots_empty_shelf(d->slots, shelf);
        }
        d->search.shelved_bytes = any_in_use ? 1 : 0;
    }
    if (idle && d->texts_used) {
        pjq_slots_empty_texts(d->slots);
        d->texts_used = false;
    }
}

static struct pollfd input(int fd)
{
    return (struct pollfd){.fd = fd, .events = POLLIN};
}

static struct pollfd socket_of(const struct line *line)
{
    return line->state == LINE_DOWN ? input(-1) : pjq_link_pollfd(&line->link);
}

static void wait_for_news(struct dispatcher *d, int stop)
{
    bool was_held_back = d->held_back;
    d->held_back = pjq_tell(d, PGJOBQ_WORKER_TICK, "") != 0;
    int64_t wake_at = was_held_back && !d->held_back ? d->now : d->wake_at;
    if (d->held_back)
        wake_at = MIN(wake_at, d->now + HELD_BACK_TICK);
    wake_at = MIN(wake_at, pjq_line_due(&d->line, d->now));
    wake_at = MIN(wake_at, pjq_line_due(&d->lease.line, d->now));

    struct pollfd *fds = d->fds;
    fds[FD_STOP] = input(stop);
    fds[FD_BELL] = input(d->pool.bell);
    fds[FD_NOTES] = input(d->pool.notes[0]);
    fds[FD_MAIN] = socket_of(&d->line);
    fds[FD_LEASE] = socket_of(&d->lease.line);
    for (int i = 0; i < d->settings->concurrency; i++)
        fds[FD_RUNNERS + i] = input(d->pool.members[i].ended);
    pjq_poll_until(fds, FD_RUNNERS + (nfds_t)d->settings->concurrency, wake_at);
}

static void take_news(struct dispatcher *d, int stop)
{
    const struct pollfd *fds = d->fds;
    eventfd_t count = 0;
    if (fds[FD_STOP].revents && eventfd_read(stop, &count) == 0)
        d->shutdown.requests = MAX(d->shutdown.requests + (int)MIN(count % STOP_GENTLY, 2), 1);
    if (fds[FD_BELL].revents)
        d->bell_rang |= eventfd_read(d->pool.bell, &count) == 0;
    if (fds[FD_NOTES].revents)
        pjq_runs_read_notes(d);
    for (int i = 0; i < d->settings->concurrency; i++)
        if (fds[FD_RUNNERS + i].revents)
            pjq_runs_reap(d, i);

    pjq_exchange_receive(d, fds[FD_MAIN].revents != 0);
    pjq_lease_receive(d, fds[FD_LEASE].revents != 0);
    pjq_runs_collect(d);
}

int pjq_dispatcher_run(struct dispatcher *d, int stop, struct error *error)
{
    for (;;) {
        d->now = pjq_now();
        d->wake_at = d->now + SECOND;
        take_news(d, stop);
        if (pjq_shutdown_advance(d))
            break;
        if (!d->stopping)
            pjq_runs_start_runners(d);
        pjq_exchange_send(d);
        pjq_lease_send(d);
        give_back_memory(d);
        wait_for_news(d, stop);
    }
    pjq_link_close(&d->line.link);
    pjq_link_close(&d->lease.line.link);
    pjq_tell(d, PGJOBQ_WORKER_STOPPED, d->fault.text);
    *error = d->fault;
    return d->status;
}
