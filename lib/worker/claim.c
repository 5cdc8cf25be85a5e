#include "worker/claim.h"

#include "job/duration.h"
#include "worker/details.h"
#include "worker/runs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A job that was lost twice waits this long, at most, for the worker's other jobs to end. */
#define SUSPECT_PATIENCE (60 * SECOND)
#define POSTGRES_EPOCH_MS INT64_C(946684800000)

enum column {
    ID,
    PLACE,
    XMIN,
    QUEUE_INDEX,
    TYPE,
    SPENT,
    AVAILABLE_AT,
    BATCH_ID,
    CARE,
    PAYLOAD,
    DETAILS
};

/* As pgjobq.care_needed() says. */
enum care { CARE_NONE, CARE_SETTLE, CARE_RESERVE };

/* The shelf that one answer's payloads go on. */
struct delivery {
    int shelf;
    size_t used;
    int offers;
};

static bool allows_shortcut(const struct dispatcher *d)
{
    const struct type *type = d->search.last_type;
    return d->settings->shortcut && type &&
           pjq_pace_allows_shortcut(type, d->search.streaks[type - d->settings->registry->types],
                                    d->search.last_row_allowed);
}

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
    bool round = d->pace.expects_jobs && !search->suspect_since && allows_shortcut(d);
    int ahead = round ? 0 : jobs_ahead(d), idle = pjq_runs_idle(d) + ahead;
    if (idle <= ahead / 2 || !is_due(d, MAX(d->pace.poll_at, search->quiet_until)) ||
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
    pjq_param_int(&params, exchange->reserves_ahead);
    pjq_param_int(&params, d->settings->sleep / MILLISECOND);
    pjq_param_text(&params, d->search.bookmarks);
    exchange->claim.statement = pjq_link_send_prepared(
        &d->line.link, "select * from pgjobq.claim($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        &params);
    pjq_array_free(&held);
    pjq_pace_searching(&d->pace);
}

static const char *shelve(struct dispatcher *d, struct delivery *delivery, const char *text,
                          size_t length)
{
    char *place = pjq_slots_shelf(d->slots, delivery->shelf) + delivery->used;
    memcpy(place, text, length + 1);
    delivery->used += length + 1;
    d->search.shelved_bytes = MAX(d->search.shelved_bytes, delivery->used);
    return place;
}

/* False if the shelf has no room for it. */
static bool offer(struct dispatcher *d, struct delivery *delivery, struct held *job,
                  const char *payload, size_t length)
{
    const char *checkpoint = job->details ? job->details->texts[DETAIL_CHECKPOINT] : NULL;
    size_t checkpoint_length = checkpoint ? strlen(checkpoint) : 0;
    if (delivery->used + length + checkpoint_length + 2 > SHELF_SIZE)
        return false;

    struct task *task = pjq_slots_task(d->slots, job->slot);
    *task = (struct task){.id = job->id,
                          .token = job->token,
                          .batch_id = job->batch_id,
                          .attempts = job->run.attempts,
                          .type = job->type,
                          .queue = d->settings->queues[job->queue],
                          .payload = shelve(d, delivery, payload, length),
                          .in_round = job->grip == GRIP_LOCKED};
    if (checkpoint)
        task->checkpoint = shelve(d, delivery, checkpoint, checkpoint_length);
    pjq_ledger_shelve(&d->ledger, job, delivery->shelf);
    pjq_ledger_move(&d->ledger, job, STAGE_OFFERED);
    pjq_slots_offer(d->slots, job->slot);
    if (delivery->offers++ < d->settings->concurrency)
        pjq_slots_wake(d->slots, 1);
    return true;
}

/* NULL if memory ran out. */
static struct held *hold(struct dispatcher *d, const PGresult *rows, int row)
{
    bool is_unusual = !PQgetisnull(rows, row, DETAILS);
    struct details *details = is_unusual ? pjq_details_copy(rows, row, DETAILS) : NULL;
    if (is_unusual && !details)
        return NULL;

    int64_t now_ms = d->now / MILLISECOND + d->search.clock_offset_ms;
    int64_t available_ms = pjq_result_int(rows, row, AVAILABLE_AT) / MILLISECOND;
    struct held *job = pjq_ledger_add(&d->ledger, STAGE_FETCHING,
                                      d->exchange.locks_only ? GRIP_LOCKED : GRIP_RESERVED);
    job->id = pjq_result_int(rows, row, ID);
    job->token = d->search.last_token;
    job->version = (uint32_t)pjq_result_int(rows, row, XMIN);
    job->batch_id = pjq_result_int(rows, row, BATCH_ID);
    memcpy(job->place, PQgetvalue(rows, row, PLACE), sizeof job->place);
    job->type = d->search.last_type;
    job->queue = (int)pjq_result_int(rows, row, QUEUE_INDEX);
    job->plain = pjq_result_int(rows, row, CARE) == CARE_NONE;
    job->reserved_at = d->now;
    job->ready_since =
        d->now - MIN(now_ms - POSTGRES_EPOCH_MS - available_ms, LONGEST_MS) * MILLISECOND;

    job->details = details;
    job->run = (struct run){.ending = ENDED_UNSTARTED,
                            .attempts = (int)pjq_result_int(rows, row, SPENT) + 1,
                            .at_most_once = job->type->at_most_once,
                            .first_started_ms = now_ms,
                            .now_ms = now_ms};
    struct policy own = details ? pjq_details_read(details, &job->run) : (struct policy){0};
    job->policy = pjq_policy_merge(&own, &job->type->policy, &d->settings->policy);
    d->search.jobs_left--;
    return job;
}

/* False if a round must end before this row, which then waits to be reserved. */
static bool take_row(struct dispatcher *d, struct delivery *delivery, const PGresult *rows, int row)
{
    struct search *search = &d->search;
    const char *name = PQgetvalue(rows, row, TYPE), *payload = pjq_result_text(rows, row, PAYLOAD);
    size_t length = (size_t)PQgetlength(rows, row, PAYLOAD);
    if (!search->last_type || strcmp(search->last_type->name, name) != 0)
        search->last_type = pjq_registry_find(d->settings->registry, name);
    search->last_row_allowed = payload && pjq_result_int(rows, row, CARE) != CARE_RESERVE;
    search->last_was_member = !PQgetisnull(rows, row, BATCH_ID);
    search->largest_payload = MAX(search->largest_payload, length);
    bool in_round = d->exchange.locks_only;
    if (in_round && !allows_shortcut(d))
        return false;

    /* If it cannot be held, a heartbeat finds the reserved row astray and has it freed. */
    struct held *job = hold(d, rows, row);
    if (!job)
        return !in_round;
    search->alone |= job->run.losses == 2;
    if (pjq_policy_decide(&job->policy, &job->run).action == VERDICT_FAILED)
        pjq_runs_end(d, job, ENDED_UNSTARTED, NULL);
    else if (!(payload && !d->stopping && offer(d, delivery, job, payload, length)) && in_round)
        search->last_row_allowed = !pjq_runs_take_back(d, job);
    return !in_round || search->last_row_allowed;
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

static void note_summary(struct dispatcher *d, const struct details *summary, int found, int taken)
{
    struct search *search = &d->search;
    const char *obstacle = summary->texts[SEARCH_OBSTACLE];
    search->last_row_allowed &= !obstacle;
    bool suspect = obstacle && strcmp(obstacle, "suspect") == 0 && !search->alone;
    search->suspect_since = !suspect ? 0 : search->suspect_since ? search->suspect_since : d->now;

    enum finding finding = obstacle || taken < found || found == d->exchange.wanted ? FOUND_MORE
                           : found > 0                                              ? FOUND_SOME
                           : pjq_details_int(summary, SEARCH_ANY_READY)             ? FOUND_LOCKED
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

void pjq_claim_receive(struct dispatcher *d, const PGresult *rows)
{
    int found = PQntuples(rows) - 1, taken = 0;
    struct details *summary = pjq_details_copy(rows, found, DETAILS);
    d->round.offered = 0;
    if (!summary) {
        pjq_pace_searched(&d->pace, d->now, FOUND_LOCKED, NEVER);
        return;
    }
    d->search.clock_offset_ms = pjq_details_int(summary, SEARCH_NOW) - d->now / MILLISECOND;
    if (found > 0)
        d->search.largest_payload = 0;
    if (found > 0 && !d->exchange.locks_only)
        d->search.usual_trip = pjq_pace_usual(d->search.usual_trip, d->now - d->exchange.sent_at);

    struct delivery delivery = {.shelf = pjq_ledger_free_shelf(&d->ledger)};
    pjq_ledger_tidy(&d->ledger);
    pjq_slots_set(d->slots, FLAG_ROUND_OVER, false);
    /* After a freeze these jobs may be another's by now. A heartbeat frees those that are not. */
    bool outdated = d->now >= d->lease.heard_at + d->settings->lease;
    while (!outdated && taken < found && take_row(d, &delivery, rows, taken))
        taken++;
    if (delivery.offers > d->settings->concurrency) /* they may have caught up, and gone to sleep */
        pjq_slots_wake(d->slots, d->settings->concurrency);

    d->round.offered = delivery.offers;
    note_summary(d, summary, found, taken);
    free(summary);
}

void pjq_claim_send_fetch(struct dispatcher *d, struct held *job)
{
    struct params params = {.binary_result = true};
    pjq_param_int(&params, job->id);
    pjq_param_int(&params, SHELF_SIZE);
    d->exchange.fetch.jobs[d->exchange.fetch.count++] = job;
    d->exchange.fetch.statement =
        pjq_link_send_prepared(&d->line.link, "select pgjobq.payload_of($1, $2)", &params);
}

void pjq_claim_receive_fetch(struct dispatcher *d, struct held *job, const PGresult *payload)
{
    struct delivery delivery = {.shelf = pjq_ledger_free_shelf(&d->ledger)};
    size_t length = (size_t)PQgetlength(payload, 0, 0);
    if (PQgetisnull(payload, 0, 0))
        pjq_runs_take_back(d, job);
    else if (length == 0 || !offer(d, &delivery, job, PQgetvalue(payload, 0, 0), length))
        pjq_runs_end(d, job, ENDED_FAIL, "its payload is far over the limit of 16 MiB");
}
