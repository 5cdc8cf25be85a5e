/* Handlers that run in the caller: pgjobq_run(), "sync:" and "null:". */
#include "client.h"

static const char *trail = "";

static void mark(const char *step)
{
    trail = formatted("%s%s ", trail, step);
}

static int obey(pgjobq_job *job, void *data)
{
    const char *order = json_object_get_string(pgjobq_job_payload(job));
    mark(data ? data : order);
    if (strcmp(order, "error") == 0)
        return pgjobq_job_error(job, "attempt %d", pgjobq_job_attempts(job));
    if (strcmp(order, "fail, but return ok") == 0)
        pgjobq_job_fail(job, "for good");
    if (strcmp(order, "release") == 0)
        return pgjobq_job_release(job, 5);
    if (strcmp(order, "snooze") == 0)
        return pgjobq_job_snooze(job, 6);
    if (strcmp(order, "checkpoint") == 0 && pgjobq_job_save_checkpoint(job, "[1]") == PGJOBQ_OK)
        return pgjobq_job_result(job, pgjobq_job_checkpoint(job));
    if (strcmp(order, "bad checkpoint") == 0)
        pgjobq_job_save_checkpoint(job, "oops");
    if (strcmp(order, "dispatch") == 0)
        return pgjobq_dispatch(pgjobq_job_client(job), "job", "\"nested\"", NULL, NULL);
    if (strcmp(order, "conn") == 0)
        return pgjobq_job_conn(job) ? PGJOBQ_OK : PGJOBQ_REFUSED;
    return strcmp(order, "seven") == 0 ? 7 : PGJOBQ_OK;
}

static pgjobq_registry *registry;

static void register_job(const pgjobq_type_options *options)
{
    registry = pgjobq_registry_new();
    ck_assert_int_eq(pgjobq_register(registry, "job", obey, options), PGJOBQ_OK);
}

static const struct {
    const char *payload;
    int ending, delay_ms;
    const char *text;
} endings[] = {
    {"\"ok\"", PGJOBQ_RUN_OK, 0, ""},
    {"\"error\"", PGJOBQ_RUN_ERROR, 0, "attempt 3"},
    {"\"seven\"", PGJOBQ_RUN_ERROR, 0, "returned 7"},
    {"\"fail, but return ok\"", PGJOBQ_RUN_FAIL, 0, "for good"},
    {"\"release\"", PGJOBQ_RUN_RELEASE, 5, ""},
    {"\"snooze\"", PGJOBQ_RUN_SNOOZE, 6, ""},
    {"\"checkpoint\"", PGJOBQ_RUN_OK, 0, "[1]"},
    {"\"bad checkpoint\"", PGJOBQ_RUN_ERROR, 0, "invalid JSON"},
    {"\"dispatch\"", PGJOBQ_RUN_OK, 0, ""},
    {"\"conn\"", PGJOBQ_RUN_ERROR, 0, "needs a database connection"},
    {"oops", PGJOBQ_REFUSED, 0, "invalid JSON"},
};

TEST_EACH(run_tells_how_the_handler_ended, endings)
{
    pgjobq_outcome outcome;
    register_job(NULL);
    ck_assert_int_eq(
        pgjobq_run(registry, "job", endings[_i].payload, PGJOBQ_RUN(.attempts = 3), &outcome),
        endings[_i].ending);
    ck_assert_int_eq(outcome.delay_ms, endings[_i].delay_ms);
    assert_contains(outcome.text, endings[_i].text);
}

TEST(run_refuses_an_unknown_type)
{
    pgjobq_outcome outcome;
    register_job(NULL);
    ck_assert_int_eq(pgjobq_run(registry, "jbo", NULL, NULL, &outcome), PGJOBQ_REFUSED);
    assert_contains(outcome.text, "type \"jbo\" has no handler");
}

TEST(run_shows_what_the_handler_dispatched)
{
    register_job(NULL);
    pgjobq *q = open_handle("null:", NULL);
    ck_assert_int_eq(pgjobq_run(registry, "job", "\"dispatch\"", PGJOBQ_RUN(.client = q), NULL),
                     PGJOBQ_RUN_OK);
    assert_ok(q, pgjobq_dispatch(q, "b", NULL, PGJOBQ_JOB(.queue = "q", .delay_ms = 1500), NULL));
    ck_assert_str_eq(
        json_text(pgjobq_discarded(q)),
        "[{\"type\":\"job\",\"queue\":\"default\",\"payload\":\"nested\",\"options\":{}},"
        "{\"type\":\"b\",\"queue\":\"q\",\"payload\":{},\"options\":{\"delay\":1.500}}]");
    pgjobq_close(q);
}

