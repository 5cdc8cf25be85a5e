/* Cancel, clear, pause and restart, with real workers. */
#include "support/support.h"

DB_TEST(cancel_moves_waiting_jobs_to_failed_jobs)
{
    sql("select pgjobq.dispatch('hooked', '{}') from generate_series(1, 3)");
    assert_contains(sql_error("select pgjobq.cancel('{1,77}')"), "P0002: there is no waiting or "
                                                                 "running job 77");
    assert_sql("2", "select pgjobq.cancel('{1,3,3}')");
    assert_sql("1|t\n3|t", "select id, cancelled from pgjobq.failed_jobs order by id");
    assert_sql("2", "select id from pgjobq.jobs");
}

static const char *const hanging_jobs[] = {
    "'job', script('progress 1; hang')",
    "'job', script('sql begin; checkpoint 1; progress 1; hang')",
    "'transactional', script('checkpoint 1; progress 1; hang')",
};

DB_TEST_EACH(cancel_stops_a_running_job_within_two_seconds, hanging_jobs)
{
    sql("select pgjobq.dispatch(%s, tries => 5)", hanging_jobs[_i]);
    struct program *worker = start_worker("--sleep=60");
    await_sql("1", "select progress from pgjobq.jobs");
    const char *asked_at = sql("select now(), pgjobq.cancel('{1}')");
    await_sql("t", "select cancelled from pgjobq.failed_jobs");
    assert_sql("t",
               "select failed_at < split_part('%s', '|', 1)::timestamptz + '2 s'"
               " from pgjobq.failed_jobs",
               asked_at);
    await(!process_exists(sql_int("select pid from runs")));
    ck_assert(is_running(worker));
}

DB_TEST(cancelled_job_of_a_dead_worker_does_not_run_again)
{
    sql("select pgjobq.dispatch('job', script('hang', 'ok'))");
    struct program *worker = start_worker("--lease=1");
    await_sql("1", "select count(*) from runs");
    kill(worker->pid, SIGKILL);
    finish(worker);
    assert_sql("1", "select pgjobq.cancel('{1}')");
    start_worker("--lease=1");
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("t|1", "select cancelled, (select count(*) from runs) from pgjobq.failed_jobs");
}

DB_TEST(clear_deletes_what_matches_and_leaves_running_jobs)
{
    sql("select pgjobq.dispatch('a', script('wait go'))");
    start_worker("--quiet");
    await_sql("1", "select count(*) from runs");
    sql("select pgjobq.dispatch('a', '{}'), pgjobq.dispatch('a', '{}', delay => '1h'),"
        " pgjobq.dispatch('b', '{}'), pgjobq.dispatch('a', '{}', queue => 'q')");
    assert_sql("0", "select pgjobq.clear(older_than => '1h')");
    assert_sql("2|2", "select pgjobq.count_waiting('default', 'a'), pgjobq.clear('default', 'a')");
    assert_sql("2", "select pgjobq.clear()");
    assert_sql("1|0", "select id, pgjobq.count_failed() from pgjobq.jobs");
}

DB_TEST(clear_beside_busy_workers_counts_each_job_once)
{
    sql("select pgjobq.batch_open('b');"
        "select from pgjobq.dispatch_many('job', array_fill(script('sleep 0.5'), '{25000}'),"
        " batch_id => 1); select pgjobq.batch_seal(1)");
    start_worker("--quiet --concurrency=2");
    start_worker("--quiet --concurrency=2");
    await_sql("t", "select succeeded_jobs > 200 from pgjobq.batches");
    int cleared = (int)sql_int("select pgjobq.clear()");
    await_sql("100", "select progress from pgjobq.batches");
    assert_sql(formatted("%d|%d", cleared, 25000 - cleared),
               "select skipped_jobs, succeeded_jobs from pgjobq.batches");
    ck_assert_int_eq(sql_int("select count(*) from runs"), 25000 - cleared);
}

DB_TEST(paused_queue_waits_until_it_is_resumed)
{
    assert_sql("t|f", "select pgjobq.pause('high'), pgjobq.pause('high')");
    sql("select pgjobq.dispatch('a', '{}', queue => 'high'), pgjobq.dispatch('b', '{}')");
    start_worker("--queue=high,default --sleep=60");
    await_sql("a", "select type from pgjobq.jobs");
    assert_sql("b", "select type from runs");
    assert_sql("t|f", "select pgjobq.resume('high'), pgjobq.resume('high')");
    await_sql("2", "select count(*) from runs");
}

DB_TEST(restart_stops_the_workers_that_it_counts)
{
    struct program *worker = start_worker("--sleep=60");
    await_sql("1", "select count(*) from pgjobq.workers");
    assert_sql("1", "select pgjobq.restart()");
    ck_assert_int_eq(finish(worker), 0);
}
