#include "worker/chores.h"

#define HISTORY_GAP (15 * SECOND)

static bool history_is_due(struct dispatcher *d)
{
    return d->history.any && (d->retiring || is_due(d, d->history_at));
}

bool pjq_chores_are_due(struct dispatcher *d)
{
    /* A heartbeat still under way would bring a retired worker's row back. */
    if (d->retiring)
        return !d->retired && d->lease.line.state != LINE_BUSY;
    return d->lease.chores_due || history_is_due(d);
}

static void send_chore(struct dispatcher *d, const char *sql, const struct params *params)
{
    pjq_line_begin(&d->line);
    pjq_link_send(&d->line.link, sql, params);
    pjq_line_commit(&d->line);
}

void pjq_chores_send(struct dispatcher *d)
{
    struct params params = {0};
    if (history_is_due(d)) {
        json_object *tallies = pjq_history_take(&d->history);
        pjq_param_text(&params, tallies ? json_object_to_json_string(tallies) : NULL);
        send_chore(d, "select pgjobq.record_history($1)", &params);
        json_object_put(tallies);
        d->history_at = d->now + HISTORY_GAP;
    } else if (!d->retiring) {
        send_chore(d, "select pgjobq.end_sessions(pgjobq.recover())", NULL);
        send_chore(d, "select pgjobq.sweep()", NULL);
        d->lease.chores_due = false;
    } else {
        pjq_param_int(&params, d->lease.worker_id);
        send_chore(d, "select pgjobq.retire($1)", &params);
        d->retired = true;
    }
}
