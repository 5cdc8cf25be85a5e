/* Debouncing: at most one job runs and one waits, and the last payload wins. */
#include "support/support.h"

#define DISPATCH "select pgjobq.dispatch('job', tagged('%s', '%s'), debounce_key => 'k'%s)"
#define RETRIED ", tries => 2, backoff => '1h'"
#define TAGS_RUN "select string_agg(tag, ' ' order by started_at) from runs"

static int64_t dispatch(const char *tag, const char *action, const char *options)
{
    return sql_int(DISPATCH, tag, action, options);
}

DB_TEST(dispatch_replaces_the_payload_and_pushes_the_start_back)
{
    int64_t id = dispatch("first", "ok", ", delay => '1 min'");
    ck_assert_int_eq(dispatch("last", "ok", ", delay => '1 hour'"), id);
    assert_sql("last|t",
               "select payload ->> 'tag', available_at > now() + '59 min' from pgjobq.jobs");
}

DB_TEST(types_do_not_share_a_key)
{
    dispatch("first", "wait go", "");
    sql("select pgjobq.dispatch('other', tagged('second'), debounce_key => 'k')");
    start_worker("--concurrency=2");
    await_sql("2", "select count(*) from runs");
}

DB_TEST(bulk_dispatch_keeps_the_last_payload)
{
    assert_sql("1\n1\n1", "select pgjobq.dispatch_many('job', '{7,8,9}', debounce_key => 'k')");
    assert_sql("9", "select payload from pgjobq.jobs");
}

DB_TEST(dispatches_during_a_run_give_one_more_run_after_it)
{
    dispatch("first", "wait go", "");
    start_worker("--concurrency=4 --sleep=60");
    await_sql("first", TAGS_RUN);
    for (int i = 1; i <= 50; i++)
        dispatch(formatted("%d", i), "ok", "");
    await_sql("running\nlimited", "select state from pgjobq.job_status order by id");
    write_file("go", "");
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("first 50", TAGS_RUN);
    assert_sql("t", "select max(started_at) >= min(ended_at) from runs");
}

DB_TEST(job_runs_by_its_longest_wait)
{
    start_worker("--sleep=60");
    await((dispatch("x", "ok", ", delay => '1 hour', debounce_max => '300 ms'"),
           sql_int("select count(*) from runs") > 0));
}

DB_TEST(run_starts_after_the_last_dispatch_commits)
{
    PGconn *user = db_connect("");
    dispatch("first", "ok", "");
    sql_on(user, "begin; " DISPATCH, "last", "ok", "");
    sql("select pgjobq.dispatch('job', tagged('plain'))");
    start_worker("--quiet");
    await_sql("plain", TAGS_RUN);
    sql_on(user, "commit");
    await_sql("plain last", TAGS_RUN);
}

DB_TEST(job_in_backoff_takes_the_next_payload)
{
    int64_t id = dispatch("first", "error", RETRIED);
    start_worker("--quiet");
    await_sql("1", "select errors from pgjobq.jobs");
    ck_assert_int_eq(dispatch("last", "ok", RETRIED), id);
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("first last", TAGS_RUN);
}

DB_TEST(waiting_job_replaces_one_that_goes_into_backoff)
{
    dispatch("first", "wait go; error", RETRIED);
    start_worker("--quiet");
    await_sql("first", TAGS_RUN);
    dispatch("last", "ok", ", delay => '1 hour'");
    write_file("go", "");
    await_sql("last", "select payload ->> 'tag' from pgjobq.jobs");
    assert_sql("0", "select count(*) from pgjobq.failed_jobs");
}

DB_TEST(open_dispatch_does_not_hold_up_a_backoff_and_wins_later)
{
    PGconn *user = db_connect("");
    dispatch("first", "wait go; error", RETRIED);
    start_worker("--quiet");
    await_sql("first", TAGS_RUN);
    sql_on(user, "begin; " DISPATCH, "last", "ok", "");
    write_file("go", "");
    await_sql("1", "select errors from pgjobq.jobs");
    sql_on(user, "commit");
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("first last", TAGS_RUN);
}

DB_TEST(job_with_no_successor_is_retried)
{
    dispatch("x", "error", ", tries => 3");
    start_worker("--quiet");
    await_sql("3", "select attempts from pgjobq.failed_jobs");
}
