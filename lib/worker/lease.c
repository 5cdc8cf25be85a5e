#include "worker/lease.h"

#include "db/sql_files.h"
#include "worker/events.h"
#include "worker/runs.h"
#include "worker/settle.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum column { WORKER_ID, RESTART, CHORES_DUE, WAIT_MS, JOB_ID, JOB_TOKEN, JOB_CANCELLED };

#define SHORTEST_GAP (5 * MILLISECOND)

/* Through a pooler LISTEN seems to work, and delivers to whoever has the session next. */
static bool can_listen(const struct dispatcher *d)
{
    return d->lease.line.link.direct || d->settings->listen_db;
}

static void send_heartbeat(struct dispatcher *d)
{
    const struct settings *settings = d->settings;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);

    struct params params = {.binary_result = true};
    pjq_param_id(&params, d->lease.worker_id);
    pjq_param_int(&params, (d->now - d->began) / MILLISECOND);
    pjq_param_int(&params, settings->lease / MILLISECOND);
    pjq_param_text(&params, settings->name);
    pjq_param_text(&params, host);
    pjq_param_int(&params, getpid());
    pjq_param_int(&params, settings->concurrency);
    pjq_param_array(&params, &d->queues);
    pjq_param_array(&params, &d->types);
    d->lease.beat_statement = pjq_link_send_prepared(
        &d->lease.line.link, "select * from pgjobq.heartbeat($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        &params);
}

void pjq_lease_send(struct dispatcher *d)
{
    struct lease *lease = &d->lease;
    struct link *link = &lease->line.link;
    if (!pjq_line_is_free(&lease->line, d->now) || d->retiring)
        return;
    lease->will_listen = can_listen(d) && is_due(d, d->pace.deaf_until);
    if (lease->will_listen == lease->listening && !is_due(d, lease->beat_at))
        return;

    pjq_line_begin(&lease->line);
    lease->schema_statement =
        lease->worker_id ? -1
                         : pjq_link_send(link, "select max(version) from pgjobq.migrations",
                                         &(struct params){.binary_result = true});
    if (lease->will_listen != lease->listening)
        pjq_link_send(link, lease->will_listen ? "listen pgjobq" : "unlisten pgjobq", NULL);
    send_heartbeat(d);
    pjq_line_commit(&lease->line);
    pjq_line_submit(&lease->line, MAX(d->settings->lease / 2, SECOND));
    lease->sent_at = d->now;
    lease->beat_at = NEVER;
    lease->answered_token = d->search.last_token - (d->line.state == LINE_BUSY);
}

static int row_of(const PGresult *rows, const struct held *job)
{
    for (int row = 0; row < PQntuples(rows); row++)
        if (pjq_result_int(rows, row, JOB_ID) == job->id &&
            pjq_result_int(rows, row, JOB_TOKEN) == job->token)
            return row;
    return -1;
}

static void check_running_job(struct dispatcher *d, struct held *job, const PGresult *rows)
{
    int row = row_of(rows, job);
    if (row >= 0 && pjq_result_int(rows, row, JOB_CANCELLED) && !pjq_runs_take_back(d, job))
        pjq_runs_condemn(d, job, ENDED_INTERRUPTED);

    /* Once may be a transactional handler that has just committed. */
    job->missed_heartbeats = row >= 0 ? 0 : job->missed_heartbeats + 1;
    if (job->missed_heartbeats == 2)
        pjq_settle_unapplied(d, job, ANSWER_GONE);
}

static bool is_held(const struct dispatcher *d, int64_t id)
{
    FOR_EACH_HELD (job, &d->ledger)
        if (job->id == id)
            return true;
    return false;
}

/* A claim whose answer was lost leaves rows reserved that nobody runs. A job that has ended since
 * the heartbeat looks the same, and freeing strays is harmless when there are none. */
static bool may_have_strays(const struct dispatcher *d, const PGresult *rows)
{
    for (int row = 0; row < PQntuples(rows); row++)
        if (!PQgetisnull(rows, row, JOB_ID) &&
            pjq_result_int(rows, row, JOB_TOKEN) <= d->lease.answered_token &&
            !is_held(d, pjq_result_int(rows, row, JOB_ID)))
            return true;
    return false;
}

