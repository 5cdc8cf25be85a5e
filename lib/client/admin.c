#include "client/call.h"
#include "client/options.h"
#include "db/text.h"
#include "job/duration.h"
#include "job/sized.h"

#include <sys/param.h>

/* The server builds each page of failed jobs in full before it sends any. */
enum { PAGE_ROWS = 1000 };

static int read_filter(pgjobq *q, const pgjobq_filter *given, pgjobq_filter *filter)
{
    if (pjq_enter(q) < 0 || pjq_read_sized(filter, sizeof *filter, given, &q->error) < 0 ||
        pjq_check_optional_name(q, "queue", filter->queue) < 0 ||
        pjq_check_optional_name(q, "type", filter->type) < 0 ||
        pjq_check_duration(&q->error, "older_than", filter->older_than_ms) < 0 ||
        pjq_check_duration(&q->error, "newer_than", filter->newer_than_ms) < 0)
        return PGJOBQ_REFUSED;
    return PGJOBQ_OK;
}

#define FILTER_TEXTS(filter)                                                                       \
    (filter).queue, (filter).type,                                                                 \
        (filter).older_than_ms ? INTERVAL((filter).older_than_ms) : NULL,                          \
        (filter).newer_than_ms ? INTERVAL((filter).newer_than_ms) : NULL

struct listing {
    pgjobq_row_callback *each;
    void *data;
    int64_t rows, last_id;
    bool stopped;
};

static int list_row(json_object *row, void *data)
{
    struct listing *listing = data;
    listing->rows++;
    listing->last_id = json_object_get_int64(json_object_object_get(row, "id"));
    return listing->stopped = listing->each && listing->each(row, listing->data) != 0;
}

int pgjobq_failed(pgjobq *q, const pgjobq_filter *filter, pgjobq_row_callback *each, void *data)
{
    pgjobq_filter wanted;
    if (read_filter(q, filter, &wanted) < 0)
        return PGJOBQ_REFUSED;

    struct listing listing = {.each = each, .data = data, .last_id = wanted.before_id};
    int64_t limit = wanted.limit > 0 ? wanted.limit : INT64_MAX;
    for (;;) {
        int64_t page = MIN(limit - listing.rows, PAGE_ROWS), end = listing.rows + page;
        const char *params[] = {FILTER_TEXTS(wanted),
                                listing.last_id ? INTEGER(listing.last_id) : NULL, INTEGER(page)};
        int status = pgjobq_select(q, "select * from pgjobq.list_failed($1, $2, $3, $4, $5, $6)",
                                   params, sizeof params / sizeof *params, list_row, &listing);
        if (status < 0 || listing.stopped || listing.rows < end || end == limit)
            return status;
    }
}

static int call_on_ids(pgjobq *q, const char *sql, const int64_t *ids, size_t n, int64_t *count)
{
    if (pjq_enter(q) < 0)
        return PGJOBQ_REFUSED;
    if (n > 0 && !ids)
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "the array of ids is NULL");

    struct array array = {.element = OF_BIGINT};
    struct params params = {0};
    for (size_t i = 0; i < n; i++)
        pjq_array_add_int(&array, ids[i]);
    pjq_param_array(&params, &array);
    int status = pjq_call_long(q, sql, &params, count);
    pjq_array_free(&array);
    return status;
}

int pgjobq_retry(pgjobq *q, const int64_t *ids, size_t n, int64_t *count)
{
    return call_on_ids(q, "select pgjobq.retry($1::bigint[])", ids, n, count);
}

int pgjobq_forget(pgjobq *q, const int64_t *ids, size_t n, int64_t *count)
{
    return call_on_ids(q, "select pgjobq.forget($1::bigint[])", ids, n, count);
}

int pgjobq_cancel(pgjobq *q, const int64_t *ids, size_t n, int64_t *count)
{
    return call_on_ids(q, "select pgjobq.cancel($1::bigint[])", ids, n, count);
}

static int call_on_filter(pgjobq *q, const char *sql, const pgjobq_filter *given, int64_t *count)
{
    pgjobq_filter filter;
    if (read_filter(q, given, &filter) < 0)
        return PGJOBQ_REFUSED;
    /* Ignoring them would touch more jobs than the caller meant. */
    if (filter.before_id || filter.limit > 0)
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "before_id and limit are for pgjobq_failed() only");
    return pjq_call_long(q, sql, PARAMS(FILTER_TEXTS(filter)), count);
}

int pgjobq_retry_all(pgjobq *q, const pgjobq_filter *filter, int64_t *count)
{
    return call_on_filter(q, "select pgjobq.retry_all($1, $2, $3, $4)", filter, count);
}

int pgjobq_flush(pgjobq *q, const pgjobq_filter *filter, int64_t *count)
{
    return call_on_filter(q, "select pgjobq.flush($1, $2, $3, $4)", filter, count);
}

int pgjobq_clear(pgjobq *q, const pgjobq_filter *filter, int64_t *count)
{
    return call_on_filter(q, "select pgjobq.clear($1, $2, $3, $4)", filter, count);
}

int pgjobq_prune(pgjobq *q, int64_t older_than_ms, int64_t *count)
{
    if (pjq_enter(q) < 0 || pjq_check_duration(&q->error, "older_than", older_than_ms) < 0)
        return PGJOBQ_REFUSED;
    return pjq_call_long(q, "select pgjobq.prune($1)", PARAMS(INTERVAL(older_than_ms)), count);
}

static int call_on_queue(pgjobq *q, const char *sql, const char *queue)
{
    if (pjq_enter(q) < 0 || pjq_check_name(&q->error, "queue", queue) < 0)
        return PGJOBQ_REFUSED;
    return pjq_call(q, sql, PARAMS(queue), NULL);
}

int pgjobq_pause(pgjobq *q, const char *queue)
{
    return call_on_queue(q, "select pgjobq.pause($1)", queue);
}

int pgjobq_resume(pgjobq *q, const char *queue)
{
    return call_on_queue(q, "select pgjobq.resume($1)", queue);
}

int pgjobq_restart(pgjobq *q)
{
    return pjq_call(q, "select pgjobq.restart()", NULL, NULL);
}

int pgjobq_grant_access(pgjobq *q, const char *role, const char *level)
{
    if (pjq_enter(q) < 0 || pjq_check_name(&q->error, "role", role) < 0 ||
        pjq_check_name(&q->error, "level", level) < 0)
        return PGJOBQ_REFUSED;
    return pjq_call(q, "select pgjobq.grant_access($1, $2)", PARAMS(role, level), NULL);
}
