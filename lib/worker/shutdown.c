#include "worker/shutdown.h"

#include "worker/events.h"
#include "worker/runs.h"

/* For a database that does not answer once jobs were cut short, or for the last calls. */
#define LAST_WAIT (2 * SECOND)
#define STOP_HOOK_WAIT (5 * SECOND)

static int64_t after(int64_t time, int64_t duration)
{
    return duration == NEVER ? NEVER : time + duration;
}

static const char *reason_to_stop(struct dispatcher *d)
{
    const struct settings *settings = d->settings;
    if (d->status != PGJOBQ_OK)
        return d->fault.text;
    if (d->shutdown.requests > 0)
        return "asked to stop";
    if (d->lease.restart_asked)
        return "asked to restart";
    if (is_due(d, after(d->began, settings->max_time)))
        return "its time is up";
    if (d->search.found_empty)
        return "no job is ready";
    if (d->search.jobs_left == 0 && pjq_ledger_count(&d->ledger) == 0)
        return "it has run its jobs";
    /* One that runs only for a while does not wait for ever to save its outcomes. */
    if (settings->stop_when_empty && d->out_of_touch_since &&
        pjq_ledger_unfinished(&d->ledger) == 0 &&
        is_due(d, d->out_of_touch_since + settings->lease)) {
        d->shutdown.requests = 2;
        pjq_give_up(d, PGJOBQ_UNREACHABLE, d->warning.text);
        return d->fault.text;
    }
    return NULL;
}

static void wind_down_jobs(struct dispatcher *d)
{
    struct shutdown *shutdown = &d->shutdown;
    bool cut = shutdown->requests >= 2 || is_due(d, shutdown->cut_at);
    FOR_EACH_HELD (job, &d->ledger)
        if ((job->grip == GRIP_LOCKED || !pjq_runs_take_back(d, job)) && cut)
            pjq_runs_condemn(d, job, ENDED_INTERRUPTED);

    if (pjq_ledger_unfinished(&d->ledger) > 0)
        return;
    bool all_saved = pjq_ledger_count(&d->ledger) == 0;
    if (!shutdown->give_up_at && (cut || all_saved || d->status != PGJOBQ_OK))
        shutdown->give_up_at = d->now + LAST_WAIT;
    bool quiet = all_saved && !d->round.open && d->line.state != LINE_BUSY;
    if (!quiet && !(shutdown->give_up_at && is_due(d, shutdown->give_up_at)))
        return;

    if (!all_saved)
        pjq_give_up(d, PGJOBQ_NO_ANSWER,
                    "stopped with outcomes that the database has not saved; those jobs run again");
    d->retiring = true;
    /* Retiring frees jobs as if they had never started. Otherwise the lease sees to them. */
    d->retired = !all_saved || !d->lease.worker_id;
    shutdown->cut_at = d->now + STOP_HOOK_WAIT;
    shutdown->give_up_at = d->now + LAST_WAIT;
    pjq_slots_set(d->slots, FLAG_QUIT, true);
    pjq_slots_wake(d->slots, d->settings->concurrency);
}

static bool has_left(struct dispatcher *d)
{
    bool runners_left = false;
    for (int i = 0; i < d->settings->concurrency; i++) {
        runners_left |= d->pool.members[i].state != MEMBER_ABSENT;
        if (is_due(d, d->shutdown.cut_at))
            pjq_pool_kill(&d->pool, i);
    }
    bool said_goodbye = d->retired && d->line.state != LINE_BUSY;
    return !runners_left &&
           (said_goodbye || d->line.state == LINE_DOWN || is_due(d, d->shutdown.give_up_at));
}

bool pjq_shutdown_advance(struct dispatcher *d)
{
    const char *reason = d->stopping ? NULL : reason_to_stop(d);
    if (reason) {
        d->stopping = true;
        d->shutdown.cut_at = after(d->now, d->settings->grace);
        pjq_slots_set(d->slots, FLAG_STOPPING, true);
        pjq_tell(d, PGJOBQ_WORKER_STOPPING, reason);
    }
    if (d->stopping && !d->retiring)
        wind_down_jobs(d);
    return d->retiring && has_left(d);
}
