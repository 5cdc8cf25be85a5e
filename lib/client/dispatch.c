#include "client/call.h"
#include "client/options.h"
#include "client/without_database.h"

#include <string.h>

/* One statement carries no more than this, so that neither side's memory grows with the call. */
enum { CHUNK_JOBS = 10000, CHUNK_BYTES = 4 * 1024 * 1024 };

static const char try_dispatch[] =
    "select id, duplicate, refusal from pgjobq.try_dispatch($1, $2, $3, $4)";
enum { ID, DUPLICATE, REFUSAL };

static int check_jobs(pgjobq *q, const struct jobs *jobs)
{
    if (jobs->count > 0 && !jobs->payloads)
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "the array of payloads is NULL");
    if (jobs->unique_keys && (jobs->options.unique_key || jobs->options.debounce_key))
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "unique_keys cannot go with unique_key or debounce_key");
    for (size_t i = 0; i < jobs->count; i++) {
        int status = pjq_check_payload(q, jobs->payloads[i]);
        if (status == PGJOBQ_OK && jobs->unique_keys)
            status = pjq_check_optional_name(q, "unique_key", jobs->unique_keys[i]);
        if (status < 0 && jobs->count > 1)
            return pjq_fail(&q->error, status, "job %zu of %zu: %s", i + 1, jobs->count,
                            q->error.text);
        if (status < 0)
            return status;
    }
    return PGJOBQ_OK;
}

static size_t end_of_chunk(const struct jobs *jobs, size_t first)
{
    size_t end = first + 1;
    for (size_t bytes = 0; end < jobs->count && end - first < CHUNK_JOBS; end++) {
        bytes += strlen(pjq_payload_of(jobs, end - 1));
        if (bytes >= CHUNK_BYTES)
            break;
    }
    return end;
}

static int read_answer(pgjobq *q, int64_t *ids, size_t count)
{
    const PGresult *rows = pjq_call_result(q);
    if (PQntuples(rows) > 0 && !PQgetisnull(rows, 0, REFUSAL))
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "%s", PQgetvalue(rows, 0, REFUSAL));

    int status = PGJOBQ_OK;
    for (int row = 0; row < PQntuples(rows) && (size_t)row < count; row++) {
        if (ids)
            ids[row] = pjq_result_int(rows, row, ID);
        if (pjq_result_int(rows, row, DUPLICATE))
            status = PGJOBQ_DUPLICATE;
    }
    return status;
}

static int send_chunk(pgjobq *q, const struct jobs *jobs, const char *options, size_t first,
                      size_t end)
{
    struct array payloads = {.element = OF_JSONB}, keys = {.element = OF_TEXT};
    for (size_t i = first; i < end; i++) {
        pjq_array_add_text(&payloads, pjq_payload_of(jobs, i));
        if (jobs->unique_keys)
            pjq_array_add_text(&keys, jobs->unique_keys[i]);
    }

    struct params params = {.binary_result = true};
    pjq_param_text(&params, jobs->type);
    pjq_param_array(&params, &payloads);
    pjq_param_text(&params, options);
    if (jobs->unique_keys)
        pjq_param_array(&params, &keys);
    else
        pjq_param_text(&params, NULL);

    int status = pjq_call_bare(q, try_dispatch, &params);
    pjq_array_free(&payloads);
    pjq_array_free(&keys);
    return status < 0 ? status : read_answer(q, jobs->ids ? jobs->ids + first : NULL, end - first);
}

static int send_in_scope(pgjobq *q, const struct jobs *jobs, const char *options)
{
    struct scope scope;
    int status = pjq_scope_begin(q, &scope);
    if (status < 0)
        return status;
    for (size_t first = 0, end; status >= 0 && first < jobs->count; first = end) {
        end = end_of_chunk(jobs, first);
        int sent = send_chunk(q, jobs, options, first, end);
        if (sent != PGJOBQ_OK)
            status = sent;
    }
    return pjq_scope_end(q, &scope, status);
}

/* One chunk goes in one round trip. Only where the database defaults to a stricter isolation can
 * a rival for a key or a batch fail it; then, outside a transaction, a scope does it properly. */
static int send_jobs(pgjobq *q, const struct jobs *jobs, const char *options)
{
    if (end_of_chunk(jobs, 0) < jobs->count)
        return send_in_scope(q, jobs, options);
    int status = send_chunk(q, jobs, options, 0, jobs->count);
    if (status == PGJOBQ_REFUSED && pjq_error_is(&q->error, "40001"))
        return send_in_scope(q, jobs, options);
    return status;
}

