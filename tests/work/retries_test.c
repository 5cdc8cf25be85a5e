/* The retry policy, from a handler's outcome to the tables. */
#include "support/support.h"

/* Works until no job is left, delayed ones included. */
static void work_off(const char *flags)
{
    struct program *worker = start_worker("%s", flags);
    await_sql("0", "select count(*) from pgjobq.jobs");
    kill(worker->pid, SIGTERM);
    ck_assert_int_eq(finish(worker), 0);
}

static const struct {
    const char *dispatch, *flags, *runs_and_failed;
} budgets[] = {
    {"'job', script('error')", "", "1|1"},
    {"'job', script('return 1')", "--tries=4", "4|1"},
    {"'tries2', script('error')", "--tries=4", "2|1"},
    {"'tries5', script('error')", "--tries=4", "5|1"},
    {"'tries5', script('error'), tries => 3", "--tries=4", "3|1"},
    {"'job', script('error', 'error', 'ok')", "--tries=0 --backoff=1ms", "3|0"},
    {"'job', script('error'), tries => 10, max_exceptions => 3", "", "3|1"},
    {"'job', script('release', 'release', 'release', 'release', 'release', 'error'),"
     " tries => 25, max_exceptions => 3",
     "", "8|1"},
    {"'job', script('release'), tries => 2", "", "2|1"},
    {"'job', script('snooze 10', 'snooze', 'snooze', 'ok'), tries => 1", "", "4|0"},
    {"'job', script('fail'), tries => 5", "", "1|1"},
    {"'job', script('ok'), retry_until => now() - interval '1 s'", "", "0|1"},
    {"'job', script('error'), retry_for => '1 hour', tries => 2", "", "2|1"},
};

DB_TEST_EACH(job_runs_as_often_as_its_policy_allows, budgets)
{
    sql("select pgjobq.dispatch(%s)", budgets[_i].dispatch);
    work_off(budgets[_i].flags);
    assert_sql(budgets[_i].runs_and_failed,
               "select count(*), (select count(*) from pgjobq.failed_jobs) from runs");
}

DB_TEST(retry_for_ends_with_the_error_of_the_handler)
{
    sql("select pgjobq.dispatch('job', script('sleep 400; error own words'), retry_for => '1.1 s',"
        " backoff => '1ms')");
    work_off("--tries=1");
    assert_sql("t", "select count(*) in (2, 3) from runs"); /* 2 on a busy machine */
    assert_sql("own words", "select error from pgjobq.failed_jobs");
}

/* The waits are long, and the test skips each once it has read it. */
static void assert_next_wait(int seconds, const char *flags)
{
    work("%s", flags);
    assert_sql("t",
               "select available_at - (select max(ended_at) from runs)"
               " between '%d s' and interval '%d s' * 1.1 + '30 s' from pgjobq.jobs",
               seconds, seconds);
    sql("update pgjobq.jobs set available_at = now()");
}

DB_TEST(backoff_follows_errors_and_not_releases)
{
    sql("select pgjobq.dispatch('job', script('error', 'release 3000000', 'error'),"
        " backoff => '100,500,1000', tries => 6)");
    const int waits[] = {100, 3000, 500, 1000, 1000};
    for (int i = 0; i < COUNT(waits); i++)
        assert_next_wait(waits[i], "--backoff=7");
    work("--quiet");
    assert_sql("6", "select attempts from pgjobq.failed_jobs");
}

DB_TEST(backoff_of_the_worker_stands_in)
{
    sql("select pgjobq.dispatch('job', script('error'))");
    assert_next_wait(600, "--tries=3 --backoff=10m,1h");
    assert_next_wait(3600, "--tries=3 --backoff=10m,1h");
}

DB_TEST(endless_retries_start_a_second_apart)
{
    sql("select pgjobq.dispatch('job', script('error', 'ok'), tries => 0)");
    work_off("");
    assert_sql("t", "select max(started_at) - min(started_at) > '0.95 s' from runs");
}