TEST(null_checks_its_input_and_keeps_only_the_latest)
{
    pgjobq *q = open_handle("null:", NULL);
    assert_refused(q, pgjobq_dispatch(q, "job", "oops", NULL, NULL), "invalid JSON");
    const char **payloads = kept(calloc(25000, sizeof *payloads));
    assert_ok(q, pgjobq_dispatch_many(q, "job", payloads, 25000, NULL, NULL));
    ck_assert_int_eq(json_object_array_length(pgjobq_discarded(q)), 15000);
    pgjobq_close(q);
}

static int wrap(pgjobq_job *job, void *name)
{
    mark(formatted("<%s", (char *)name));
    int status = pgjobq_job_next(job);
    mark(formatted("%s>", (char *)name));
    return status;
}

static int start_hook(void **state, void *name)
{
    mark(formatted("start-%s", (char *)name));
    *state = name;
    return PGJOBQ_OK;
}

static void stop_hook(void *state, void *name)
{
    ck_assert_ptr_eq(state, name);
    mark(formatted("stop-%s", (char *)name));
}

TEST(hooks_and_middleware_nest_in_the_order_of_registering)
{
    register_job(NULL);
    pgjobq_register_hooks(registry, start_hook, stop_hook, (char *)"1");
    pgjobq_register_hooks(registry, start_hook, stop_hook, (char *)"2");
    pgjobq_register_middleware(registry, "job", wrap, (char *)"own");
    pgjobq_register_middleware(registry, "other", wrap, (char *)"other");
    pgjobq_register_middleware(registry, NULL, wrap, (char *)"all");
    pgjobq_run(registry, "job", "\"ok\"", NULL, NULL);
    ck_assert_str_eq(trail, "start-1 start-2 <own <all ok all> own> stop-2 stop-1 ");
}

TEST(sync_runs_jobs_at_once_between_one_start_and_stop)
{
    register_job(NULL);
    pgjobq_register_hooks(registry, start_hook, stop_hook, (char *)"1");
    pgjobq *q = open_handle("sync:", PGJOBQ_OPTIONS(.registry = registry));
    const char *payloads[] = {"\"first\"", "\"dispatch\""};
    assert_ok(q, pgjobq_dispatch_many(q, "job", payloads, 2, PGJOBQ_JOB(.delay_ms = 60000), NULL));
    pgjobq_close(q);
    ck_assert_str_eq(trail, "start-1 first dispatch nested stop-1 ");
}

TEST(sync_reports_a_failure_after_on_failed_has_run)
{
    register_job(PGJOBQ_TYPE(.tries = 5, .on_failed = obey));
    pgjobq *q = open_handle("sync:", PGJOBQ_OPTIONS(.registry = registry));
    assert_fails(q, pgjobq_dispatch(q, "job", "\"error\"", NULL, NULL), PGJOBQ_ABORTED,
                 "attempt 1");
    assert_contains(trail, "error { \"id\": 1,");
    assert_contains(trail, "\"error\": \"attempt 1\"");
    assert_fails(q, pgjobq_dispatch(q, "job", "\"snooze\"", NULL, NULL), PGJOBQ_ABORTED, "later");
    pgjobq_close(q);
}

TEST(sync_refuses_what_needs_a_database)
{
    register_job(NULL);
    pgjobq *q = open_handle("sync:", PGJOBQ_OPTIONS(.registry = registry));
    assert_refused(q, pgjobq_dispatch(q, "job", NULL, PGJOBQ_JOB(.batch_id = 1), NULL), "batch_id");
    assert_refused(q, pgjobq_dispatch(q, "job", NULL, PGJOBQ_JOB(.limiter = "a"), NULL), "limiter");
    assert_refused(q, pgjobq_dispatch(q, "jbo", NULL, NULL, NULL), "no handler");
    assert_refused(q, pgjobq_migrate(q), "\"sync:\" has no database");
    ck_assert_str_eq(trail, "");
    pgjobq_close(q);
}

DB_TEST(type_routed_to_sync_keeps_its_transaction)
{
    registry = pgjobq_registry_new();
    pgjobq_register(registry, "now", scripted_handler,
                    PGJOBQ_TYPE(.transactional = true, .connection = "sync:"));
    pgjobq *q = open_handle(NULL, PGJOBQ_OPTIONS(.registry = registry));
    assert_ok(q, pgjobq_dispatch(q, "now", "{\"do\": \"dispatch kept\"}", NULL, NULL));
    assert_fails(q, pgjobq_dispatch(q, "now", "{\"do\": \"dispatch lost; error no\"}", NULL, NULL),
                 PGJOBQ_ABORTED, "no");
    assert_sql("kept", "select type from pgjobq.jobs");
    pgjobq_close(q);
}
