/* Named limiters: concurrency, rates and holds. */
#include "limits/scenario.h"

#define API "limiter => 'api'"
#define KEY(key) API ", limiter_key => '" key "'"

static void set_limiter(const char *limits)
{
    sql("select pgjobq.set_limiter('api', %s)", limits);
}

DB_TEST(concurrency_holds_across_workers)
{
    set_limiter("concurrency => 3");
    dispatch_many(60, "sleep 20", API);
    for (int i = 0; i < 4; i++)
        start_worker("--concurrency=3 --sleep=60");
    await_sql("0", JOBS_LEFT);
    assert_sql("60", "select count(*) from runs");
    assert_sql("3", WITH_RUNS MOST_AT_ONCE);
}

DB_TEST(dead_holders_place_is_freed_with_its_job)
{
    set_limiter("concurrency => 3");
    dispatch_many(6, "wait go", API);
    struct program *doomed = start_worker("--concurrency=4 --lease=1");
    await_sql("3", "select count(*) from runs");
    for (int i = 0; i < 3; i++)
        start_worker("--concurrency=2");
    kill(doomed->pid, SIGKILL);
    await_sql("6", "select count(*) from runs");
    await_sql("3|3", "select running, waiting from pgjobq.limiter_status");
    write_file("go", "");
    await_sql("0", JOBS_LEFT);
    assert_sql("9", "select count(*) from runs");
}

/* A busy machine can delay any handler, so each window is measured from a reservation. */
DB_TEST(no_window_holds_more_starts_than_the_rate)
{
    sql("create table reserved (at timestamptz); "
        "create function note() returns trigger language plpgsql as "
        "'begin insert into public.reserved values (new.reserved_at); return null; end'; "
        "create trigger note after update of reserved_at on pgjobq.jobs "
        "for each row execute function note()");
    set_limiter("rate => 10, per => '400 ms'");
    for (int i = 0; i < 4; i++)
        start_worker("--concurrency=2 --sleep=60");
    await_sql("4", "select count(*) from pgjobq.workers");
    dispatch_many(3, "ok", API);
    dispatch_many(37, "ok", API ", delay => '250 ms'");
    await_sql("0", JOBS_LEFT);
    assert_sql("40|0", "select count(*), (select count(*) from pgjobq.failed_jobs) from runs");
    assert_sql("t", "select min(started - reserved) >= '400 ms' from unnest("
                    "array(select started_at from runs order by 1 offset 10), "
                    "array(select at from reserved order by 1)) as t (started, reserved)");
}

DB_TEST(rate_opens_while_earlier_jobs_still_run)
{
    set_limiter("rate => 2, per => '100 ms'");
    dispatch_many(6, "wait go", API);
    start_worker("--concurrency=6 --sleep=60");
    await_sql("6", "select count(*) from runs");
    await_sql("0", "select pgjobq.sweep_gates(); select count(*) from pgjobq.limiter_starts");
}

DB_TEST(backlog_on_a_full_key_is_parked_and_another_key_goes_on)
{
    set_limiter("rate => 1, per => '1 hour'");
    dispatch_many(10000, "ok", KEY("full"));
    dispatch("other", "ok", KEY("other"));
    start_worker("--sleep=60");
    await_sql("other", TAGS_RUN);
    await_sql("9999|9999", "select count(*), count(waits_for) from pgjobq.jobs");
    await_sql("t", "select min(wake_at) > now() + '59 min' from pgjobq.gate_alarms");
    assert_contains(sql("select reason from pgjobq.job_status where id = 2"),
                    "limiter \"api\", key \"full\", has used its rate of 1 per");
}

DB_TEST(change_takes_effect_while_workers_run)
{
    set_limiter("concurrency => 1");
    dispatch_many(4, "wait go", API);
    start_worker("--concurrency=4 --sleep=60");
    await_sql("1|3", "select running, waiting from pgjobq.limiter_status");
    set_limiter("concurrency => 2");
    await_sql("2|2", "select running, waiting from pgjobq.limiter_status");
    sql("update pgjobq.limiters set concurrency = null");
    await_sql("4", "select count(*) from runs");
}

