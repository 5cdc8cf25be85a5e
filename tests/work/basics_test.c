/* Which jobs a worker takes, in what order, and when it exits. */
#include "support/support.h"

static void dispatch_many(int count, const char *action, const char *queue)
{
    sql("select count(*) from pgjobq.dispatch_many('job', array_fill(script('%s'), array[%d]),"
        " queue => '%s')",
        action, count, queue);
}

DB_TEST(job_runs_once_and_its_row_is_deleted)
{
    int64_t id = sql_int("select pgjobq.dispatch('job', '{\"n\": 1}')");
    assert_sql("1", "select count(*) from pgjobq.jobs");
    work("%s", "");
    assert_sql(formatted("%jd|1|{\"n\": 1}", (intmax_t)id),
               "select job_id, attempt, payload from runs");
    assert_sql("", "select id from pgjobq.jobs union all select id from pgjobq.failed_jobs");
}

DB_TEST(dispatch_that_rolls_back_never_runs)
{
    sql("begin; select pgjobq.dispatch('job', '{}')");
    work("--quiet");
    sql("rollback");
    work("--quiet");
    assert_sql("0|0", "select count(*), (select count(*) from pgjobq.jobs) from runs");
}

static const char *const queue_flags[] = {"--queue=high,low", "--queue high --queue low"};

DB_TEST_EACH(queues_are_worked_in_order_of_priority, queue_flags)
{
    sql("select pgjobq.dispatch('job', tagged('l1'), queue => 'low')");
    sql("select pgjobq.dispatch('job', tagged('h1'), queue => 'high')");
    sql("select pgjobq.dispatch('job', tagged('h2'), queue => 'high')");
    work("%s", queue_flags[_i]);
    assert_sql("h1\nh2\nl1", "select tag from runs order by started_at");
}

/* The job is dispatched while the worker is frozen, so that only rounds lie between the two. */
DB_TEST(high_job_overtakes_a_drain_of_quick_low_jobs)
{
    dispatch_many(8000, "sleep 0.2", "low");
    struct program *worker = start_worker("--queue=high,low");
    await_output(worker, " id=500 ");
    kill(worker->pid, SIGSTOP);
    const char *dispatched =
        sql("select clock_timestamp() from pgjobq.dispatch('a', '{}', queue => 'high')");
    kill(worker->pid, SIGCONT);
    await_output(worker, "high a ");

    /* A round of 10 ms holds 50 of these, and offers up to twice that while its worker lags. */
    ck_assert_int_le(sql_int("select count(*) from runs where started_at > '%s' and started_at <"
                             " (select started_at from runs where queue = 'high')",
                             dispatched),
                     200);
}

DB_TEST(worker_leaves_other_queues_alone)
{
    sql("select pgjobq.dispatch('job', '{}', queue => 'q1')");
    work("--queue=q2");
    assert_sql("0", "select count(*) from runs");
    work("--queue=q1");
    assert_sql("1", "select count(*) from runs");
}

DB_TEST(once_runs_only_the_first_job)
{
    sql("select pgjobq.dispatch('job', tagged('first')), pgjobq.dispatch('job', tagged('second'))");
    run_ok("pgjobq-work --load=$TEST_MODULE --once --concurrency=4");
    assert_sql("first", "select tag from runs");
    assert_sql("second|0|", "select payload->>'tag', attempts, reserved_by from pgjobq.jobs");
}

DB_TEST(once_exits_quietly_on_an_empty_queue)
{
    struct program *worker = run("pgjobq-work --load=$TEST_MODULE --once");
    ck_assert_int_eq(worker->status, 0);
    ck_assert_str_eq(formatted("%s%s", worker->out, worker->err), "");
    assert_sql("0", "select count(*) from pgjobq.workers");
}

static const int job_limits[] = {7, 333};

DB_TEST_EACH(max_jobs_is_exact, job_limits)
{
    dispatch_many(1000, "ok", "default");
    run_ok("pgjobq-work --load=$TEST_MODULE --max-jobs=%d --concurrency=4", job_limits[_i]);
    ck_assert_int_eq(sql_int("select count(*) from runs"), job_limits[_i]);
    ck_assert_int_eq(sql_int("select count(*) from pgjobq.jobs where attempts = 0"),
                     1000 - job_limits[_i]);
}

/* Heartbeats come every second, so the delay is half way between two of them. */
DB_TEST(delayed_job_starts_when_due)
{
    struct program *worker = start_worker("--sleep=60 --max-jobs=1");
    await_output(worker, "ready");
    const char *due =
        sql("select now() + '1.5 s' from pgjobq.dispatch('job', '{}', delay => '1.5 s')");
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("t", "select started_at - '%s' between '0' and '0.45 s' from runs", due);
}

