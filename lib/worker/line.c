#include "worker/line.h"

#include <sys/param.h>

#define FIRST_BACKOFF (10 * MILLISECOND)
#define URGENT_BACKOFF (50 * MILLISECOND)
#define CONNECT_TIMEOUT (5 * SECOND)

static void back_off(struct line *line, int64_t now)
{
    /* Back in time to renew the lease before anyone stamps this worker as silent. */
    int64_t longest = line->urgent ? URGENT_BACKOFF : MIN(SECOND, line->lease / 8);
    line->backoff = MIN(MAX(2 * line->backoff, FIRST_BACKOFF), longest);
    line->retry_at = now + line->backoff;
}

static void finish_exchange(struct line *line, int64_t now)
{
    struct link *link = &line->link;
    if (link->status == PGJOBQ_OK) {
        line->state = LINE_IDLE;
        line->backoff = 0;
        return;
    }
    back_off(line, now);
    /* libpq checks that a host is writable only when it connects. */
    bool demoted = pjq_error_is(&link->error, "25006");
    line->state = link->status == PGJOBQ_ABORTED && !demoted ? LINE_SPOILT : LINE_DOWN;
}

enum line_news pjq_line_advance(struct line *line, int64_t now)
{
    struct link *link = &line->link;
    if (line->state == LINE_DOWN && now >= line->retry_at) {
        pjq_link_connect(link, line->conninfo, true, CONNECT_TIMEOUT);
        line->state = LINE_CONNECTING;
    } else if (line->state == LINE_SPOILT) {
        pjq_link_send(link, "rollback", NULL);
        pjq_link_submit(link, CONNECT_TIMEOUT);
        line->state = LINE_MENDING;
    }
    if (line->state == LINE_DOWN || line->state == LINE_IDLE || pjq_link_advance(link) == LINK_BUSY)
        return LINE_NO_NEWS;

    if (line->state == LINE_BUSY) {
        finish_exchange(line, now);
        return LINE_ANSWERED;
    }
    bool was_connecting = line->state == LINE_CONNECTING;
    line->state = link->status == PGJOBQ_OK ? LINE_IDLE : LINE_DOWN;
    if (line->state == LINE_DOWN)
        back_off(line, now);
    if (!was_connecting)
        return LINE_NO_NEWS;
    return line->state == LINE_IDLE ? LINE_CONNECTED : LINE_UNREACHABLE;
}

bool pjq_line_is_free(const struct line *line, int64_t now)
{
    return line->state == LINE_IDLE && now >= line->retry_at;
}

int64_t pjq_line_due(const struct line *line, int64_t now)
{
    switch (line->state) {
    case LINE_DOWN:
        return line->retry_at;
    case LINE_IDLE:
        return line->retry_at > now ? line->retry_at : NEVER;
    default:
        return line->link.state == LINK_IDLE ? now : line->link.deadline;
    }
}

bool pjq_line_has_dropped(struct line *line)
{
    if (line->state != LINE_IDLE || pjq_link_alive(&line->link))
        return false;
    line->state = LINE_DOWN;
    return true;
}

void pjq_line_begin(struct line *line)
{
    /* A frozen worker must not hold on to rows. The timeout sees to that between exchanges, and
     * within one pgjobq.end_sessions() does, which finds the session by the lock. */
    static const char settings[] =
        "select pg_catalog.set_config('statement_timeout', '0', true),"
        " pg_catalog.set_config('lock_timeout', '0', true),"
        " pg_catalog.set_config('idle_in_transaction_session_timeout', $1, true),"
        " pg_catalog.pg_try_advisory_xact_lock_shared('pgjobq.workers'::regclass::integer, $2)";
    struct params params = {0};
    pjq_param_int(&params, line->lease / MILLISECOND);
    pjq_param_id(&params, line->worker_id & INT32_MAX);
    pjq_link_send_prepared(&line->link, "begin isolation level read committed", NULL);
    pjq_link_send_prepared(&line->link, settings, &params);
}

int pjq_line_commit(struct line *line)
{
    return pjq_link_send_prepared(&line->link, "commit", NULL);
}

void pjq_line_submit(struct line *line, int64_t timeout)
{
    pjq_link_submit(&line->link, timeout);
    line->state = LINE_BUSY;
}
