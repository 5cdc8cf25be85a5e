/* Listing, retrying and deleting failed jobs in SQL. */
#include "support/support.h"

static void fail_all_jobs(void)
{
    sql("select pgjobq.end_jobs(array_agg(id), 'failed', array_agg('boom'::text)) from "
        "pgjobq.jobs");
}

/* Job n failed n hours ago. Odd ones are on q1 and even ones on q0; every third has type a. */
static void add_failed_jobs(int count)
{
    sql("insert into pgjobq.failed_jobs (id, created_at, failed_at, attempts, queue, type, payload,"
        " error) select n, now(), now() - n * interval '1 hour', 1, 'q' || n %% 2,"
        " case n %% 3 when 0 then 'a' else 'b' end, '{}', 'boom' from generate_series(1, %d) n",
        count);
}

static void assert_ids(const char *expected, const char *source)
{
    assert_sql(expected, "select string_agg(id::text, ',') from %s", source);
}

DB_TEST(list_filters_and_pages_by_id)
{
    add_failed_jobs(9);
    assert_ids("9,8,7", "pgjobq.list_failed(max_rows => 3)");
    assert_ids("6,5,4", "pgjobq.list_failed(max_rows => 3, before_id => 7)");
    assert_ids("9,3", "pgjobq.list_failed('q1', 'a')");
    assert_ids("4,3", "pgjobq.list_failed(older_than => '150 min', newer_than => '270 min')");
    assert_sql("3", "select pgjobq.count_failed(type => 'a')");
}

DB_TEST(forget_flush_and_prune_delete_only_what_they_name)
{
    add_failed_jobs(9);
    assert_sql("2", "select pgjobq.forget('{1,2,2}')");
    assert_sql("2", "select pgjobq.prune('450 min')");
    assert_sql("1", "select pgjobq.flush('q0', 'a')");
    assert_contains(sql_error("select pgjobq.prune(null)"), "22023: older_than");
    assert_ids("7,5,4,3", "pgjobq.list_failed()");
    assert_sql("4", "select pgjobq.flush()");
}

DB_TEST(unknown_id_is_named_and_changes_nothing)
{
    add_failed_jobs(2);
    assert_contains(sql_error("select pgjobq.retry('{1,77}')"), "P0002: there is no failed job 77");
    assert_contains(sql_error("select pgjobq.forget('{1,77}')"),
                    "P0002: there is no failed job 77");
    assert_ids("2,1", "pgjobq.list_failed()");
    assert_sql("0|0", "select pgjobq.retry('{}'), pgjobq.forget('{}')");
}

DB_TEST(retry_all_runs_the_same_ids_oldest_first_with_fresh_tries)
{
    sql("select pgjobq.dispatch('job', script('error'), tries => 5, max_exceptions => 2,"
        " retry_for => '1h') from generate_series(1, 3)");
    work("--quiet");
    assert_sql("3", "select pgjobq.retry_all()");
    assert_sql("0|||2", "select distinct attempts, errors, started_at,"
                        " jsonb_array_length(error_history) from pgjobq.jobs");
    work("--quiet");
    assert_sql("{1,2,3}", "select (array_agg(job_id order by started_at))[7:9] from runs");
    assert_sql("12|3", "select count(*), pgjobq.count_failed() from runs");
}

DB_TEST(retry_keeps_options_and_checkpoint_and_the_jobs_limits)
{
    sql("select pgjobq.dispatch('job', '[1]', queue => 'q', overlap_key => 'o', unique_key => 'u');"
        "update pgjobq.jobs set checkpoint = '5'");
    const char *kept = "id, queue, payload, options, checkpoint, gates, dedupe_key, created_at";
    const char *before = sql("select %s from pgjobq.jobs", kept);
    fail_all_jobs();
    assert_sql("1", "select pgjobq.retry('{1}')");
    assert_sql(before, "select %s from pgjobq.jobs", kept);
}

DB_TEST(retry_renews_a_deadline_that_has_passed)
{
    sql("select pgjobq.dispatch('job', '{}', retry_until => now() - interval '1 hour')"
        " from generate_series(1, 2);"
        "update pgjobq.jobs set created_at = now() - interval '3 hours' where id = 2");
    work("--quiet");
    assert_sql("0|2", "select count(*), pgjobq.retry_all() from runs");
    assert_sql("1|\n2|7200",
               "select id, (options -> 'retry_for')::int from pgjobq.jobs order by 1");
    work("--quiet");
    assert_sql("2|0", "select count(*), pgjobq.count_failed() from runs");
}

DB_TEST(job_whose_key_is_held_stays_failed)
{
    for (int i = 0; i < 2; i++) {
        sql("select pgjobq.dispatch('job', '{}', unique_key => 'k')");
        fail_all_jobs();
    }
    assert_sql("1", "select pgjobq.retry_all()");
    assert_ids("1", "pgjobq.jobs");
    assert_contains(sql_error("select pgjobq.retry('{2}')"), "55000: job 2 cannot be retried");
    assert_ids("2", "pgjobq.list_failed()");
}

DB_TEST(retry_all_skips_cancelled_jobs_but_retry_by_id_does_not)
{
    sql("select pgjobq.cancel(array[pgjobq.dispatch('job', '{}')])");
    assert_sql("0", "select pgjobq.retry_all()");
    assert_sql("1", "select pgjobq.retry('{1}')");
}

DB_TEST(retry_of_many_jobs_notifies_once)
{
    add_failed_jobs(25000);
    sql("listen pgjobq");
    assert_sql("12500", "select pgjobq.retry_all('q1')");
    assert_sql("12500|12500", "select count(*), pgjobq.count_failed() from pgjobq.jobs");
    PGnotify *notice = PQnotifies(db());
    ck_assert_ptr_nonnull(notice);
    PQfreemem(notice);
    ck_assert_ptr_null(PQnotifies(db()));
}
