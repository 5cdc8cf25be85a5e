/* Handlers that hang or crash, and workers that die. */
#include "support/support.h"

static void await_end_of_all_that_ran(void)
{
    char *pids = kept(strdup(sql("select pid from runs union select child from runs")));
    for (char *pid; (pid = strtok_r(pids, "\n", &pids));)
        await(!process_exists((pid_t)strtol(pid, NULL, 10)));
}

DB_TEST(timeout_kills_handler_and_children_and_worker_lives_on)
{
    sql("select pgjobq.dispatch('job', script('spawn; hang'), timeout => '200 ms', tries => 3)");
    struct program *worker = start_worker("--quiet");
    await_sql("3", "select attempts from pgjobq.failed_jobs");
    assert_contains(sql("select error from pgjobq.failed_jobs"), "timed out");
    assert_sql("3|t", "select count(child), max(started_at) - min(started_at)"
                      " between '0.35 s' and '1.9 s' from runs");
    await_end_of_all_that_ran();

    sql("select pgjobq.dispatch('job', tagged('after'))");
    await_sql("after", "select tag from runs where ended_at is not null");
    ck_assert(is_running(worker));
}

static const struct {
    const char *dispatch, *flags;
} single_timeouts[] = {
    {"'job', script('hang'), timeout => '100 ms', tries => 3, fail_on_timeout => true",
     "--stop-when-empty"},
    {"'job', script('hang')", "--once --timeout=100ms"},
    {"'hasty', script('hang')", "--once --timeout=0"},
};

DB_TEST_EACH(timeout_fails_the_job_after_one_run, single_timeouts)
{
    sql("select pgjobq.dispatch(%s)", single_timeouts[_i].dispatch);
    run_ok("pgjobq-work --load=$TEST_MODULE %s", single_timeouts[_i].flags);
    assert_sql("1|1", "select count(*), (select count(*) from pgjobq.failed_jobs) from runs");
}

DB_TEST(timeout_of_zero_on_the_job_lifts_that_of_the_worker)
{
    sql("select pgjobq.dispatch('job', script('sleep 200'), timeout => '0')");
    assert_contains(work("--timeout=20ms"), "DONE");
}

DB_TEST(late_kill_never_hits_the_next_job)
{
    sql("select pgjobq.dispatch('a', script('sleep ' || 8.5 + n / 50.0), timeout => '10 ms'),"
        " pgjobq.dispatch('b', script('sleep 2')) from generate_series(1, 150) as n");
    work("--concurrency=2");
    assert_sql("150|150", "select count(*), count(ended_at) from runs where type = 'b'");
    assert_sql("a", "select distinct type from pgjobq.failed_jobs");
    assert_sql("0", "select count(*) from pgjobq.jobs");
}

static const struct {
    const char *action, *cause;
} crashes[] = {
    {"segfault", "SIGSEGV"}, {"abort", "SIGABRT"}, {"exit 0", "status 0"}, {"exit 3", "status 3"}};

DB_TEST_EACH(crash_is_named_and_spares_other_jobs, crashes)
{
    sql("select pgjobq.dispatch('job', script(case n when 100 then '%s' else 'ok' end))"
        " from generate_series(1, 200) as n",
        crashes[_i].action);
    const char *log = work("--concurrency=2");
    assert_sql("100", "select id from pgjobq.failed_jobs");
    assert_contains(sql("select error from pgjobq.failed_jobs"), crashes[_i].cause);
    assert_sql("200|200", "select count(*), count(distinct job_id) from runs");
    write_file("log", log);
    ck_assert_str_eq(run_ok("wc -l <log"), "200\n");
}

DB_TEST(runner_killed_while_idle_is_replaced)
{
    sql("select pgjobq.dispatch('job', '{}')");
    struct program *worker = start_worker("--max-jobs=2");
    await_output(worker, "DONE");
    pid_t runner = (pid_t)sql_int("select pid from runs");
    kill(runner, SIGKILL);
    await(!process_exists(runner));
    sql("select pgjobq.dispatch('job', '{}')");
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("2|0", "select count(*), (select count(*) from pgjobq.failed_jobs) from runs");
}

DB_TEST(memory_replaces_only_a_runner_that_has_grown)
{
    sql("select pgjobq.dispatch('job', script(action))"
        " from unnest('{ok, grow 150, ok, ok}'::text[]) as action");
    work("--memory=120");
    assert_sql("2\n2", "select count(ended_at) from runs group by pid");
    assert_sql("0", "select count(*) from pgjobq.failed_jobs");
}

