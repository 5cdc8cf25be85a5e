#include "worker/exchange.h"

#include "worker/chores.h"
#include "worker/claim.h"
#include "worker/delivery.h"
#include "worker/events.h"
#include "worker/round.h"
#include "worker/settle.h"

#include <stdlib.h>
#include <sys/param.h>

/* After a fault, others too may have started jobs whose locks are gone. This lets them reserve
 * those before anyone locks them again. */
#define QUIET_TIME (200 * MILLISECOND)
/* A pooler gets its connection back at least this often. */
#define LONGEST_TRANSACTIONS (100 * MILLISECOND)
#define SHORTEST_TIMEOUT (2 * SECOND)

bool pjq_exchange_open(struct exchange *exchange, int capacity)
{
    size_t count = (size_t)capacity;
    struct held **jobs = calloc(3 * count + 1, sizeof(struct held *));
    if (jobs)
        *exchange = (struct exchange){.reserve.jobs = jobs,
                                      .finish.jobs = jobs + count,
                                      .settle.jobs = jobs + 2 * count,
                                      .fetch.jobs = jobs + 3 * count,
                                      .settle_limit = capacity};
    return jobs != NULL;
}

void pjq_exchange_close(struct exchange *exchange)
{
    free(exchange->reserve.jobs);
}

static void clear_parts(struct exchange *exchange)
{
    struct part *parts[] = {&exchange->reserve, &exchange->finish, &exchange->strays,
                            &exchange->settle,  &exchange->fetch,  &exchange->claim};
    for (size_t i = 0; i < sizeof parts / sizeof(struct part *); i++)
        *parts[i] = (struct part){.statement = -1, .commit = -1, .jobs = parts[i]->jobs};
    exchange->leaves_offers = false;
}

static struct held *job_to_fetch(struct dispatcher *d)
{
    if (d->ledger.in_stage[STAGE_FETCHING] > 0)
        FOR_EACH_HELD (job, &d->ledger)
            if (job->stage == STAGE_FETCHING)
                return job;
    return NULL;
}

static void send_free_strays(struct dispatcher *d)
{
    struct array held = {.element = OF_BIGINT};
    FOR_EACH_HELD (job, &d->ledger)
        pjq_array_add_int(&held, job->id);
    struct params params = {0};
    pjq_param_int(&params, d->lease.worker_id);
    pjq_param_array(&params, &held);
    pjq_param_int(&params, d->search.last_token);
    d->exchange.strays.statement =
        pjq_link_send(&d->line.link, "select pgjobq.free_unstarted($1, $2, $3)", &params);
    pjq_array_free(&held);
}

static void send_end_left_session(struct dispatcher *d)
{
    struct params params = {0};
    pjq_param_int(&params, d->lease.worker_id);
    pjq_link_send(&d->line.link, "select pgjobq.end_sessions(array[$1::bigint])", &params);
}

/* A batch acts on its members' ends at commit, and the next claim has to see that. */
static bool settles_member(const struct part *settle)
{
    for (int i = 0; i < settle->count; i++)
        if (settle->jobs[i]->batch_id)
            return true;
    return false;
}

/* Returns whether it added anything. */
static bool send_writes_and_claim(struct dispatcher *d, bool may_open_round)
{
    struct exchange *exchange = &d->exchange;
    bool settles = pjq_settle_plan(d);
    if (settles) /* outcomes may make jobs ready */
        d->pace.poll_at = MIN(d->pace.poll_at, d->now);
    struct held *large = job_to_fetch(d);
    bool progress = pjq_progress_is_due(d);
    bool writes = settles || large || progress || d->lease.has_strays;
    bool claims = pjq_claim_plan(d, may_open_round);
    bool shared = writes && claims && !exchange->locks_only && !settles_member(&exchange->settle);
    exchange->is_bare_search = !writes && exchange->reserve.commit < 0;

    if (writes) {
        pjq_line_begin(&d->line);
        if (d->lease.left_session)
            send_end_left_session(d);
        if (d->lease.has_strays)
            send_free_strays(d);
        if (progress)
            pjq_progress_send(d);
        if (settles)
            pjq_settle_send(d);
        if (large)
            pjq_delivery_send_fetch(d, large);
        if (!shared)
            exchange->settle.commit = pjq_line_commit(&d->line);
    }
    if (claims) {
        if (!shared)
            pjq_line_begin(&d->line);
        pjq_claim_send(d);
        if (exchange->locks_only)
            pjq_round_send_pieces(d);
        else
            exchange->claim.commit = pjq_line_commit(&d->line);
        if (shared)
            exchange->settle.commit = exchange->claim.commit;
    }
    return writes || claims;
}

