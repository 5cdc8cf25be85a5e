#include "batch/batches.h"

static void dispatch_batch(const char *options, const char *payload, int n)
{
    sql("select pgjobq.dispatch_batch('import', 'job', array(select %s from "
        "generate_series(1, %d) n), " CALLBACKS "%s)",
        payload, n, options);
}

static void dispatch_ten_of_which_three_fail_once(void)
{
    dispatch_batch(", allow_failures => true",
                   "case when n <= 3 then script('error boom ' || n) else '{}' end", 10);
}

DB_TEST(success_fires_on_success_and_on_finish_once_each)
{
    dispatch_batch(", payload => '{\"file\": 7}'", "'{}'::jsonb", 100);
    assert_sql("100|100|0|0|0|f", COUNTS_OF(1));
    work("--concurrency=2");
    assert_sql("100|0|100|0|0|t", COUNTS_OF(1));
    assert_sql("on_success on_finish", CALLBACKS_RUN);
    assert_sql("100|succeeded", "select progress, state from pgjobq.batch_status");
    assert_sql("t", "select payload @> '{\"batch_id\": 1, \"name\": \"import\", \"progress\": 100,"
                    " \"succeeded_jobs\": 100, \"first_error\": null, \"payload\": {\"file\": 7}}'"
                    " from runs where type = 'on_success'");
}

DB_TEST(failure_cancels_the_batch_and_skips_what_waits)
{
    dispatch_batch("", "case n when 2 then script('error boom') else '{}' end", 5);
    work("--concurrency=1");
    assert_sql("5|0|1|1|3|t", COUNTS_OF(1));
    assert_sql("on_failure on_finish", CALLBACKS_RUN);
    assert_sql("boom|true", "select payload ->> 'first_error', payload ->> 'cancelled' from runs"
                            " where type = 'on_failure'");
}

DB_TEST(allowed_failures_let_the_rest_run)
{
    dispatch_ten_of_which_three_fail_once();
    work("--concurrency=1");
    assert_sql("10|0|7|3|0|t", COUNTS_OF(1));
    assert_sql("on_failure on_finish", CALLBACKS_RUN);
    assert_sql("boom 1|", "select first_error, cancelled_at from pgjobq.batches");
}

DB_TEST(retry_that_succeeds_fires_on_success_and_nothing_twice)
{
    dispatch_ten_of_which_three_fail_once();
    work("--concurrency=1");
    assert_sql("3", "update pgjobq.failed_jobs set payload = '{}'; select pgjobq.batch_retry(1)");
    assert_sql("10|3|7|0|0|f", COUNTS_OF(1));
    work("--concurrency=1");
    assert_sql("10|0|10|0|0|t", COUNTS_OF(1));
    assert_sql("on_failure on_finish on_success", CALLBACKS_RUN);
}

DB_TEST(member_retried_in_a_cancelled_batch_runs_but_skipped_ones_stay_skipped)
{
    dispatch_batch("", "case n when 1 then script('error') else '{}' end", 3);
    work("--concurrency=1");
    sql("update pgjobq.failed_jobs set payload = '{}'; select pgjobq.retry_all()");
    work("--concurrency=1");
    assert_sql("3|0|1|0|2|t", COUNTS_OF(1));
    assert_sql("on_failure on_finish", CALLBACKS_RUN);
}

DB_TEST(nothing_fires_before_the_seal)
{
    sql("select pgjobq.batch_open('slow', true, on_progress => 'on_progress', " CALLBACKS ")");
    start_worker("--quiet");
    for (int n = 1; n <= 5; n++) {
        sql("select pgjobq.dispatch('job', script('%s'), batch_id => 1)", n == 2 ? "error" : "ok");
        await_sql(formatted("%d|0", n), "select total_jobs, pending_jobs from pgjobq.batches");
    }
    assert_sql("99|5", "select progress, last_value from pgjobq.batches, pgjobq.jobs_id_seq");
    sql("select pgjobq.batch_seal(1)");
    await_sql("on_progress on_failure on_finish", CALLBACKS_RUN);
}

DB_TEST(batch_sealed_empty_finishes_at_once)
{
    sql("select pgjobq.batch_open('empty', " CALLBACKS ")");
    assert_sql("0", "select progress from pgjobq.batches");
    sql("select pgjobq.batch_seal(1)");
    sql("select pgjobq.batch_seal(1)");
    assert_sql("0|0|0|0|0|t", COUNTS_OF(1));
    assert_sql("on_success on_finish", TYPES_READY);
}

DB_TEST(member_adds_to_its_own_sealed_batch)
{
    dispatch_batch("", "script('sql select pgjobq.dispatch(''a'', batch_id => 1)')", 2);
    work("--concurrency=1");
    assert_sql("4|0|4|0|0|t", COUNTS_OF(1));
    assert_sql("job job a a on_success on_finish", TYPES_RUN);
}

DB_TEST(cancel_by_hand_fires_on_finish_only_after_running_members_end)
{
    dispatch_batch("", "script('wait go')", 4);
    start_worker("--quiet");
    await_sql("1", "select count(*) from runs");
    sql("select pgjobq.batch_cancel(1)");
    assert_sql("4|1|0|0|3|f", COUNTS_OF(1));
    write_file("go", "");
    await_sql("job on_finish", TYPES_RUN);
    assert_sql("4|0|1|0|3|t", COUNTS_OF(1));
}

DB_TEST(cancel_seals_an_open_batch_and_leaves_a_finished_one_alone)
{
    sql("select pgjobq.batch_open(), pgjobq.batch_seal(pgjobq.batch_open())");
    sql("select pgjobq.batch_cancel(1), pgjobq.batch_cancel(2)");
    assert_sql("cancelled|t\nsucceeded|t",
               "select state, finished_at is not null from pgjobq.batch_status order by id");
}