DB_TEST(retry_all_gives_the_same_jobs_a_fresh_start)
{
    sql("select pgjobq.dispatch('job', script('error', 'error', 'error', 'ok'), tries => 2,"
        " max_exceptions => 2, retry_for => '1 hour') from generate_series(1, 3)");
    work_off("");
    const char *ids = sql("select id from pgjobq.failed_jobs order by id");
    const char *retried = sql("select clock_timestamp()");

    run_ok("pgjobq retry all");
    assert_sql("3", "select count(*) from pgjobq.jobs where started_at is null");
    work_off("");
    assert_sql(ids,
               "select job_id from runs where attempt = 1 and started_at > '%s'"
               " order by started_at",
               retried);
    assert_sql("12|0", "select count(*), (select count(*) from pgjobq.failed_jobs) from runs");
}

static const char *const verbs[] = {"retry", "forget"};

DB_TEST_EACH(unknown_failed_job_is_a_fault, verbs)
{
    struct program *program = run("pgjobq %s 4711", verbs[_i]);
    ck_assert_int_eq(program->status, 1);
    assert_contains(program->err, "4711");
}

static const char *const poisons[] = {"nul_error", "broken_error", "huge_error"};

DB_TEST_EACH(unsavable_error_text_is_mended, poisons)
{
    sql("select pgjobq.dispatch('job', script(case n when 50 then '%s' else 'ok' end))"
        " from generate_series(1, 100) as n",
        poisons[_i]);
    work("--concurrency=2");
    assert_sql("50|t", "select id, octet_length(error) between 1 and 8192 from pgjobq.failed_jobs");
    assert_sql("100|0", "select count(*), (select count(*) from pgjobq.jobs) from runs");
}

DB_TEST(failed_job_keeps_its_last_ten_errors)
{
    sql("select pgjobq.dispatch('job', script(variadic array_agg('error e' || n)), tries => 12)"
        " from generate_series(1, 12) as n");
    work_off("");
    assert_sql("e12|10|3|e3|e12",
               "select error, jsonb_array_length(error_history), error_history->0->>'attempt',"
               " error_history->0->>'error', error_history->9->>'error' from pgjobq.failed_jobs");
}

static const struct {
    const char *action, *options, *error;
} failures[] = {
    {"error boom", "tries => 2", "boom"},
    {"fail fatal", "tries => 2", "fatal"},
    {"abort", "tries => 1", "SIGABRT"},
    {"hang", "timeout => '100 ms'", "time"},
    {"release", "tries => 1", "released"},
    {"ok", "retry_until => now() - interval '1 s'", "deadline"},
};

DB_TEST_EACH(on_failed_runs_once_after_any_final_failure, failures)
{
    int64_t id = sql_int("select pgjobq.dispatch('hooked', tagged('x', '%s'), queue => 'q', %s)",
                         failures[_i].action, failures[_i].options);
    work_off("--queue=q");
    assert_sql(formatted("q|%jd|x", (intmax_t)id),
               "select queue, payload->'id', payload->'payload'->>'tag' from runs"
               " where type = 'hooked.on_failed'");
    assert_contains(sql("select payload->>'error' from runs where type = 'hooked.on_failed'"),
                    failures[_i].error);
    assert_sql("hooked", "select type from pgjobq.failed_jobs");
}

DB_TEST(on_failed_runs_after_the_third_loss)
{
    sql("insert into pgjobq.jobs (type, losses, started_at) values ('hooked', 3, now())");
    work_off("");
    assert_sql("hooked.on_failed", "select type from runs");
    assert_contains(sql("select error from pgjobq.failed_jobs"), "lost");
}

DB_TEST(on_failed_does_not_run_for_a_job_that_recovers)
{
    sql("select pgjobq.dispatch('hooked', script('error', 'ok'), tries => 2)");
    work_off("");
    assert_sql("hooked\nhooked", "select type from runs");
}

static const struct {
    const char *action, *runs;
} single_runs[] = {{"abort", "1"}, {"hang", "1"}, {"error", "3"}};

DB_TEST_EACH(at_most_once_retries_only_a_run_that_returned, single_runs)
{
    sql("select pgjobq.dispatch('at_most_once', script('%s'))", single_runs[_i].action);
    work_off("--tries=3 --timeout=200ms");
    assert_sql(single_runs[_i].runs, "select count(*) from runs");
    assert_sql("1", "select count(*) from pgjobq.failed_jobs");
}