/* Most dispatches are of one job with no option but its queue, which the server does cheaply. */
static int store_plain(pgjobq *q, const struct jobs *jobs)
{
    struct params *params = PARAMS(jobs->type, jobs->payloads[0], jobs->options.queue);
    params->binary_result = true;
    int status = pjq_call_bare(q, "select pgjobq.dispatch_plain($1, $2, $3)", params);
    if (status == PGJOBQ_OK && jobs->ids)
        *jobs->ids = pjq_result_int(pjq_call_result(q), 0, 0);
    return status;
}

static int store(pgjobq *q, const struct jobs *jobs)
{
    if (jobs->count == 1 && !jobs->unique_keys && pjq_has_only_queue(&jobs->options))
        return store_plain(q, jobs);

    json_object *options = pjq_job_options_json(&jobs->options);
    const char *text = options ? json_object_to_json_string_ext(options, COMPACT_JSON) : NULL;
    int status = text ? send_jobs(q, jobs, json_object_object_length(options) ? text : NULL)
                      : pjq_out_of_memory(q);
    json_object_put(options);
    return status;
}

static int store_elsewhere(pgjobq *q, const struct jobs *jobs, const char *connection)
{
    pgjobq *route = pjq_route(q, connection);
    if (!route)
        return PGJOBQ_UNREACHABLE;
    int status = store(route, jobs);
    q->error = route->error;
    return status;
}

static int check_route(pgjobq *q, const struct jobs *jobs)
{
    bool in_transaction = PQstatus(q->link.conn) == CONNECTION_OK
                              ? PQtransactionStatus(q->link.conn) != PQTRANS_IDLE
                              : !q->may_reconnect;
    if (!q->conninfo || q->in_job_transaction || in_transaction)
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "type \"%s\" is routed to another connection, where it would outlive a "
                        "rollback; dispatch it on a handle from pgjobq_open(), in no transaction",
                        jobs->type);
    if (jobs->options.batch_id)
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "type \"%s\" is routed to another connection, so it cannot join a batch",
                        jobs->type);
    return PGJOBQ_OK;
}

static int dispatch(pgjobq *q, struct jobs *jobs, const pgjobq_job_options *options)
{
    if (pjq_enter(q) < 0 || pjq_read_job_options(q, jobs->type, options, &jobs->options) < 0 ||
        check_jobs(q, jobs) < 0)
        return PGJOBQ_REFUSED;
    const char *connection = pjq_other_connection(q, jobs->type);
    if (connection && check_route(q, jobs) < 0)
        return PGJOBQ_REFUSED;
    if (jobs->count == 0)
        return PGJOBQ_OK;

    switch (connection ? pjq_destination(connection) : q->destination) {
    case TO_SYNC:
        return pjq_run_now(q, jobs);
    case TO_NULL:
        return pjq_discard(q, jobs);
    default:
        return connection ? store_elsewhere(q, jobs, connection) : store(q, jobs);
    }
}

int pgjobq_dispatch_unique(pgjobq *q, const char *type, const char *const *payloads,
                           const char *const *unique_keys, size_t n,
                           const pgjobq_job_options *options, int64_t *ids)
{
    struct jobs jobs = {
        .type = type, .payloads = payloads, .unique_keys = unique_keys, .count = n, .ids = ids};
    int status = dispatch(q, &jobs, options);
    if (status < 0 && ids)
        memset(ids, 0, n * sizeof *ids);
    return status;
}

int pgjobq_dispatch_many(pgjobq *q, const char *type, const char *const *payloads, size_t n,
                         const pgjobq_job_options *options, int64_t *ids)
{
    return pgjobq_dispatch_unique(q, type, payloads, NULL, n, options, ids);
}

int pgjobq_dispatch(pgjobq *q, const char *type, const char *payload,
                    const pgjobq_job_options *options, int64_t *id)
{
    return pgjobq_dispatch_many(q, type, &payload, 1, options, id);
}

int pgjobq_dispatch_json(pgjobq *q, const char *type, json_object *payload,
                         const pgjobq_job_options *options, int64_t *id)
{
    if (pjq_enter(q) < 0)
        return PGJOBQ_REFUSED;
    const char *text = json_object_to_json_string_ext(payload, COMPACT_JSON);
    return text ? pgjobq_dispatch(q, type, text, options, id) : pjq_out_of_memory(q);
}

int pgjobq_check_payload(pgjobq *q, const char *payload)
{
    return pjq_enter(q) < 0 ? PGJOBQ_REFUSED : pjq_check_payload(q, payload);
}