static const char *const removals[] = {
    "select pgjobq.cancel('{2,3}')",
    "select pgjobq.clear()",
    "delete from pgjobq.jobs; select pgjobq.sweep()",
};

DB_TEST_EACH(batch_finishes_when_members_are_removed, removals)
{
    dispatch_batch("", "'{}'::jsonb", 3);
    sql(END_JOBS("1", "succeeded"));
    sql("%s", removals[_i]);
    assert_sql("3|0|1|0|2|t", COUNTS_OF(1));
    assert_sql("on_finish", TYPES_READY);
}

DB_TEST(deleted_members_of_a_large_batch_are_counted_within_three_sweeps)
{
    dispatch_batch("", "'{}'::jsonb", 100010);
    sql("select pgjobq.sweep_batches(); delete from pgjobq.jobs where id <= 5");
    for (int sweep = 0; sweep < 3; sweep++)
        sql("select pgjobq.sweep_batches()");
    assert_sql("100010|100005|0|0|5|f", COUNTS_OF(1));
}

DB_TEST(cancelled_member_that_is_retried_is_pending_again)
{
    dispatch_batch("", "'{}'::jsonb", 2);
    sql("select pgjobq.cancel('{1}')");
    assert_sql("0", "select pgjobq.batch_retry(1)");
    sql("select pgjobq.retry('{1}')");
    assert_sql("2|2|0|0|0|f", COUNTS_OF(1));
}

DB_TEST(member_whose_key_is_held_does_not_keep_the_others_from_a_retry)
{
    sql("select pgjobq.batch_open(), pgjobq.dispatch('job', batch_id => 1, unique_key => 'k'),"
        " pgjobq.dispatch('job', batch_id => 1), pgjobq.batch_seal(1)");
    sql(END_JOBS("1,2", "failed"));
    sql("select pgjobq.dispatch('job', unique_key => 'k')");
    assert_sql("1", "select pgjobq.batch_retry(1)");
    assert_sql("2|1|0|1|0|f", COUNTS_OF(1));
}

DB_TEST(sweep_counts_a_member_that_was_inserted_by_hand)
{
    dispatch_batch("", "'{}'::jsonb", 1);
    sql("insert into pgjobq.jobs (type, batch_id) values ('job', 1); select pgjobq.sweep()");
    assert_sql("2|2|0|0|0|f", COUNTS_OF(1));
}

DB_TEST(at_most_one_progress_callback_waits_and_it_has_the_latest_counts)
{
    dispatch_batch(", on_progress => 'on_progress'", "'{}'::jsonb", 3);
    sql(END_JOBS("1", "succeeded"));
    sql(END_JOBS("2", "succeeded"));
    assert_sql("66", "select payload -> 'progress' from pgjobq.jobs where type = 'on_progress'");
    work("--concurrency=1");
    assert_sql("100", "select max((payload -> 'progress')::int) from runs");
}

DB_TEST(callbacks_use_the_batchs_queue_or_else_its_first_members)
{
    sql("select pgjobq.batch_open(on_finish => 'a'),"
        " pgjobq.batch_open(on_finish => 'b', queue => 'own')");
    sql("select pgjobq.dispatch('job', queue => q, batch_id => id)"
        " from unnest('{first,second}'::text[]) q, pgjobq.batches order by q");
    sql("select pgjobq.batch_cancel(id) from pgjobq.batches");
    assert_sql("a|first\nb|own", "select type, queue from pgjobq.jobs order by type");
}

DB_TEST(duplicates_are_not_counted)
{
    sql("select pgjobq.dispatch_many('job', '{1,2,3}', unique_keys => '{x,x,y}',"
        " batch_id => pgjobq.batch_open())");
    assert_sql("2|2|0|0|0|f", COUNTS_OF(1));
}

DB_TEST(prune_deletes_only_batches_that_finished_long_enough_ago)
{
    sql("select pgjobq.dispatch_batch(name, 'job', '{}') from unnest('{old,new}'::text[]) name");
    sql("select pgjobq.batch_open('open');"
        "update pgjobq.batches set created_at = now() - interval '3 days';"
        "update pgjobq.batches set finished_at = created_at where name = 'old'");
    assert_sql("1", "select pgjobq.batch_prune('2 days')");
    assert_sql("new\nopen", "select name from pgjobq.batches order by id");
}

static const struct {
    const char *call, *error;
} refusals[] = {
    {"dispatch('job', batch_id => 1)", "55000: batch 1 has finished"},
    {"dispatch('job', batch_id => 9)", "there is no batch 9"},
    {"batch_seal(9)", "P0002: there is no batch 9"},
    {"batch_cancel(9)", "P0002: there is no batch 9"},
    {"batch_retry(9)", "P0002: there is no batch 9"},
    {"batch_find(9)", "P0002: there is no batch 9"},
    {"batch_find_newest('x')", "P0002: there is no batch named \"x\""},
    {"batch_open('')", "22023: batch name is empty"},
    {"batch_open('x', on_finish => repeat('x', 129))", "22023: on_finish is too long"},
    {"batch_prune('-1 day')", "22023: older_than must be an age"},
    {"dispatch_batch('x', 'job', '{1}', options => '{\"batch_id\": 1}')", "cannot have a batch_id"},
};

DB_TEST(bad_calls_are_refused_with_the_cause)
{
    sql("select pgjobq.dispatch_batch('done', 'job', '{}')");
    for (int i = 0; i < COUNT(refusals); i++)
        assert_contains(sql_error("select pgjobq.%s", refusals[i].call), refusals[i].error);
}