static bool schema_is_current(struct dispatcher *d)
{
    const struct link *link = &d->lease.line.link;
    const PGresult *version = pjq_link_result(link, d->lease.schema_statement);
    int64_t needed = 0;
    while (pjq_migrations[needed].name)
        needed++;
    if (!version || pjq_result_int(version, 0, 0) >= needed)
        return true;

    struct error error;
    pjq_fail(&error, 0, "the pgjobq schema of database \"%s\" is too old; run \"pgjobq migrate\"",
             PQdb(link->conn));
    pjq_give_up(d, PGJOBQ_ABORTED, error.text);
    return false;
}

static void tell_if_back(struct dispatcher *d)
{
    if (d->in_touch)
        return;
    if (d->out_of_touch_since && (d->line.state == LINE_DOWN || d->line.state == LINE_CONNECTING))
        return;
    d->in_touch = true;
    d->out_of_touch_since = 0;
    pjq_error_clear(&d->warning);
    pjq_tell(d, PGJOBQ_WORKER_READY, "");
}

static void receive_heartbeat(struct dispatcher *d)
{
    struct lease *lease = &d->lease;
    const PGresult *rows = pjq_link_result(&lease->line.link, lease->beat_statement);
    if (!lease->worker_id && !can_listen(d) && !d->settings->stop_when_empty)
        pjq_warn(d,
                 "the connection goes through a pooler, so new jobs are found only by polling; "
                 "give listen-db a direct connection",
                 NULL);
    lease->worker_id = d->line.worker_id = pjq_result_int(rows, 0, WORKER_ID);
    lease->restart_asked |= pjq_result_int(rows, 0, RESTART) != 0;
    lease->chores_due |= pjq_result_int(rows, 0, CHORES_DUE) != 0;
    lease->has_strays |= may_have_strays(d, rows);
    lease->renewed_at = lease->sent_at;
    lease->heard_at = d->now;

    int64_t gap =
        MIN(MIN(SECOND, d->settings->lease / 5), pjq_result_int(rows, 0, WAIT_MS) * MILLISECOND);
    lease->beat_at = MIN(lease->beat_at, d->now + MAX(gap, SHORTEST_GAP));
    FOR_EACH_HELD (job, &d->ledger)
        if (job->stage != STAGE_ENDED && job->grip == GRIP_RESERVED &&
            job->reserved_at < lease->sent_at)
            check_running_job(d, job, rows);

    /* Jobs may have come while nobody listened. */
    if (lease->will_listen && !lease->listening)
        d->pace.poll_at = MIN(d->pace.poll_at, d->now);
    lease->listening = lease->will_listen;
    tell_if_back(d);
}

static void read_notices(struct dispatcher *d)
{
    for (PGnotify *notice; (notice = PQnotifies(d->lease.line.link.conn)); PQfreemem(notice)) {
        /* One that names no queue is for everyone, and says that a heartbeat has news. */
        bool own = !*notice->extra;
        if (own)
            d->lease.beat_at = d->now;
        for (int i = 0; !own && i < d->settings->queue_count; i++)
            own = strcmp(notice->extra, d->settings->queues[i]) == 0;
        pjq_pace_noticed(&d->pace, d->now, own);
    }
}

void pjq_lease_receive(struct dispatcher *d, bool stirred)
{
    struct lease *lease = &d->lease;
    if (stirred)
        pjq_line_has_dropped(&lease->line);
    enum line_news news = pjq_line_advance(&lease->line, d->now);
    if (news == LINE_CONNECTED) {
        lease->listening = false;
        lease->beat_at = d->now;
    } else if (news != LINE_NO_NEWS && (news != LINE_ANSWERED || schema_is_current(d))) {
        if (lease->line.link.status == PGJOBQ_OK) {
            receive_heartbeat(d);
        } else {
            lease->beat_at = d->now;
            pjq_tell_fault(d, &lease->line, news);
        }
    }
    read_notices(d);
}