DB_TEST(killed_worker_leaves_no_process_and_its_job_runs_elsewhere)
{
    sql("select pgjobq.dispatch('job', script('spawn; hang', 'ok'), timeout => '10 h')");
    struct program *doomed = start_worker("--lease=1");
    await_sql("1", "select count(child) from runs");
    kill(doomed->pid, SIGKILL);
    await_end_of_all_that_ran();

    run_ok("pgjobq-work --load=$TEST_MODULE --max-jobs=1");
    assert_sql("1\n1", "select attempt from runs");
    assert_sql("", "select id from pgjobq.jobs union all select id from pgjobq.failed_jobs");
}

static bool second_run_came_after_a_start_by_cron(void)
{
    work("--quiet");
    return sql_int("select count(*) from runs") == 2;
}

DB_TEST(workers_that_exit_at_once_still_recover_jobs)
{
    sql("select pgjobq.dispatch('job', script('kill_worker', 'ok'))");
    ck_assert_int_eq(finish(start_worker("--lease=500ms")), 128 + SIGKILL);
    await(second_run_came_after_a_start_by_cron());
    assert_sql("0", "select count(*) from pgjobq.jobs");
}

DB_TEST(at_most_once_job_fails_with_its_worker)
{
    sql("select pgjobq.dispatch('at_most_once', script('kill_worker'), tries => 5)");
    ck_assert_int_eq(finish(start_worker("--lease=1")), 128 + SIGKILL);
    start_worker("--lease=1");
    await_sql("1", "select count(*) from pgjobq.failed_jobs");
    assert_sql("1", "select count(*) from runs");
}

DB_TEST(job_that_outlasts_three_leases_runs_once)
{
    sql("select pgjobq.dispatch('a', script('sleep 3200')),"
        " pgjobq.dispatch('b', script('sleep 3200'))");
    start_worker("--lease=1");
    start_worker("--lease=1h");
    await_sql("2", "select count(*) from runs");
    start_worker("--lease=1 --concurrency=2");
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("2|2", "select count(*), count(ended_at) from runs");
}

DB_TEST(late_outcome_of_a_thawed_worker_changes_nothing)
{
    sql("select pgjobq.dispatch('hooked', script('wait go; error late', 'ok'))");
    struct program *frozen = start_worker("--lease=1");
    await_sql("1", "select count(*) from runs");
    kill(frozen->pid, SIGSTOP);
    run_ok("pgjobq-work --load=$TEST_MODULE --max-jobs=1");
    write_file("go", "");
    await_sql("2", "select count(ended_at) from runs");

    kill(frozen->pid, SIGCONT);
    await_output(frozen, "DROPPED");
    assert_sql("", "select id from pgjobq.jobs union all select id from pgjobq.failed_jobs");
    sql("select pgjobq.dispatch('job', '{}')");
    await_output(frozen, "DONE");
}

DB_TEST(late_outcome_does_not_end_the_run_of_another_worker)
{
    sql("select pgjobq.dispatch('job', script('wait go; fail late', 'wait again'))");
    struct program *frozen = start_worker("--lease=1");
    await_sql("1", "select count(*) from runs");
    kill(frozen->pid, SIGSTOP);
    struct program *other = start_worker("--max-jobs=1");
    await_sql("2", "select count(*) from runs");
    write_file("go", "");
    await_sql("1", "select count(ended_at) from runs");

    kill(frozen->pid, SIGCONT);
    await_output(frozen, "DROPPED");
    assert_sql("1|0", "select count(reserved_by), pgjobq.count_failed() from pgjobq.jobs");
    write_file("again", "");
    await_output(other, "DONE");
}

DB_TEST(quick_job_that_kills_its_worker_is_cornered)
{
    sql("select pgjobq.dispatch('job', script(case n when 2500 then 'kill_worker' else 'ok' end))"
        " from generate_series(1, 5000) as n");
    for (int restarts = 0; sql_int("select count(*) from pgjobq.jobs") > 0; restarts++) {
        ck_assert_int_le(restarts, 20);
        finish(start_worker("--concurrency=4 --stop-when-empty --quiet"));
        /* Skips the wait for the dead worker's lease. */
        sql("update pgjobq.workers set heartbeat_at = now() - lease, suspected_at = now() - lease");
    }
    assert_sql("2500", "select id from pgjobq.failed_jobs");
    assert_sql("4999", "select count(distinct job_id) from runs where ended_at is not null");
}
