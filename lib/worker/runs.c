#include "worker/runs.h"

#include "db/text.h"
#include "job/duration.h"
#include "worker/events.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define LASTING SECOND
#define RESTART_DELAY SECOND /* after a runner that could not start */

void pjq_runs_end(struct dispatcher *d, struct held *job, enum ending ending, const char *text)
{
    job->run.ending = ending;
    job->run.now_ms = d->now / MILLISECOND + d->search.clock_offset_ms;
    job->run.duration_ms = job->duration / MILLISECOND;
    /* The token is random, and the id spreads the jobs of one claim. */
    job->run.random =
        (unsigned)(((uint64_t)job->token * 31 + (uint64_t)job->id) * UINT64_C(0x9e3779b97f4a7c15) >>
                   40);
    job->verdict = pjq_policy_decide(&job->policy, &job->run);
    job->text = job->verdict.reason ? job->verdict.reason : text;
    pjq_ledger_move(&d->ledger, job, STAGE_ENDED);
    if (job->gone)
        pjq_tell_end(d, job, PGJOBQ_JOB_DROPPED);
}

static void note_start(struct dispatcher *d, struct held *job, struct slot_view view)
{
    job->runner = MIN(view.runner, d->settings->concurrency - 1);
    job->started = view.started > 0 && view.started < d->now ? view.started : d->now;
    pjq_ledger_move(&d->ledger, job, STAGE_RUNNING);
    pjq_tell_job(d, job, PGJOBQ_JOB_STARTED);
}

static void note_run(struct dispatcher *d, struct held *job, int64_t duration, bool succeeded)
{
    int *streak = &d->search.streaks[job->type - d->settings->registry->types];
    *streak = pjq_pace_streak(*streak, duration);
    /* A member's failure ends its round, so while members fail it is faster to reserve them. */
    if (job->batch_id && !succeeded)
        *streak = MIN(*streak, QUICK_STREAK - 1);
    job->duration = duration;
    d->search.usual_run = pjq_pace_usual(d->search.usual_run, duration);
    if (d->settings->rest)
        d->pool.members[job->runner].rests_until = d->now + d->settings->rest;
}

/* A wild handler may have written anything here, so none of it is taken on trust. */
static void note_finish(struct dispatcher *d, struct held *job)
{
    struct report report = *pjq_slots_report(d->slots, job->slot);
    char *text = report.has_text ? pjq_slots_text(d->slots, job->slot) : NULL;
    if (text) {
        size_t length = strnlen(text, JOB_TEXT_SIZE - 1);
        text[length] = '\0';
        pjq_utf8_mend(text, length);
        d->texts_used = true;
    }
    note_run(d, job, MAX(0, MIN(report.duration, d->now)), report.ending == ENDED_OK);
    job->run.delay_ms = MAX(0, MIN(report.delay_ms, LONGEST_MS));
    job->in_doubt |= report.ending == ENDED_LOST;
    job->gone &= !report.saved;
    pjq_runs_end(d, job, (unsigned)report.ending <= ENDED_LOST ? report.ending : ENDED_ERROR, text);
    if (report.saved) {
        pjq_tell_end(d, job, PGJOBQ_JOB_DONE);
        d->pace.poll_at = MIN(d->pace.poll_at, d->now);
    }
}

void pjq_runs_condemn(struct dispatcher *d, struct held *job, enum ending why)
{
    if (job->stage == STAGE_RUNNING && pjq_slots_condemn(d->slots, job->slot)) {
        job->condemned_for = why;
        pjq_pool_kill(&d->pool, job->runner);
    }
}

static void watch_clock(struct dispatcher *d, struct held *job)
{
    if (!job->lasting && is_due(d, job->started + LASTING)) {
        job->lasting = true;
        job->duration = d->now - job->started;
        pjq_tell_job(d, job, PGJOBQ_JOB_LASTING);
    }
    int64_t timeout_ms = job->policy.timeout_ms;
    if (timeout_ms > 0 && is_due(d, job->started + timeout_ms * MILLISECOND))
        pjq_runs_condemn(d, job, ENDED_TIMEOUT);
}

static void collect(struct dispatcher *d, struct held *job)
{
    struct slot_view view = pjq_slots_view(d->slots, job->slot);
    if (view.state == SLOT_OFFERED) {
        /* A runner that wakes up does not ring, so look again to start the job's clock. */
        is_due(d, d->now + ROUND_TIME);
        return;
    }
    if (job->stage == STAGE_OFFERED)
        note_start(d, job, view);
    if (view.state == SLOT_DONE)
        note_finish(d, job);
    else if (view.state == SLOT_RUNNING)
        watch_clock(d, job);
}

/* Jobs must not wait here, for a long run or an absent runner, while other workers idle. */
static void give_back_surplus(struct dispatcher *d)
{
    FOR_EACH_HELD (job, &d->ledger)
        if (job->stage == STAGE_OFFERED && job->grip == GRIP_RESERVED &&
            is_due(d, job->reserved_at + AHEAD_TIME) && pjq_runs_take_back(d, job))
            d->search.usual_run = 0;
}

