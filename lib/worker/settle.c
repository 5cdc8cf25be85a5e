#include "worker/settle.h"

#include "worker/events.h"
#include "worker/runs.h"

#include <stdlib.h>
#include <sys/param.h>

#define RESEND_DELAY (50 * MILLISECOND)
#define REFUSED_GAP (250 * MILLISECOND)
#define PROGRESS_GAP (250 * MILLISECOND)

enum answer pjq_answer_for(struct answers *answers, int index)
{
    if (answers->next >= PQntuples(answers->rows) ||
        pjq_result_int(answers->rows, answers->next, 0) != index + 1)
        return ANSWER_APPLIED;
    char initial = *PQgetvalue(answers->rows, answers->next++, 1);
    return initial == 'h' ? ANSWER_HELD : initial == 'g' ? ANSWER_GONE : ANSWER_CANCELLED;
}

void pjq_settle_unapplied(struct dispatcher *d, struct held *job, enum answer answer)
{
    if (answer == ANSWER_HELD) {
        job->resend_at = d->now + RESEND_DELAY;
    } else if (job->stage != STAGE_ENDED) {
        job->gone = true;
        if (!pjq_runs_take_back(d, job))
            pjq_runs_condemn(d, job, ENDED_INTERRUPTED);
    } else if (job->in_doubt) {
        /* Most likely it is gone because the write that got no answer went through. */
        pjq_tell_end(d, job, job->run.ending == ENDED_LOST ? PGJOBQ_JOB_DONE : pjq_event_of(job));
    } else {
        pjq_tell_end(d, job, PGJOBQ_JOB_DROPPED);
    }
}

bool pjq_settle_plan(struct dispatcher *d)
{
    struct part *part = &d->exchange.settle;
    if (d->ledger.in_stage[STAGE_ENDED] == d->exchange.finish.count)
        return false;
    struct held *refused = NULL;
    FOR_EACH_HELD (job, &d->ledger) {
        /* A locked job's round ends earlier in the same exchange, and is sure to reserve it. */
        if (job->stage != STAGE_ENDED || job->grip == GRIP_LOOSE || pjq_is_plain_success(job) ||
            !is_due(d, job->resend_at))
            continue;
        if (job->refused)
            refused = refused && refused->resend_at <= job->resend_at ? refused : job;
        else if (part->count < d->exchange.settle_limit)
            part->jobs[part->count++] = job;
    }
    /* Refused outcomes take turns, alone, and leave most of the time to the rest. */
    if (refused && is_due(d, d->exchange.retry_refused_at)) {
        part->jobs[0] = refused;
        part->count = 1;
    }
    return part->count > 0;
}

enum { IDS, TOKENS, ACTIONS, SPENT, ERRED, DELAYS, TEXTS, ON_FAILED, OUTCOME_ARRAYS };

static void add_outcome(struct array *arrays, const struct held *job)
{
    static const char *const actions[] = {
        [VERDICT_DONE] = "done", [VERDICT_AGAIN] = "again", [VERDICT_FAILED] = "failed"};
    const struct verdict *verdict = &job->verdict;
    enum ending ending = job->run.ending;

    pjq_array_add_int(&arrays[IDS], job->id);
    pjq_array_add_int(&arrays[TOKENS], job->token);
    pjq_array_add_text(&arrays[ACTIONS], ending == ENDED_LOST ? "lost" : actions[verdict->action]);
    pjq_array_add_int(&arrays[SPENT], verdict->spends_try);
    pjq_array_add_int(&arrays[ERRED], verdict->is_error);
    if (ending == ENDED_UNSTARTED || ending == ENDED_INTERRUPTED)
        pjq_array_add(&arrays[DELAYS], NULL, 0);
    else
        pjq_array_add_int(&arrays[DELAYS], verdict->delay_ms);
    pjq_array_add_text(&arrays[TEXTS], job->text);
    pjq_array_add_text(&arrays[ON_FAILED],
                       verdict->action == VERDICT_FAILED ? job->type->on_failed : NULL);
}