DB_TEST(open_change_does_not_hold_up_workers)
{
    set_limiter("concurrency => 1");
    dispatch_many(4, "ok", API);
    sql_on(db_connect(""), "begin; select pgjobq.set_limiter('api', 2), pgjobq.cancel('{4}'), "
                           "pgjobq.hold_limiter('api', '1 hour')");
    start_worker("--concurrency=2");
    await_sql("1", JOBS_LEFT);
}

DB_TEST(misspelt_limiter_is_refused)
{
    set_limiter("concurrency => 1");
    assert_contains(sql_error("select pgjobq.dispatch('job', '{}', limiter => 'apj')"),
                    "there is no limiter \"apj\"");
    assert_sql("0", JOBS_LEFT);
}

DB_TEST(removed_limiter_holds_its_jobs_until_it_is_back)
{
    set_limiter("concurrency => 1");
    dispatch("x", "ok", API);
    sql("select pgjobq.remove_limiter('api')");
    start_worker("--sleep=60");
    await_sql("limited", "select state from pgjobq.job_status");
    assert_contains(sql("select reason from pgjobq.job_status"), "\"api\" does not exist");
    set_limiter("concurrency => 1");
    await_sql("x", TAGS_RUN);
}

DB_TEST(retried_job_is_limited_again)
{
    set_limiter("rate => 1, per => '1 hour'");
    dispatch("x", "error", API);
    start_worker("--quiet");
    await_sql("1", "select pgjobq.retry_all()");
    await_sql("limited", "select state from pgjobq.job_status");
}

DB_TEST(hold_on_one_key_ends_by_itself)
{
    set_limiter("concurrency => 5");
    sql("create table began as select clock_timestamp() as at");
    sql("select pgjobq.hold_limiter('api', '300 ms', 'held')");
    dispatch("held", "ok", KEY("held"));
    start_worker("--sleep=60");
    await_sql("t", "select started_at >= at + '300 ms' from runs, began");
}

DB_TEST(hold_on_every_key_can_be_lifted)
{
    set_limiter("concurrency => 5");
    sql("select pgjobq.hold_limiter('api', '1 hour'), pgjobq.hold_limiter('api', '1 hour', 'b')");
    dispatch("a", "ok", KEY("a"));
    dispatch("b", "ok", KEY("b"));
    start_worker("--sleep=60");
    await_sql("2|t|1", "select waiting, held_until > now(), held_keys from pgjobq.limiter_status");
    sql("select pgjobq.hold_limiter('api', '0')");
    await_sql("a b", TAGS_RUN);
}

DB_TEST(errors_in_a_row_hold_their_key)
{
    const char *actions[] = {"error", "ok", "error", "error", "ok"};
    set_limiter("concurrency => 1, max_errors => 2, hold_for => '1 hour'");
    for (int i = 0; i < COUNT(actions); i++)
        dispatch(actions[i], actions[i], KEY("down"));
    dispatch("up", "ok", KEY("up"));
    start_worker("--quiet");
    await_sql("error ok error error up", TAGS_RUN);
    assert_contains(sql("select reason from pgjobq.job_status where id = 5"), "is held until");
}

static const struct {
    const char *call, *error;
} refusals[] = {
    {"set_limiter('', 1)", "22023: "},
    {"set_limiter('api', -1)", "22023: concurrency must be from 0"},
    {"set_limiter('api', rate => 1, per => '0')", "22023: per must be from"},
    {"set_limiter('api', per => '1 s')", "22023: per needs a rate"},
    {"set_limiter('api', hold_for => '1 s')", "22023: hold_for needs max_errors"},
    {"hold_limiter('api', '-1 s')", "22023: the duration of a hold"},
    {"hold_limiter('api', null)", "22023: a hold needs a duration"},
    {"hold_limiter('api', '1 s')", "P0002: there is no limiter \"api\""},
    {"remove_limiter('api')", "P0002: there is no limiter \"api\""},
};

DB_TEST(bad_calls_are_refused_with_the_cause)
{
    for (int i = 0; i < COUNT(refusals); i++)
        assert_contains(sql_error("select pgjobq.%s", refusals[i].call), refusals[i].error);
}
