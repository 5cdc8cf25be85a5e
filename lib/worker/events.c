#include "worker/events.h"

#include "db/explain.h"

#include <string.h>

#define REPEAT_WARNING (60 * SECOND)

static int tell(struct dispatcher *d, const pgjobq_event *event)
{
    return d->settings->on_event ? d->settings->on_event(event, d->settings->data) : 0;
}

int pjq_tell(struct dispatcher *d, pgjobq_event_kind kind, const char *message)
{
    return tell(d, &(pgjobq_event){.kind = kind, .message = message, .queue = "", .type = ""});
}

void pjq_tell_job(struct dispatcher *d, const struct held *job, pgjobq_event_kind kind)
{
    bool ended = job->stage == STAGE_ENDED;
    bool is_error = ended && job->text && job->run.ending != ENDED_OK && kind != PGJOBQ_JOB_DONE;
    bool runs_again = ended && job->verdict.action == VERDICT_AGAIN;
    tell(d, &(pgjobq_event){.kind = kind,
                            .message = is_error ? job->text : "",
                            .id = job->id,
                            .queue = d->settings->queues[job->queue],
                            .type = job->type->name,
                            .attempt = job->run.attempts,
                            .duration_us = job->duration,
                            .delay_ms = runs_again ? job->verdict.delay_ms : 0});
}

void pjq_tell_end(struct dispatcher *d, struct held *job, pgjobq_event_kind kind)
{
    if (job->started || kind == PGJOBQ_JOB_FAILED) {
        pjq_tell_job(d, job, kind);
        pjq_history_count(&d->history, job, kind);
    }
    if (job->batch_id)
        d->search.member_ended_at = d->now;
    pjq_ledger_release(&d->ledger, job);
}

pgjobq_event_kind pjq_event_of(const struct held *job)
{
    if (job->verdict.action != VERDICT_AGAIN)
        return job->verdict.action == VERDICT_DONE ? PGJOBQ_JOB_DONE : PGJOBQ_JOB_FAILED;
    return job->verdict.is_error              ? PGJOBQ_JOB_RETRIED
           : job->run.ending == ENDED_RELEASE ? PGJOBQ_JOB_RELEASED
           : job->run.ending == ENDED_SNOOZE  ? PGJOBQ_JOB_SNOOZED
                                              : PGJOBQ_JOB_INTERRUPTED;
}

void pjq_warn(struct dispatcher *d, const char *what, const struct error *cause)
{
    struct error warning;
    pjq_fail(&warning, 0, "%s%s%s", what, cause ? ": " : "", cause ? cause->text : "");
    if (d->status != PGJOBQ_OK ||
        (strcmp(warning.text, d->warning.text) == 0 && d->now < d->warned_at + REPEAT_WARNING))
        return;
    d->warning = warning;
    d->warned_at = d->now;
    pjq_tell(d, PGJOBQ_WORKER_WARNING, warning.text);
}

void pjq_give_up(struct dispatcher *d, int status, const char *why)
{
    if (d->status == PGJOBQ_OK)
        d->status = pjq_fail(&d->fault, status, "%s", why);
}

static void tell_absence(struct dispatcher *d, const struct error *error, enum line_news news)
{
    /* A worker that runs only for a while does not wait, unless it has outcomes to save. */
    if (d->settings->stop_when_empty && news == LINE_UNREACHABLE &&
        pjq_ledger_count(&d->ledger) == 0 && !d->retiring) {
        pjq_give_up(d, PGJOBQ_UNREACHABLE, error->text);
        return;
    }
    if (!d->out_of_touch_since)
        d->out_of_touch_since = d->now;
    else if (d->now < d->warned_at + REPEAT_WARNING)
        return;
    d->in_touch = false;
    pjq_warn(d, "waiting for the database", error);
}

void pjq_tell_fault(struct dispatcher *d, const struct line *line, enum line_news news)
{
    struct error error = line->link.error;
    pjq_explain(&error, line->link.conn);
    bool lock_was_busy = pjq_error_is(&error, "55P03") || pjq_error_is(&error, "40P01");
    /* A missing schema or privilege will not mend itself, unless it was there before. */
    bool set_up_wrong = pjq_error_is(&error, "42") || pjq_error_is(&error, "3F");

    if (line->link.status != PGJOBQ_ABORTED)
        tell_absence(d, &error, news);
    else if (set_up_wrong && (!d->lease.worker_id || d->settings->stop_when_empty))
        pjq_give_up(d, PGJOBQ_ABORTED, error.text);
    else if (!lock_was_busy)
        pjq_warn(d, "the database refused a statement", &error);
}
