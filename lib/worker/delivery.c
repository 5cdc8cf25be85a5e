#include "worker/delivery.h"

#include "job/duration.h"
#include "worker/runs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define POSTGRES_EPOCH_MS INT64_C(946684800000)

bool pjq_delivery_allows_shortcut(const struct dispatcher *d)
{
    const struct type *type = d->search.last_type;
    return d->settings->shortcut && type &&
           pjq_pace_allows_shortcut(type, d->search.streaks[type - d->settings->registry->types],
                                    d->search.last_row_allowed);
}

static int64_t time_ms(const PGresult *rows, int row)
{
    return pjq_result_int(rows, row, CLAIMED_AVAILABLE_AT) / MILLISECOND + POSTGRES_EPOCH_MS;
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

static struct held *hold(struct dispatcher *d, const PGresult *rows, int row,
                         struct details *details)
{
    int64_t now_ms = d->now / MILLISECOND + d->search.clock_offset_ms;
    struct held *job = pjq_ledger_add(&d->ledger, STAGE_FETCHING,
                                      d->exchange.locks_only ? GRIP_LOCKED : GRIP_RESERVED);
    job->id = pjq_result_int(rows, row, CLAIMED_ID);
    job->token = d->search.last_token;
    job->version = (uint32_t)pjq_result_int(rows, row, CLAIMED_XMIN);
    job->batch_id = pjq_result_int(rows, row, CLAIMED_BATCH_ID);
    memcpy(job->place, PQgetvalue(rows, row, CLAIMED_PLACE), sizeof job->place);
    job->type = d->search.last_type;
    job->queue = (int)pjq_result_int(rows, row, CLAIMED_QUEUE_INDEX);
    job->plain = !pjq_details_int(details, DETAIL_MUST_SETTLE);
    job->reserved_at = d->now;
    job->ready_since = d->now - MIN(now_ms - time_ms(rows, row), LONGEST_MS) * MILLISECOND;

    job->details = details;
    job->run = (struct run){.ending = ENDED_UNSTARTED,
                            .attempts = 1,
                            .at_most_once = job->type->at_most_once,
                            .first_started_ms = now_ms,
                            .now_ms = now_ms};
    struct policy own = details ? pjq_details_read(details, &job->run) : (struct policy){0};
    job->policy = pjq_policy_merge(&own, &job->type->policy, &d->settings->policy);
    d->search.jobs_left--;
    return job;
}

/* A job that ends a round, and is rare among quick ones, is reserved as the round commits. That
 * saves the trips of a claim for it alone. */
static bool may_close_round(const struct dispatcher *d, const struct details *details)
{
    return pjq_pace_is_rare(d->search.allowed_in_a_row, d->settings->concurrency) &&
           !d->search.last_was_member && !pjq_details_int(details, DETAIL_MUST_RESERVE);
}

/* False if a round must take no more rows. */
static bool take_row(struct dispatcher *d, const PGresult *rows, int row)
{
    struct search *search = &d->search;
    bool in_round = d->exchange.locks_only, is_unusual = !PQgetisnull(rows, row, CLAIMED_DETAILS);
    struct details *details = is_unusual ? pjq_details_copy(rows, row, CLAIMED_DETAILS) : NULL;
    /* If it cannot be held, a heartbeat finds the reserved row astray and has it freed. */
    if (is_unusual && !details)
        return !in_round;

    /* jsonb is a byte for its version, then the text. */
    size_t length = (size_t)PQgetlength(rows, row, CLAIMED_PAYLOAD);
    const char *payload = length ? PQgetvalue(rows, row, CLAIMED_PAYLOAD) + 1 : NULL;
    const char *name = PQgetvalue(rows, row, CLAIMED_TYPE);
    const struct type *type_before = search->last_type;
    if (!type_before || strcmp(type_before->name, name) != 0)
        search->last_type = pjq_registry_find(d->settings->registry, name);
    search->last_row_allowed = payload && !pjq_details_int(details, DETAIL_MUST_RESERVE);
    search->last_was_member = !PQgetisnull(rows, row, CLAIMED_BATCH_ID);
    search->largest_payload = MAX(search->largest_payload, length);
    bool allowed = pjq_delivery_allows_shortcut(d), ends_round = in_round && !allowed;
    bool stays_behind = ends_round && !may_close_round(d, details);
    search->allowed_in_a_row = allowed ? search->allowed_in_a_row + 1 : 0;
    if (stays_behind) {
        free(details);
        return false;
    }

    struct held *job = hold(d, rows, row, details);
    d->delivery.has_members |= search->last_was_member;
    search->alone |= job->run.losses == 2;
    if (pjq_policy_decide(&job->policy, &job->run).action == VERDICT_FAILED) {
        pjq_runs_end(d, job, ENDED_UNSTARTED, NULL);
    } else if (ends_round) {
        search->last_type = type_before;
        search->last_row_allowed = true;
    } else if (!(payload && !d->stopping && offer(d, &d->delivery, job, payload, length - 1)) &&
               in_round) {
        search->last_row_allowed = !pjq_runs_take_back(d, job);
    }
    return !in_round || (search->last_row_allowed && !ends_round);
}

void pjq_delivery_begin(struct dispatcher *d, const PGresult *rows)
{
    int summary = PQntuples(rows) - 1;
    d->search.clock_offset_ms = time_ms(rows, summary) - d->now / MILLISECOND;
    d->delivery = (struct delivery){.shelf = pjq_ledger_free_shelf(&d->ledger)};
    pjq_delivery_take(d, rows, summary);
}

void pjq_delivery_take(struct dispatcher *d, const PGresult *rows, int count)
{
    struct delivery *delivery = &d->delivery;
    if (count == 0)
        return;
    if (delivery->found == 0)
        d->search.largest_payload = 0;
    delivery->found += count;
    /* After a freeze these jobs may be another's by now. A heartbeat frees those that are not. */
    delivery->is_closed |= d->now >= d->lease.heard_at + d->settings->lease;

    int offers = delivery->offers;
    pjq_ledger_tidy(&d->ledger);
    for (int row = 0; row < count && !delivery->is_closed; row++)
        delivery->is_closed = !take_row(d, rows, row);
    /* Those that the first offers woke may have caught up, and gone back to sleep. */
    if (delivery->offers > MAX(offers, d->settings->concurrency))
        pjq_slots_wake(d->slots, d->settings->concurrency);
}

void pjq_delivery_send_fetch(struct dispatcher *d, struct held *job)
{
    struct params params = {.binary_result = true};
    pjq_param_int(&params, job->id);
    pjq_param_int(&params, SHELF_SIZE);
    d->exchange.fetch.jobs[d->exchange.fetch.count++] = job;
    d->exchange.fetch.statement =
        pjq_link_send_prepared(&d->line.link, "select pgjobq.payload_of($1, $2)", &params);
}

void pjq_delivery_receive_fetch(struct dispatcher *d, struct held *job, const PGresult *payload)
{
    struct delivery delivery = {.shelf = pjq_ledger_free_shelf(&d->ledger)};
    size_t length = (size_t)PQgetlength(payload, 0, 0);
    if (PQgetisnull(payload, 0, 0))
        pjq_runs_take_back(d, job);
    else if (length == 0 || !offer(d, &delivery, job, PQgetvalue(payload, 0, 0), length))
        pjq_runs_end(d, job, ENDED_FAIL, "its payload is far over the limit of 16 MiB");
}
