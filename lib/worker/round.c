#include "worker/round.h"

#include "worker/events.h"
#include "worker/runs.h"
#include "worker/settle.h"

void pjq_round_open(struct dispatcher *d)
{
    d->round.open = true;
    d->round.ends_at = pjq_now() + ROUND_TIME;
    d->bell_rang = false;
}

bool pjq_round_is_over(struct dispatcher *d)
{
    if (d->stopping || d->round.offered == 0 || is_due(d, d->round.ends_at))
        return true;
    /* The bell may also have been for a job of an earlier round. */
    return d->bell_rang &&
           (d->ledger.in_stage[STAGE_OFFERED] == 0 || pjq_slots_get(d->slots, FLAG_ROUND_OVER));
}

void pjq_round_stop(struct dispatcher *d)
{
    pjq_slots_set(d->slots, FLAG_ROUND_OVER, true);
    int started = d->round.offered;
    FOR_EACH_HELD (job, &d->ledger)
        if (job->grip == GRIP_LOCKED && pjq_runs_take_back(d, job))
            started--;
    d->round.open = false;
    d->search.round_size = pjq_pace_round_size(started, d->round.offered, d->settings->concurrency,
                                               d->search.largest_payload);
    if (started < d->round.offered)
        pjq_pace_searched(&d->pace, d->now, FOUND_MORE, 0);
}

static void send_reserve(struct dispatcher *d)
{
    struct part *part = &d->exchange.reserve;
    struct array ids = {.element = OF_BIGINT}, tokens = ids, versions = ids;
    for (int i = 0; i < part->count; i++) {
        pjq_array_add_int(&ids, part->jobs[i]->id);
        pjq_array_add_int(&tokens, part->jobs[i]->token);
        pjq_array_add_int(&versions, part->jobs[i]->version);
    }
    struct params params = {.binary_result = true};
    pjq_param_int(&params, d->lease.worker_id);
    pjq_param_array(&params, &ids);
    pjq_param_array(&params, &tokens);
    pjq_param_array(&params, &versions);
    part->statement = pjq_link_send_prepared(
        &d->line.link, "select * from pgjobq.reserve_started($1, $2, $3, $4)", &params);
    pjq_array_free(&ids);
    pjq_array_free(&tokens);
    pjq_array_free(&versions);
}

static void send_finish(struct dispatcher *d)
{
    struct part *part = &d->exchange.finish;
    struct array places = {.element = OF_TID};
    bool any_members = false;
    for (int i = 0; i < part->count; i++) {
        pjq_array_add(&places, part->jobs[i]->place, sizeof part->jobs[i]->place);
        any_members |= part->jobs[i]->batch_id != 0;
    }
    struct params params = {0};
    pjq_param_array(&params, &places);
    pjq_param_int(&params, any_members);
    part->statement =
        pjq_link_send_prepared(&d->line.link, "select pgjobq.end_round($1, $2)", &params);
    pjq_array_free(&places);
}

bool pjq_round_send(struct dispatcher *d, enum grip grip)
{
    struct part *reserve = &d->exchange.reserve, *finish = &d->exchange.finish;
    FOR_EACH_HELD (job, &d->ledger) {
        if (job->grip == grip && !job->gone && is_due(d, job->resend_at)) {
            struct part *part = pjq_is_plain_success(job) ? finish : reserve;
            part->jobs[part->count++] = job;
        }
    }
    if (grip == GRIP_LOOSE && reserve->count > 0)
        pjq_line_begin(&d->line);
    if (reserve->count > 0)
        send_reserve(d);
    if (finish->count > 0)
        send_finish(d);
    return reserve->count > 0 || finish->count > 0;
}

void pjq_round_receive(struct dispatcher *d)
{
    const struct part *reserve = &d->exchange.reserve, *finish = &d->exchange.finish;
    for (int i = 0; i < finish->count; i++)
        pjq_tell_end(d, finish->jobs[i], PGJOBQ_JOB_DONE);

    struct answers answers = {.rows = pjq_link_result(&d->line.link, reserve->statement)};
    for (int i = 0; i < reserve->count; i++) {
        struct held *job = reserve->jobs[i];
        enum answer answer = pjq_answer_for(&answers, i);
        if (job->stage == STAGE_FREE)
            continue;
        if (answer == ANSWER_APPLIED) {
            job->grip = GRIP_RESERVED;
            job->reserved_at = d->now;
        } else {
            job->grip = GRIP_LOOSE;
            pjq_settle_unapplied(d, job, answer);
        }
    }
}

void pjq_round_break(struct dispatcher *d)
{
    if (d->round.open)
        pjq_round_stop(d);
    FOR_EACH_HELD (job, &d->ledger) {
        if (job->grip == GRIP_LOCKED) {
            job->grip = GRIP_LOOSE;
            job->in_doubt = true;
        }
    }
}
