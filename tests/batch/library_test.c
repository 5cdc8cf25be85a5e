#include "batch/batches.h"

#include <unistd.h>

static pgjobq *q;

static void attach(const pgjobq_registry *registry)
{
    ck_assert_int_eq(pgjobq_attach(&q, db(), PGJOBQ_OPTIONS(.registry = registry)), PGJOBQ_OK);
}

#define assert_ok(call) ck_assert_msg((call) == PGJOBQ_OK, "%s", pgjobq_error(q))
#define assert_refused(call, cause)                                                                \
    do {                                                                                           \
        ck_assert_int_eq(call, PGJOBQ_REFUSED);                                                    \
        assert_contains(pgjobq_error(q), cause);                                                   \
    } while (0)

static const char *const payloads[] = {"1", "2", NULL};

DB_TEST(batch_goes_from_open_to_pruned)
{
    int64_t id, count;
    pgjobq_batch_state state;
    attach(NULL);
    assert_ok(
        pgjobq_batch_open(q, "x", PGJOBQ_BATCH(.allow_failures = true, .on_finish = "a"), &id));
    sql("begin");
    assert_ok(pgjobq_dispatch_many(q, "job", payloads, 3, PGJOBQ_JOB(.batch_id = id), NULL));
    assert_ok(pgjobq_batch_find(q, id, &state));
    ck_assert(state.total_jobs == 3 && state.pending_jobs == 3 && !state.sealed);
    assert_ok(pgjobq_batch_seal(q, id));
    sql("commit");

    sql(END_JOBS("1,2", "failed"));
    assert_ok(pgjobq_batch_find(q, id, &state));
    ck_assert(state.failed_jobs == 2 && state.progress == 66 && state.sealed && !state.cancelled);
    assert_ok(pgjobq_batch_retry(q, id, &count));
    ck_assert_int_eq(count, 2);

    sql(END_JOBS("1", "succeeded"));
    assert_ok(pgjobq_batch_cancel(q, id));
    assert_ok(pgjobq_batch_find(q, id, &state));
    ck_assert(state.succeeded_jobs == 1 && state.skipped_jobs == 2 && state.cancelled &&
              state.finished);
    assert_sql("a", TYPES_READY);
    assert_ok(pgjobq_batch_prune(q, 0, &count));
    ck_assert_int_eq(count, 1);
    assert_refused(pgjobq_batch_find(q, id, &state), "there is no batch 1");
}

DB_TEST(newest_batch_of_a_name_is_found)
{
    int64_t id;
    pgjobq_batch_state state;
    attach(NULL);
    assert_ok(pgjobq_dispatch_batch(q, "x", NULL, "job", payloads, 1, NULL, NULL));
    assert_ok(pgjobq_dispatch_batch(q, "x", NULL, "job", payloads, 3, NULL, &id));
    assert_ok(pgjobq_dispatch_batch(q, "y", NULL, "job", NULL, 0, NULL, NULL));
    assert_ok(pgjobq_batch_find_newest(q, "x", &state));
    ck_assert(state.id == id && state.total_jobs == 3 && state.sealed);
}

DB_TEST(refusals_add_nothing_and_leave_the_transaction_usable)
{
    attach(NULL);
    sql("begin");
    assert_refused(
        pgjobq_dispatch_batch(q, "x", NULL, "job", (const char *[]){"1", "{"}, 2, NULL, NULL),
        "job 2 of 2");
    assert_refused(
        pgjobq_dispatch_batch(q, "x", NULL, "job", payloads, 1, PGJOBQ_JOB(.batch_id = 1), NULL),
        "cannot have a batch_id");
    assert_refused(pgjobq_batch_open(q, "x", PGJOBQ_BATCH(.payload = "{"), NULL), "payload");
    assert_refused(pgjobq_batch_seal(q, 9), "there is no batch 9");
    assert_refused(pgjobq_dispatch(q, "job", NULL, PGJOBQ_JOB(.batch_id = 9), NULL),
                   "there is no batch 9");
    assert_refused(pgjobq_dispatch_chain_json(q, "[\"a\", 7]", NULL), "at $[1]");
    assert_refused(pgjobq_dispatch_chain_json(q, "[\"a\",", NULL), "chain: ");
    assert_sql("0|0", "select count(*), (select count(*) from pgjobq.jobs) from pgjobq.batches");
}