DB_TEST(stop_when_empty_does_not_wait_for_delayed_jobs)
{
    sql("select pgjobq.dispatch('job', '{}', delay => '1 hour')");
    ck_assert_str_eq(work("--sleep=0"), "");
    assert_sql("1", "select count(*) from pgjobq.jobs");
}

DB_TEST(each_job_runs_exactly_once_among_many_workers)
{
    struct program *workers[4];

    dispatch_many(50000, "ok", "default");
    for (int i = 0; i < COUNT(workers); i++)
        workers[i] = start_worker("--concurrency=4 --stop-when-empty --quiet");
    for (int i = 0; i < COUNT(workers); i++)
        ck_assert_int_eq(finish(workers[i]), 0);
    assert_sql("50000|50000", "select count(*), count(distinct job_id) from runs");
    assert_sql("0", "select count(*) from pgjobq.jobs");
}

/* With and without quick jobs first, after which the worker locks more than it can start. */
static const int warm_ups[] = {0, 100};

DB_TEST_EACH(busy_worker_does_not_hoard_the_next_job, warm_ups)
{
    dispatch_many(warm_ups[_i], "ok", "default");
    sql("select pgjobq.dispatch('job', tagged('slow', 'wait go'))");
    sql("select pgjobq.dispatch('job', tagged('next'))");
    start_worker("--quiet");
    await_sql("slow", "select payload->>'tag' from pgjobq.jobs where reserved_by is not null"
                      " and payload ? 'tag'");
    run_ok("pgjobq-work --load=$TEST_MODULE --once");
    assert_sql("next", "select tag from runs where tag is not null and ended_at is not null");
}

DB_TEST(job_without_a_handler_waits_and_others_run)
{
    sql("select pgjobq.dispatch('unknown', '{}'), pgjobq.dispatch('job', '{}')");
    work("--quiet");
    assert_sql("job", "select type from runs");
    assert_sql("unknown|0", "select type, attempts from pgjobq.jobs");
}

DB_TEST(concurrency_is_reached_and_never_passed)
{
    dispatch_many(5, "wait go", "default");
    struct program *worker = start_worker("--concurrency=3 --stop-when-empty");
    await_sql("3", "select count(distinct pid) from runs");
    assert_sql("3", "select count(reserved_by) from pgjobq.jobs");
    write_file("go", "");
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("5|3", "select count(*), count(distinct pid) from runs");
}

DB_TEST(rest_spaces_out_even_quick_jobs)
{
    dispatch_many(15, "ok", "default");
    work("--rest=20ms");
    assert_sql("14|t", "select count(gap), min(gap) >= '20 ms' from"
                       " (select started_at - lag(ended_at) over (order by started_at) as gap"
                       " from runs) as gaps");
}

DB_TEST(no_shortcut_reserves_every_job)
{
    dispatch_many(100, "ok", "default");
    sql("create table unreserved (id bigint);"
        "create function note() returns trigger language plpgsql as"
        " 'begin insert into public.unreserved values (old.id); return null; end';"
        "create trigger note after delete on pgjobq.jobs for each row"
        " when (old.reserved_by is null) execute function note()");
    work("--no-shortcut");
    assert_sql("100|0", "select count(*), (select count(*) from unreserved) from runs");
    dispatch_many(100, "ok", "default");
    work("--quiet");
    assert_sql("t", "select count(*) > 0 from unreserved");
}

static long peak_kb(pid_t pid)
{
    return strtol(run_ok("awk '/^VmHWM/ {print $2}' /proc/%d/status", pid), NULL, 10);
}

DB_TEST(large_payloads_after_tiny_ones_do_not_pile_up_in_memory)
{
    enum { PAYLOAD_KB = 2048 };
    struct program *worker = start_worker("--quiet");
    dispatch_many(2000, "ok", "default");
    await_sql("0", "select count(*) from pgjobq.jobs");
    long before = peak_kb(worker->pid);

    sql("begin; select pgjobq.dispatch('job', '{}') from generate_series(1, 4000);"
        "select pgjobq.dispatch('job', to_jsonb(repeat('x', %d * 1024 - 2)))"
        " from generate_series(1, 40); commit",
        PAYLOAD_KB);
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("40", "select count(*) from runs where payload_bytes = %d * 1024", PAYLOAD_KB);
#ifndef __SANITIZE_ADDRESS__ /* which holds on to freed memory */
    ck_assert_int_lt(peak_kb(worker->pid) - before, 8L * PAYLOAD_KB);
#endif
    ck_assert_int_gt(before, 0);
}
