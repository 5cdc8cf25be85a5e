/* Overlap keys, alone and together with a limiter. */
#include "limits/scenario.h"

#define KEY "overlap_key => 'k'"
#define ORDERED KEY ", overlap_ordered => true"

DB_TEST(jobs_of_any_type_with_one_key_never_run_at_once)
{
    dispatch_many(15, "sleep 3", KEY);
    sql("select pgjobq.dispatch('other', script('sleep 3'), " KEY ") from generate_series(1, 15)");
    for (int i = 0; i < 3; i++)
        start_worker("--concurrency=2 --sleep=60");
    await_sql("0", JOBS_LEFT);
    assert_sql("30|1", "select count(*), max(attempt) from runs");
    assert_sql("1", WITH_RUNS MOST_AT_ONCE);
    await_sql("0", "select count(*) from pgjobq.gate_alarms");
}

DB_TEST(waiting_job_says_why)
{
    dispatch("first", "wait go", KEY);
    int64_t id = dispatch("second", "ok", KEY);
    start_worker("--concurrency=2");
    await_sql("1", JOBS_PARKED);
    assert_contains(sql("select state, reason from pgjobq.job_status where id = %jd", (intmax_t)id),
                    "limited|another job with overlap key \"k\"");
}

DB_TEST(job_in_backoff_lets_others_pass)
{
    dispatch("first", "error", KEY ", tries => 2, backoff => '1h'");
    dispatch("second", "ok", KEY);
    start_worker("--concurrency=2");
    await_sql("first second", TAGS_RUN);
}

DB_TEST(ordered_job_in_backoff_holds_back_its_own_key_and_no_other)
{
    sql("select pgjobq.dispatch('job', tagged('1', 'error', 'ok'), tries => 2, backoff => "
        "'1h', " ORDERED ")");
    dispatch("2", "fail", ORDERED);
    dispatch("3", "ok", ORDERED);
    start_worker("--concurrency=4");
    await_sql("1", "select errors from pgjobq.jobs where id = 1");
    dispatch("other", "ok", "overlap_key => 'other', overlap_ordered => true");
    await_sql("1 other", TAGS_RUN);
    sql("update pgjobq.jobs set available_at = now(), announce = true where id = 1");
    await_sql("1 other 1 2 3", TAGS_RUN);
}

DB_TEST(order_is_by_id_whatever_the_queue_or_delay)
{
    dispatch("1", "ok", ORDERED ", delay => '200 ms'");
    dispatch("2", "ok", ORDERED ", queue => 'low'");
    dispatch("3", "ok", ORDERED);
    start_worker("--queue=default,low --concurrency=3 --sleep=60");
    await_sql("1 2 3", TAGS_RUN);
}

DB_TEST(cancelling_or_deleting_the_first_lets_the_next_go)
{
    dispatch("cancelled", "ok", ORDERED ", delay => '1 hour'");
    dispatch("2", "ok", ORDERED);
    dispatch("deleted", "ok", ORDERED ", delay => '1 hour'");
    dispatch("4", "ok", ORDERED);
    start_worker("--quiet");
    await_sql("2", JOBS_PARKED);
    sql("select pgjobq.cancel('{1}')");
    await_sql("2", JOBS_LEFT);
    sql("delete from pgjobq.jobs where id = 3; select pgjobq.sweep_gates()");
    await_sql("2 4", TAGS_RUN);
}

DB_TEST(job_parked_just_as_the_holder_ends_is_let_out)
{
    PGconn *claim = db_connect("");
    dispatch_many(2, "ok", KEY);
    sql("update pgjobq.jobs set reserved_by = 1 where id = 1");
    sql_on(claim, "begin; select pgjobq.admit('{2}', 1)");
    sql("select pgjobq.end_jobs('{1}', 'succeeded'); select pgjobq.open_gates()");
    sql_on(claim, "commit");
    assert_sql("1", JOBS_PARKED);
    sql("select pgjobq.open_gates()");
    assert_sql("0", JOBS_PARKED);
}

DB_TEST(two_claims_at_once_admit_one_job)
{
    dispatch_many(2, "ok", KEY);
    ck_assert_str_eq(sql_on(db_connect(""), "begin; select pgjobq.admit('{1}', 1)"), "{1}");
    assert_sql("{}", "select pgjobq.admit('{2}', 1)");
}

DB_TEST(worker_refills_its_own_place_and_no_other_without_the_lock)
{
    const char *swap = "begin; select pgjobq.complete(1, 7, null); select pgjobq.admit('{2,3}', 2)";
    PGconn *worker = db_connect("");
    sql("select pgjobq.set_limiter('api', concurrency => 2)");
    dispatch_many(4, "ok", "limiter => 'api'");
    sql("update pgjobq.jobs set reserved_by = 1, token = 7 where id = 1");
    assert_sql("{4}", "begin; select pgjobq.admit('{4}', 1)");
    ck_assert_str_eq(sql_on(worker, "%s", swap), "{}");
    sql_on(worker, "rollback");
    sql("update pgjobq.jobs set reserved_by = 2 where id = 4; commit");
    sql("begin; select pgjobq.lock_gates(gates) from pgjobq.jobs");
    ck_assert_str_eq(sql_on(worker, "%s", swap), "{2}");
}

DB_TEST(jobs_of_a_paused_queue_do_not_starve_their_key)
{
    dispatch("holder", "wait go", KEY);
    dispatch_many(200, "ok", KEY ", queue => 'low'");
    dispatch("last", "ok", KEY ", queue => 'other'");
    start_worker("--queue=default,low,other --concurrency=2 --sleep=60");
    await_sql("201", JOBS_PARKED);
    sql("select pgjobq.pause('low')");
    write_file("go", "");
    await_sql("holder last", TAGS_RUN);
}

DB_TEST(jobs_stopped_by_their_limiter_pass_their_turn_on)
{
    sql("select pgjobq.set_limiter('shut', concurrency => 0)");
    dispatch("holder", "wait go", KEY);
    dispatch_many(20, "ok", KEY ", limiter => 'shut'");
    dispatch("last", "ok", KEY);
    start_worker("--concurrency=2 --sleep=60");
    await_sql("21", JOBS_PARKED);
    write_file("go", "");
    await_sql("holder last", TAGS_RUN);
    sql("select pgjobq.set_limiter('shut', concurrency => 5)");
    await_sql("0", JOBS_LEFT);
}

DB_TEST(overlap_keys_and_a_limiter_hold_together)
{
    sql("select pgjobq.set_limiter('two', concurrency => 2)");
    sql("select pgjobq.dispatch('job', tagged((n %% 3)::text, 'sleep 5'), limiter => 'two', "
        "overlap_key => (n %% 3)::text, overlap_ordered => n %% 3 = 0) from generate_series(1, 60) "
        "n");
    for (int i = 0; i < 2; i++)
        start_worker("--concurrency=3 --sleep=60");
    await_sql("0", JOBS_LEFT);
    assert_sql("2", WITH_RUNS MOST_AT_ONCE);
    assert_sql("0", WITH_RUNS "select count(*) from all_runs a join all_runs b using (tag) "
                              "where a.started_at < b.started_at and (b.started_at < a.ended_at "
                              "or tag = '0' and b.job_id < a.job_id)");
}

DB_TEST(names_cannot_run_into_each_other)
{
    assert_sql("5", "select count(distinct pgjobq.limiter_gate(name, key)) from (values "
                    "('a', 'b\", \"c'), ('a\", \"b', 'c'), ('a', null), ('a', 'null'), "
                    "('a\\', 'null')) as t (name, key)");
}
