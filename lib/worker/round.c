#include "worker/round.h"

#include "worker/delivery.h"
#include "worker/events.h"
#include "worker/runs.h"
#include "worker/settle.h"

#include <stdio.h>

void pjq_round_send_pieces(struct dispatcher *d)
{
    int left = d->exchange.wanted;
    int pieces = pjq_pace_pieces(left, d->search.largest_payload);
    for (bool in_pieces = pieces > 1; pieces > 0; pieces--) {
        char fetch[48];
        snprintf(fetch, sizeof fetch, "fetch %d from pgjobq_round", left / pieces);
        left -= left / pieces;
        if (in_pieces)
            pjq_link_send_flush(&d->line.link);
        pjq_link_send(&d->line.link, fetch, &(struct params){.binary_result = true});
    }
}

void pjq_round_open(struct dispatcher *d)
{
    d->round.open = true;
    d->round.taken_back = 0;
    d->round.next_piece = d->exchange.claim.statement + 1;
    pjq_slots_set(d->slots, FLAG_MEMBER_FAILED, false);
}

void pjq_round_receive_pieces(struct dispatcher *d)
{
    struct link *link = &d->line.link;
    for (const PGresult *rows; (rows = pjq_link_result(link, d->round.next_piece));) {
        int offers = d->delivery.offers;
        pjq_delivery_take(d, rows, PQntuples(rows));
        d->bell_rang &= d->delivery.offers == offers;
        pjq_link_drop_result(link, d->round.next_piece++);
        d->round.ends_at = pjq_now() + ROUND_TIME;
    }
}

bool pjq_round_is_over(struct dispatcher *d)
{
    if (d->stopping || d->delivery.offers == 0 || is_due(d, d->round.ends_at))
        return true;
    /* The bell may also have been for a job of an earlier round. */
    return d->bell_rang &&
           (d->ledger.in_stage[STAGE_OFFERED] == 0 || pjq_slots_get(d->slots, FLAG_MEMBER_FAILED));
}

/* Takes back the round's offers, last first so that no runner overtakes the queue, until only
 * `keep` are left. */
static void take_back_offers(struct dispatcher *d, int keep)
{
    for (int i = d->ledger.length - 1; i >= 0 && d->ledger.in_stage[STAGE_OFFERED] > keep; i--) {
        struct held *job = d->ledger.order[i];
        if (job->stage == STAGE_OFFERED && job->grip == GRIP_LOCKED)
            d->round.taken_back += pjq_runs_take_back(d, job);
    }
}

void pjq_round_keep_time(struct dispatcher *d)
{
    if (!d->stopping && !is_due(d, d->round.ends_at))
        return;
    take_back_offers(d, 0);
    d->delivery.is_closed |= d->round.taken_back > 0;
}

/* The job that ended the round, if it was held to be reserved. */
static void take_back_closer(struct dispatcher *d)
{
    if (d->ledger.in_stage[STAGE_FETCHING] > 0)
        FOR_EACH_HELD (job, &d->ledger)
            if (job->stage == STAGE_FETCHING && job->grip == GRIP_LOCKED)
                pjq_runs_take_back(d, job);
}

void pjq_round_stop(struct dispatcher *d)
{
    struct search *search = &d->search;
    int offered = d->delivery.offers, concurrency = d->settings->concurrency;
    /* Runners that get on are left enough to bridge the trip to the next round. Not so members,
     * whose batch may be cancelled meanwhile. */
    bool bridges =
        !d->stopping && !d->delivery.has_members && d->ledger.in_stage[STAGE_OFFERED] < offered;
    take_back_offers(
        d, bridges ? pjq_pace_jobs_ahead(concurrency, search->usual_trip, search->usual_run) : 0);
    int standing = bridges ? d->ledger.in_stage[STAGE_OFFERED] : 0;
    int started = offered - d->round.taken_back - standing;
    if (started < offered || pjq_runs_idle(d) < 0 || d->stopping)
        take_back_closer(d);
    d->round.open = false;
    d->exchange.leaves_offers = standing > 0;
    search->round_size = pjq_pace_round_size(search->round_size, started, offered, concurrency,
                                             search->largest_payload);
    if (started < offered)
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
    take_back_offers(d, 0);
    take_back_closer(d);
    d->round.open = false;
    FOR_EACH_HELD (job, &d->ledger) {
        if (job->grip == GRIP_LOCKED) {
            job->grip = GRIP_LOOSE;
            job->in_doubt = true;
        }
    }
}