DB_TEST(builder_nests_batches_and_chains)
{
    pgjobq_registry *registry = pgjobq_registry_new();
    pgjobq_register(registry, "b", NULL, PGJOBQ_TYPE(.queue = "routed"));
    attach(registry);
    pgjobq_chain *chain = pgjobq_chain_new(PGJOBQ_CHAIN(.on_failure = "oops", .payload = "[1]"));
    pgjobq_chain_add(chain, "a\"", "123456789012345678901234567890", PGJOBQ_JOB(.tries = 3));
    pgjobq_chain_begin_batch(chain, "fan", PGJOBQ_BATCH(.on_finish = "done"));
    pgjobq_chain_add(chain, "b", NULL, NULL);
    pgjobq_chain_begin_chain(chain, NULL);
    pgjobq_chain_add(chain, "b", "null", PGJOBQ_JOB(.queue = "own"));
    pgjobq_chain_add(chain, "c", NULL, NULL);
    pgjobq_chain_end(chain);
    pgjobq_chain_end(chain);
    pgjobq_chain_begin_batch(chain, NULL, NULL);
    pgjobq_chain_end(chain);

    int64_t id;
    assert_ok(pgjobq_dispatch_chain(q, chain, &id));
    ck_assert_int_eq(id, 1);
    assert_sql("a\"|default|123456789012345678901234567890|3||\n"
               "b|routed|{}||1|job 1\nb|own|null||1|job 1\nc|default|{}||1|job 3",
               "select type, queue, payload, options -> 'tries', batch_id, waits_for"
               " from pgjobq.jobs order by id");
    assert_sql("fan|done|job 1\n||batch 1",
               "select name, on_finish, waits_for from pgjobq.batches order by id");
    assert_sql("oops|[1]", "select type, payload from pgjobq.chain_callbacks");
    pgjobq_chain_free(chain);
    pgjobq_close(q);
    pgjobq_registry_free(registry);
}

DB_TEST(builder_reports_its_first_error_at_dispatch)
{
    attach(NULL);
    pgjobq_chain *chain = pgjobq_chain_new(NULL);
    assert_refused(pgjobq_dispatch_chain(q, chain, NULL), "at least one link");
    pgjobq_chain_begin_batch(chain, "x", NULL);
    assert_refused(pgjobq_dispatch_chain(q, chain, NULL), "still open");
    pgjobq_chain_add(chain, "a", "{", NULL);
    pgjobq_chain_add(chain, "", NULL, NULL);
    assert_refused(pgjobq_dispatch_chain(q, chain, NULL), "link 2 of the chain: payload");
    pgjobq_chain_free(chain);

    chain = pgjobq_chain_new(NULL);
    pgjobq_chain_end(chain);
    assert_refused(pgjobq_dispatch_chain(q, chain, NULL), "no nested batch or chain to end");
    pgjobq_chain_free(chain);
    assert_refused(pgjobq_dispatch_chain(q, NULL, NULL), "NULL");
}

TEST(null_connection_discards_batches_and_chains_and_sync_refuses_them)
{
    pgjobq_open(&q, "null:", NULL);
    assert_ok(pgjobq_dispatch_batch(q, "x", NULL, "job", payloads, 3, NULL, NULL));
    ck_assert_int_eq(json_object_array_length(pgjobq_discarded(q)), 3);
    assert_ok(pgjobq_dispatch_chain_json(q, "[\"a\"]", NULL));
    pgjobq_close(q);

    pgjobq_open(&q, "sync:", NULL);
    assert_refused(pgjobq_batch_open(q, "x", NULL, NULL), "has no database");
    pgjobq_close(q);
}

static int wait_for_cancel(pgjobq_job *job, void *data)
{
    (void)data;
    write_file(pgjobq_job_batch_cancelled(job) ? "too early" : "started", "");
    for (double began = seconds_now(); keep_waiting(began);)
        if (pgjobq_job_batch_cancelled(job))
            return PGJOBQ_OK;
    return pgjobq_job_error(job, "saw no cancel");
}

DB_TEST(running_member_sees_that_its_batch_was_cancelled)
{
    pgjobq_worker *worker;
    pgjobq_registry *registry = pgjobq_registry_new();
    pgjobq_register(registry, "job", wait_for_cancel, NULL);
    sql("select pgjobq.dispatch_batch('x', 'job', '{1}')");
    ck_assert_int_eq(pgjobq_worker_start(&worker, NULL, registry, NULL), PGJOBQ_OK);
    await(access("started", F_OK) == 0);
    sql("select pgjobq.batch_cancel(1)");
    await_sql("1|0|1|0|0|t", COUNTS_OF(1));
    pgjobq_worker_free(worker);
    pgjobq_registry_free(registry);
}
