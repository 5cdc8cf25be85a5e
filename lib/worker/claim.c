#include "worker/claim.h"

#include "worker/delivery.h"
#include "worker/runs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A job that was lost twice waits this long, at most, for the worker's other jobs to end. */
#define SUSPECT_PATIENCE (60 * SECOND)

static bool may_run_suspect(struct dispatcher *d)
{
    return pjq_ledger_count(&d->ledger) == 0 ||
           (d->search.suspect_since && is_due(d, d->search.suspect_since + SUSPECT_PATIENCE));
}

/* With a backlog of ordinary jobs, a claim also provides for runners that will soon be free. */
static int jobs_ahead(const struct dispatcher *d)
{
    const struct search *search = &d->search;
    if (!d->settings->shortcut || !d->pace.expects_jobs || !search->last_row_allowed ||
        search->last_was_member || search->last_type->at_most_once)
        return 0;
    return pjq_pace_jobs_ahead(d->settings->concurrency, search->usual_trip, search->usual_run);
}

bool pjq_claim_plan(struct dispatcher *d, bool may_open_round)
{
    struct search *search = &d->search;
    search->alone &= pjq_ledger_unfinished(&d->ledger) > 0;
    /* Otherwise another worker may be about to free whatever this one claims. */
    bool lease_is_fresh = d->now < d->lease.heard_at + d->settings->lease / 2;
    if (d->stopping || d->held_back || search->alone || !lease_is_fresh ||
        (search->suspect_since && !may_run_suspect(d)))
        return false;
    /* A round that finds nothing takes a second trip to close, so it is only for a likely find. */
    bool round = d->pace.expects_jobs && !search->suspect_since && pjq_delivery_allows_shortcut(d);
    int ahead = round ? 0 : jobs_ahead(d), idle = pjq_runs_idle(d) + ahead;
    bool needs_jobs = idle > ahead / 2 || (round && d->exchange.leaves_offers);
    if (!needs_jobs || !is_due(d, MAX(d->pace.poll_at, search->quiet_until)) ||
        (round && !may_open_round))
        return false;
    int room = pjq_ledger_tidy(&d->ledger), ring_room = pjq_slots_room(d->slots);
    int wanted = MIN(round ? search->round_size : idle, MIN(room, ring_room));
    d->exchange.locks_only = round;
    d->exchange.reserves_ahead = ahead > 0;
    d->exchange.wanted = (int)MIN(wanted, search->jobs_left);
    return d->exchange.wanted > 0;
}

void pjq_claim_send(struct dispatcher *d)
{
    struct exchange *exchange = &d->exchange;
    struct array held = {.element = OF_BIGINT};
    FOR_EACH_HELD (job, &d->ledger)
        if (job->stage != STAGE_ENDED || job->grip == GRIP_LOOSE)
            pjq_array_add_int(&held, job->id);
    d->search.last_token++;

    struct params params = {.binary_result = true};
    pjq_param_int(&params, d->lease.worker_id);
    pjq_param_id(&params, exchange->locks_only ? 0 : d->search.last_token);
    pjq_param_array(&params, &d->queues);
    pjq_param_array(&params, &d->types);
    pjq_param_array(&params, &held);
    pjq_param_int(&params, exchange->wanted);
    pjq_param_int(&params, pjq_pace_payload_bytes(exchange->wanted));
    pjq_param_int(&params, may_run_suspect(d));
    if (exchange->reserves_ahead)
        pjq_param_array(&params, &d->at_most_once_types);
    else
        pjq_param_text(&params, NULL);
    pjq_param_int(&params, d->settings->sleep / MILLISECOND);
    pjq_param_text(&params, d->search.bookmarks);
    exchange->claim.statement = pjq_link_send_prepared(
        &d->line.link, "select * from pgjobq.claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        &params);
    pjq_array_free(&held);
    pjq_pace_searching(&d->pace);
}

/* A queue is empty only by a scan from its head with nothing in flight before it, and after a
 * heartbeat's chores have brought batches up to date, since they may have callbacks to add. */
static bool confirms_empty(struct dispatcher *d)
{
    if (d->lease.renewed_at > d->search.member_ended_at &&
        d->exchange.sent_at >= d->lease.heard_at && !d->lease.chores_due)
        return d->exchange.is_bare_search && !d->search.bookmarks;
    if (d->lease.sent_at <= d->search.member_ended_at)
        d->lease.beat_at = d->now;
    return false;
}

static void note_summary(struct dispatcher *d, const struct details *summary)
{
    struct search *search = &d->search;
    int found = d->delivery.found;
    const char *obstacle = summary->texts[SEARCH_OBSTACLE];
    search->last_row_allowed &= !obstacle;
    bool suspect = obstacle && strcmp(obstacle, "suspect") == 0 && !search->alone;
    search->suspect_since = !suspect ? 0 : search->suspect_since ? search->suspect_since : d->now;

    bool more = obstacle || d->delivery.is_closed || found == d->exchange.wanted;
    enum finding finding = more                                         ? FOUND_MORE
                           : found > 0                                  ? FOUND_SOME
                           : pjq_details_int(summary, SEARCH_ANY_READY) ? FOUND_LOCKED
                                                                        : FOUND_NONE;
    bool limit_opens_soon = !d->settings->once && pjq_details_int(summary, SEARCH_LIMIT_OPENS_SOON);
    bool seems_empty = d->settings->stop_when_empty && finding == FOUND_NONE &&
                       pjq_ledger_count(&d->ledger) == 0 && !limit_opens_soon;
    search->found_empty = seems_empty && confirms_empty(d);
    pjq_pace_searched(&d->pace, d->now, finding,
                      seems_empty ? MILLISECOND : pjq_details_int(summary, SEARCH_WAIT));

    const char *bookmarks = seems_empty ? NULL : summary->texts[SEARCH_BOOKMARKS];
    free(search->bookmarks);
    search->bookmarks = bookmarks ? strdup(bookmarks) : NULL;
}

void pjq_claim_conclude(struct dispatcher *d, const PGresult *rows)
{
    struct details *summary = pjq_details_copy(rows, PQntuples(rows) - 1, CLAIMED_DETAILS);
    if (d->delivery.found > 0)
        d->search.usual_trip = pjq_pace_usual(d->search.usual_trip, d->now - d->exchange.sent_at);
    if (summary)
        note_summary(d, summary);
    else
        pjq_pace_searched(&d->pace, d->now, FOUND_LOCKED, NEVER);
    free(summary);
}
