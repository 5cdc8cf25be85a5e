/* Running a handler in the caller: for "sync:", and for pgjobq_run(). */
#include "client/call.h"
#include "client/options.h"
#include "client/without_database.h"
#include "db/json_parse.h"
#include "db/text.h"
#include "job/sized.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct type *find_handler(pgjobq *q, const pgjobq_registry *registry, const char *name)
{
    const struct type *type = pjq_registry_find(registry, name);
    if (type && type->handler)
        return type;
    pjq_fail(&q->error, PGJOBQ_REFUSED, "type \"%s\" has no handler in the registry%s", name,
             registry ? "" : "; give one with PGJOBQ_OPTIONS(.registry = ...)");
    return NULL;
}

static const char *needs_database(const struct jobs *jobs)
{
    const pgjobq_job_options *options = &jobs->options;
    return options->batch_id                          ? "batch_id"
           : options->unique_key || jobs->unique_keys ? "unique_key"
           : options->debounce_key                    ? "debounce_key"
           : options->overlap_key                     ? "overlap_key"
           : options->limiter                         ? "limiter"
                                                      : NULL;
}

/* The hooks start with the handle's first job, and stop when it is closed. */
static int start_sync(pgjobq *q)
{
    if (q->sync.registry)
        return PGJOBQ_OK;
    q->sync = (struct runner_context){.registry = q->registry, .client = q};
    if (pjq_context_start(&q->sync, &q->error) == PGJOBQ_OK)
        return PGJOBQ_OK;
    pjq_context_stop(&q->sync);
    q->sync.registry = NULL;
    return PGJOBQ_REFUSED;
}

/* A type that a database's handle routes to "sync:" can still have its transaction. */
static int call_handler(pgjobq *q, pgjobq_job *job)
{
    struct scope scope;
    bool transactional = job->type->transactional && q->destination == TO_DATABASE;
    int status = transactional ? pjq_scope_begin(q, &scope) : PGJOBQ_OK;
    if (status < 0)
        return status;

    pjq_job_call(job);
    q->in_job_transaction = false;
    pjq_error_clear(&q->error);
    if (job->ending != ENDED_OK)
        status = pjq_fail(&q->error, PGJOBQ_ABORTED, "%s",
                          job->has_text ? job->text
                                        : "the job asked to run later, which \"sync:\" cannot do");
    if (!transactional)
        return status;
    int ended = pjq_scope_end(q, &scope, status);
    return status < 0 ? status : ended;
}

static json_object *describe_failure(const pgjobq_job *job, const char *error)
{
    struct error unused;
    json_object *payload, *failure = json_object_new_object();
    if (!failure || pjq_json_parse(NULL, job->payload_text, &payload, &unused) < 0) {
        json_object_put(failure);
        return NULL;
    }
    json_object_object_add(failure, "id", json_object_new_int64(job->id));
    json_object_object_add(failure, "type", json_object_new_string(job->type->name));
    json_object_object_add(failure, "queue", json_object_new_string(job->queue));
    json_object_object_add(failure, "payload", payload);
    json_object_object_add(failure, "attempts", json_object_new_int(job->attempts));
    json_object_object_add(failure, "error", json_object_new_string(error));
    return failure;
}

static int run_once(pgjobq *q, const struct type *type, const char *queue, const char *payload,
                    int64_t *id)
{
    pgjobq_job job = {.context = &q->sync,
                      .type = type,
                      .id = ++q->last_id,
                      .attempts = 1,
                      .queue = queue,
                      .payload_text = payload,
                      .text = malloc(JOB_TEXT_SIZE)};
    if (id)
        *id = job.id;
    int status = job.text ? call_handler(q, &job) : pjq_out_of_memory(q);

    if (job.ending != ENDED_OK && type->on_failed) {
        struct error cause = q->error;
        json_object *failure = describe_failure(&job, job.has_text ? job.text : cause.text);
        const char *text = failure ? json_object_to_json_string_ext(failure, COMPACT_JSON) : NULL;
        if (text)
            run_once(q, pjq_registry_find(q->registry, type->on_failed), queue, text, NULL);
        json_object_put(failure);
        q->error = cause;
    }
    free(job.text);
    return status;
}

int pjq_run_now(pgjobq *q, const struct jobs *jobs)
{
    const char *option = needs_database(jobs);
    if (option)
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "\"sync:\" runs a job at once, with no database, so it cannot honour %s",
                        option);
    const struct type *type = find_handler(q, q->registry, jobs->type);
    int status = type ? start_sync(q) : PGJOBQ_REFUSED;

    const char *queue = jobs->options.queue ? jobs->options.queue : "default";
    for (size_t i = 0; status == PGJOBQ_OK && i < jobs->count; i++)
        status =
            run_once(q, type, queue, pjq_payload_of(jobs, i), jobs->ids ? jobs->ids + i : NULL);
    return status;
}

static int run_with_hooks(pgjobq *q, pgjobq_job *job, PGconn *conn)
{
    pgjobq *client = job->context->client;
    PGconn *conn_before = client->test_conn;
    bool in_job_before = client->in_job_transaction;

    int status = pjq_context_start(job->context, &q->error);
    client->test_conn = conn;
    if (status == PGJOBQ_OK)
        pjq_job_call(job);
    client->test_conn = conn_before;
    client->in_job_transaction = in_job_before;
    pjq_context_stop(job->context);
    return status;
}

/* `q` is a "null:" handle, which carries any refusal and is the default client. */
static int run_for_test(pgjobq *q, const pgjobq_registry *registry, const char *name,
                        const char *payload, const pgjobq_run_options *given,
                        pgjobq_outcome *outcome)
{
    pgjobq_run_options options;
    if (pjq_check_name(&q->error, "type", name) < 0 || pjq_check_payload(q, payload) < 0 ||
        pjq_read_sized(&options, sizeof options, given, &q->error) < 0)
        return PGJOBQ_REFUSED;
    const struct type *type = find_handler(q, registry, name);
    if (!type)
        return PGJOBQ_REFUSED;

    struct runner_context context = {.registry = registry,
                                     .client = options.client ? options.client : q};
    pgjobq_job job = {.context = &context,
                      .type = type,
                      .id = 1,
                      .attempts = options.attempts > 0 ? options.attempts : 1,
                      .queue = type->queue ? type->queue : "default",
                      .payload_text = payload ? payload : "{}",
                      .checkpoint = options.checkpoint,
                      .text = malloc(JOB_TEXT_SIZE)};
    int status = job.text ? run_with_hooks(q, &job, options.conn) : pjq_out_of_memory(q);
    if (status == PGJOBQ_OK) {
        status = outcome->ending = (pgjobq_ending)job.ending;
        outcome->delay_ms = job.delay_ms;
        snprintf(outcome->text, sizeof outcome->text, "%s", job.has_text ? job.text : "");
    }
    free(job.text);
    return status;
}

int pgjobq_run(const pgjobq_registry *registry, const char *type, const char *payload,
               const pgjobq_run_options *options, pgjobq_outcome *outcome)
{
    pgjobq_outcome own = {.ending = PGJOBQ_RUN_ERROR};
    pgjobq *q;
    int status = pgjobq_open(&q, "null:", NULL);
    if (status == PGJOBQ_OK)
        status = run_for_test(q, registry, type, payload, options, &own);
    if (status < 0)
        snprintf(own.text, sizeof own.text, "%s", pgjobq_error(q));
    pgjobq_close(q);
    if (outcome)
        *outcome = own;
    return status;
}