void pjq_exchange_send(struct dispatcher *d)
{
    struct exchange *exchange = &d->exchange;
    bool closing_round = d->round.open;
    if (closing_round && d->line.state == LINE_BUSY)
        pjq_round_keep_time(d);
    if (!pjq_line_is_free(&d->line, d->now) || !d->lease.worker_id ||
        (closing_round && !pjq_round_is_over(d)))
        return;

    clear_parts(exchange);
    if (closing_round)
        pjq_round_stop(d);
    else
        d->round.unbroken_since = d->now;
    bool sent = pjq_round_send(d, closing_round ? GRIP_LOCKED : GRIP_LOOSE) || closing_round;
    if (sent)
        exchange->reserve.commit = pjq_line_commit(&d->line);

    bool chores = pjq_chores_are_due(d);
    if (chores && !sent) {
        pjq_chores_send(d);
        sent = true;
    } else {
        bool hogs_pooler =
            !d->line.link.direct && d->now - d->round.unbroken_since > LONGEST_TRANSACTIONS;
        /* Loose jobs are reserved only between rounds. */
        sent |=
            send_writes_and_claim(d, !closing_round || !(chores || hogs_pooler || d->line.urgent));
    }
    if (sent) {
        exchange->sent_at = d->now;
        exchange->timeout = MAX(exchange->timeout, MAX(d->settings->lease, SHORTEST_TIMEOUT));
        pjq_line_submit(&d->line, exchange->timeout);
    }
}

/* Whether the exchange got as far as its outcomes, and the server raised an error for those. */
static bool refused_outcomes(const struct dispatcher *d)
{
    const struct link *link = &d->line.link;
    int settle = d->exchange.settle.statement;
    return link->status == PGJOBQ_ABORTED && pjq_link_result(link, settle - 1) &&
           !pjq_link_result(link, settle);
}

static void note_fault(struct dispatcher *d)
{
    pjq_round_break(d);
    if (!refused_outcomes(d))
        d->search.quiet_until = d->now + QUIET_TIME;
    pjq_pace_searched(&d->pace, d->now, FOUND_LOCKED, 0);
}

static void receive_writes(struct dispatcher *d)
{
    struct exchange *exchange = &d->exchange;
    const struct link *link = &d->line.link;
    bool round_was_saved = pjq_link_result(link, exchange->reserve.commit) != NULL;
    if (round_was_saved)
        pjq_round_receive(d);

    bool settle_never_ran =
        exchange->reserve.commit >= 0 && !round_was_saved && link->status == PGJOBQ_ABORTED;
    if (pjq_link_result(link, exchange->settle.commit)) {
        if (exchange->strays.statement >= 0)
            d->lease.has_strays = d->lease.left_session = false;
        pjq_settle_receive(d);
        if (exchange->fetch.count > 0 && exchange->fetch.jobs[0]->stage == STAGE_FETCHING)
            pjq_delivery_receive_fetch(d, exchange->fetch.jobs[0],
                                       pjq_link_result(link, exchange->fetch.statement));
    } else if (exchange->settle.count > 0 && !settle_never_ran) {
        pjq_settle_failed(d);
    }
}

/* The answer to the claim, if it has come and nothing has failed. All writes come before it. */
static const PGresult *claimed_rows(const struct dispatcher *d)
{
    const struct link *link = &d->line.link;
    return link->status == PGJOBQ_OK ? pjq_link_result(link, d->exchange.claim.statement) : NULL;
}

/* A round opens before its exchange is over, and this is then called again. */
static void receive_so_far(struct dispatcher *d)
{
    const PGresult *rows = claimed_rows(d);
    if (!d->round.open) {
        receive_writes(d);
        if (rows)
            pjq_delivery_begin(d, rows);
        if (rows && d->exchange.locks_only)
            pjq_round_open(d);
    }
    if (rows && d->round.open)
        pjq_round_receive_pieces(d);
}

static void receive_answers(struct dispatcher *d)
{
    struct exchange *exchange = &d->exchange;
    const struct link *link = &d->line.link;
    receive_so_far(d);

    if (link->status != PGJOBQ_OK) {
        if (link->status != PGJOBQ_ABORTED)
            d->lease.has_strays = d->lease.left_session = true;
        /* A statement may simply be slow, and must get through in the end. */
        if (d->now >= link->deadline)
            exchange->timeout *= 2;
        note_fault(d);
        pjq_tell_fault(d, &d->line, LINE_ANSWERED);
        return;
    }
    exchange->timeout = 0;
    if (claimed_rows(d))
        pjq_claim_conclude(d, claimed_rows(d));
}

static bool has_loose_jobs(struct dispatcher *d)
{
    FOR_EACH_HELD (job, &d->ledger)
        if (job->grip == GRIP_LOOSE && !job->gone)
            return true;
    return false;
}

void pjq_exchange_receive(struct dispatcher *d, bool stirred)
{
    bool dropped = stirred && pjq_line_has_dropped(&d->line);
    if (dropped)
        note_fault(d);

    enum line_news news = pjq_line_advance(&d->line, d->now);
    if (news == LINE_ANSWERED)
        receive_answers(d);
    else if (d->line.state == LINE_BUSY && d->exchange.locks_only && claimed_rows(d))
        receive_so_far(d);
    else if (news == LINE_UNREACHABLE)
        pjq_tell_fault(d, &d->line, news);
    else if (news == LINE_CONNECTED && d->search.quiet_until)
        d->search.quiet_until = d->now + QUIET_TIME;

    if (dropped || (news != LINE_NO_NEWS && (d->line.urgent || d->line.state != LINE_IDLE)))
        d->line.urgent = has_loose_jobs(d);
}