void pjq_runs_collect(struct dispatcher *d)
{
    if (pjq_ledger_unfinished(&d->ledger) == 0)
        return;
    FOR_EACH_HELD (job, &d->ledger)
        if (job->stage == STAGE_OFFERED || job->stage == STAGE_RUNNING)
            collect(d, job);
    if (pjq_runs_idle(d) < 0)
        give_back_surplus(d);
}

bool pjq_runs_take_back(struct dispatcher *d, struct held *job)
{
    if (job->stage == STAGE_OFFERED && !pjq_slots_take_back(d->slots, job->slot))
        collect(d, job);
    if (job->stage != STAGE_OFFERED && job->stage != STAGE_FETCHING)
        return false;

    d->search.jobs_left++;
    if (job->grip == GRIP_LOCKED)
        pjq_ledger_release(&d->ledger, job);
    else
        pjq_runs_end(d, job, ENDED_UNSTARTED, NULL);
    return true;
}

static void end_cut_off(struct dispatcher *d, struct held *job, const char *how)
{
    char *text = pjq_slots_text(d->slots, job->slot);
    enum ending ending = job->condemned_for != ENDED_OK ? job->condemned_for : ENDED_CRASH;
    if (ending == ENDED_TIMEOUT)
        snprintf(text, MAX_ERROR, "timed out after %lld ms", (long long)job->policy.timeout_ms);
    else
        snprintf(text, MAX_ERROR, "the handler %s", how);
    note_run(d, job, d->now - job->started, false);
    pjq_runs_end(d, job, ending, ending == ENDED_INTERRUPTED ? NULL : text);
}

static void note_failed_start(struct dispatcher *d, int runner, const struct error *error)
{
    d->pool.members[runner].start_at = d->now + RESTART_DELAY;
    if (d->settings->stop_when_empty)
        pjq_give_up(d, PGJOBQ_ABORTED, error->text);
    else
        pjq_warn(d, error->text, NULL);
}

void pjq_runs_reap(struct dispatcher *d, int runner)
{
    pjq_runs_read_notes(d);
    struct member *member = &d->pool.members[runner];
    bool died_starting = member->state == MEMBER_STARTING && member->start_at <= d->now;
    char how[128];
    pjq_pool_reap(&d->pool, runner, how, sizeof how);
    if (died_starting && !d->retiring) {
        struct error error;
        pjq_fail(&error, 0, "a runner %s while starting", how);
        note_failed_start(d, runner, &error);
    }

    pjq_runs_collect(d);
    FOR_EACH_HELD (job, &d->ledger)
        if (job->stage == STAGE_RUNNING && job->runner == runner)
            end_cut_off(d, job, how);
    pjq_slots_wake(d->slots, 1); /* it may have died with a wake-up that was meant for an offer */
}

void pjq_runs_start_runners(struct dispatcher *d)
{
    for (int i = 0; i < d->settings->concurrency; i++) {
        if (d->pool.members[i].state != MEMBER_ABSENT || !is_due(d, d->pool.members[i].start_at))
            continue;
        int sockets[] = {PQsocket(d->line.link.conn), PQsocket(d->lease.line.link.conn)};
        struct error error;
        if (pjq_pool_start(&d->pool, i, sockets, &error) < 0)
            note_failed_start(d, i, &error);
    }
}

static void note_progress(struct dispatcher *d, const struct note *note)
{
    if (note->slot < 0 || note->slot >= d->ledger.never_used)
        return;
    struct held *job = &d->ledger.entries[note->slot];
    if (job->stage == STAGE_FREE || job->id != note->id)
        return;
    if (!job->progress)
        job->progress = malloc(sizeof *job->progress);
    if (job->progress) {
        job->progress->percent = note->percent;
        snprintf(job->progress->note, sizeof job->progress->note, "%s", note->text);
    }
}

void pjq_runs_read_notes(struct dispatcher *d)
{
    /* No more than a pipe holds, so that a chatty handler cannot keep the dispatcher here. */
    struct note note;
    for (int i = 0; i < 256 && read(d->pool.notes[0], &note, sizeof note) == sizeof note; i++) {
        note.text[sizeof note.text - 1] = '\0';
        if (note.runner < 0 || note.runner >= d->settings->concurrency)
            continue;
        struct error error;
        if (note.kind == NOTE_PROGRESS) {
            note_progress(d, &note);
        } else if (note.kind == NOTE_START_FAILED) {
            pjq_fail(&error, 0, "a runner could not start: %s", note.text);
            note_failed_start(d, note.runner, &error);
        } else if (d->pool.members[note.runner].state == MEMBER_STARTING) {
            d->pool.members[note.runner].state = MEMBER_READY;
        }
    }
}

int pjq_runs_idle(struct dispatcher *d)
{
    int able = 0;
    for (int i = 0; i < d->settings->concurrency; i++)
        able +=
            d->pool.members[i].state == MEMBER_READY && is_due(d, d->pool.members[i].rests_until);
    return able - pjq_ledger_unfinished(&d->ledger);
}