static int send_arrays(struct dispatcher *d, const char *sql, struct array *arrays, int count)
{
    struct params params = {.binary_result = true};
    for (int i = 0; i < count; i++)
        pjq_param_array(&params, &arrays[i]);
    int statement = pjq_link_send_prepared(&d->line.link, sql, &params);
    for (int i = 0; i < count; i++)
        pjq_array_free(&arrays[i]);
    return statement;
}

void pjq_settle_send(struct dispatcher *d)
{
    struct part *part = &d->exchange.settle;
    struct array arrays[OUTCOME_ARRAYS] = {
        [IDS] = {.element = OF_BIGINT},   [TOKENS] = {.element = OF_BIGINT},
        [ACTIONS] = {.element = OF_TEXT}, [SPENT] = {.element = OF_BOOL},
        [ERRED] = {.element = OF_BOOL},   [DELAYS] = {.element = OF_BIGINT},
        [TEXTS] = {.element = OF_TEXT},   [ON_FAILED] = {.element = OF_TEXT}};
    for (int i = 0; i < part->count; i++)
        add_outcome(arrays, part->jobs[i]);
    part->statement =
        send_arrays(d, "select * from pgjobq.settle($1, $2, $3, $4, $5, $6, $7, $8) order by 1",
                    arrays, OUTCOME_ARRAYS);
}

void pjq_settle_receive(struct dispatcher *d)
{
    const struct part *part = &d->exchange.settle;
    struct answers answers = {.rows = pjq_link_result(&d->line.link, part->statement)};
    for (int i = 0; i < part->count; i++) {
        struct held *job = part->jobs[i];
        enum answer answer = pjq_answer_for(&answers, i);
        if (job->stage == STAGE_FREE)
            continue;
        if (answer == ANSWER_APPLIED || answer == ANSWER_CANCELLED)
            pjq_tell_end(d, job, answer ? PGJOBQ_JOB_CANCELLED : pjq_event_of(job));
        else
            pjq_settle_unapplied(d, job, answer);
    }
    d->exchange.settle_limit = MIN(2 * d->exchange.settle_limit, d->ledger.capacity);
}

/* One outcome must not hold up its neighbours, so a refused set is halved until it is found. */
void pjq_settle_failed(struct dispatcher *d)
{
    const struct part *part = &d->exchange.settle;
    const struct link *link = &d->line.link;
    if (link->status != PGJOBQ_ABORTED) {
        for (int i = 0; i < part->count; i++)
            part->jobs[i]->in_doubt = true;
        return;
    }
    if (!part->jobs[0]->refused)
        d->exchange.settle_limit = MAX(part->count / 2, 1);
    if (part->count > 1)
        return;

    struct held *job = part->jobs[0];
    job->refused = true;
    job->resend_at = d->now;
    d->exchange.retry_refused_at = d->line.retry_at + REFUSED_GAP;
    if (job->text && (pjq_error_is(&link->error, "22") || pjq_error_is(&link->error, "54")))
        job->text = job->verdict.action == VERDICT_DONE ? NULL : "its error could not be saved";
}

static bool has_progress(const struct held *job)
{
    return job->progress && job->grip == GRIP_RESERVED;
}

bool pjq_progress_is_due(struct dispatcher *d)
{
    if (d->ledger.in_stage[STAGE_RUNNING] > 0)
        FOR_EACH_HELD (job, &d->ledger)
            if (has_progress(job))
                return is_due(d, d->progress_at);
    return false;
}

void pjq_progress_send(struct dispatcher *d)
{
    struct array ids = {.element = OF_BIGINT}, tokens = ids, percents = ids;
    struct array notes = {.element = OF_TEXT};
    FOR_EACH_HELD (job, &d->ledger) {
        if (!has_progress(job))
            continue;
        pjq_array_add_int(&ids, job->id);
        pjq_array_add_int(&tokens, job->token);
        pjq_array_add_int(&percents, job->progress->percent);
        pjq_array_add_text(&notes, job->progress->note);
        free(job->progress);
        job->progress = NULL;
    }
    send_arrays(d, "select pgjobq.record_progress($1, $2, $3, $4)",
                (struct array[]){ids, tokens, percents, notes}, 4);
    d->progress_at = d->now + PROGRESS_GAP;
}
