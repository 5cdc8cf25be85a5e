/* Rounds, and reserving ahead. */
#include "support/support.h"

DB_TEST(rounds_that_come_in_pieces_keep_the_order_of_queues_and_jobs)
{
    sql("insert into pgjobq.jobs (queue, type, payload)"
        " select 'q' || n %% 3, case when n %% 5000 = 0 then 'transactional' else 'job' end,"
        "        to_jsonb(repeat('x', case when n %% 7001 = 0 then 300000 else n %% 100 end))"
        " from generate_series(1, 30000) n");
    work("--queue=q0,empty,q1,q2 --quiet");
    assert_sql("30000|30000", "select count(*), count(distinct job_id) from runs");
    assert_sql("",
               "select job_id from (select *, lag(started_at) over (order by queue, job_id)"
               " as before from runs) r where started_at < before or queue <> 'q' || job_id %% 3"
               " or payload_bytes <> 2 + case when job_id %% 7001 = 0 then 300000"
               " else job_id %% 100 end");
}

DB_TEST(a_worker_with_no_other_rights_runs_rounds_of_compressed_payloads)
{
    const char *role = sql("select 'worker_of_' || current_database()");
    sql("create role %s login; select pgjobq.grant_access('%s', 'worker')", role, role);
    sql("select pgjobq.dispatch('job', to_jsonb(repeat('x', 9998))) from generate_series(1, 500)");
    work("--db=user=%s --quiet", role);
    assert_sql("500", "select count(*) from runs where payload_bytes = 10000");
}

/* Too slow for rounds, and quick enough. */
static const char *const warm_ups[] = {"sleep 3", "sleep 0.7"};

DB_TEST_EACH(jobs_reserved_ahead_are_given_back_when_the_runners_stay_busy, warm_ups)
{
    sql("select pgjobq.dispatch('job', script(case when n <= 300 then '%s' else 'wait go' end))"
        " from generate_series(1, 400) n",
        warm_ups[_i]);
    start_worker("--concurrency=4");
    await_sql("304", "select count(*) from runs");
    await_sql("4|96",
              "select count(reserved_by), count(*) filter (where attempts = 0) from pgjobq.jobs");

    write_file("go", "");
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("400|1", "select count(*), max(attempt) from runs");
}

DB_TEST(stopping_gives_back_the_offers_that_outlast_a_round)
{
    sql("select pgjobq.dispatch('job', script('sleep 1')) from generate_series(1, 20000)");
    for (int stops = 1; stops <= 5; stops++) {
        struct program *worker = start_worker("--concurrency=8 --quiet");
        await_sql("t", "select count(*) > %d from runs", 500 * stops);
        kill(worker->pid, SIGTERM);
        ck_assert_int_eq(finish(worker), 0);
    }
    assert_sql("0", "select count(*) from pgjobq.jobs where attempts > 0 or losses > 0");
    assert_sql("20000|20000", "select count(*), count(distinct id)"
                              " from (select id from pgjobq.jobs union all"
                              "       select job_id from runs) everything");
}

DB_TEST(jobs_behind_a_failing_member_are_not_left_waiting)
{
    for (int before = 200; before < 300; before += 20) {
        int64_t batch = sql_int("select pgjobq.batch_open('b')");
        sql("select pgjobq.dispatch('job', script(case n when 1 then 'fail' else 'sleep 0.2' end),"
            "                       batch_id => case when n between 1 and 5 then %d end)"
            " from generate_series(-%d, 7) n",
            (int)batch, before);
        work("--concurrency=4 --quiet");
        assert_sql("0", "select count(*) from pgjobq.jobs");
    }
}

DB_TEST(a_round_keeps_its_time_while_a_piece_is_held_up)
{
    /* The server stops at the one compressed payload, which is in a later piece than job 2,100. */
    sql("create or replace function pgjobq.unpacked_within(payload jsonb, bytes integer)"
        " returns jsonb language sql as 'select payload from pg_advisory_xact_lock(1)';"
        "select pg_advisory_lock(1);"
        "select pgjobq.dispatch('job', case when n = 2700 then to_jsonb(repeat('x', 9000))"
        "                              when n = 2100 then script('wait go') else '{}' end)"
        " from generate_series(1, 3000) n");
    start_worker("--quiet");
    const char *held_up = "exists (select from pg_locks where locktype = 'advisory'"
                          " and waitstart < now() - interval '0.3 s')";
    const char *reserved = "exists (select from pgjobq.jobs where id = 2100 and attempts = 1)";
    await_sql("t", "select %s or %s", held_up, reserved);
    /* On a slow machine the rounds are smaller, and the two jobs may not share one. */
    bool share_a_round = sql_int("select (not %s)::int", reserved);
    write_file("go", "");
    await_sql("t", "select bool_or(waitstart < now() - interval '0.6 s') from pg_locks"
                   " where locktype = 'advisory'");
    if (share_a_round)
        assert_sql("0", "select count(*) from runs where job_id > 2100");

    sql("select pg_advisory_unlock(1)");
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("3000|3000", "select count(*), count(distinct job_id) from runs");
}

DB_TEST(the_job_that_ends_a_round_is_reserved_before_it_starts)
{
    sql("select pgjobq.dispatch(case when n %% 100 = 0 then 'at_most_once' else 'job' end,"
        "                       script(case when n = 500 then 'wait go' else 'ok' end))"
        " from generate_series(1, 600) n");
    start_worker("--quiet");
    await_sql("500", "select count(*) from runs");
    await_sql("101", "select count(*) from pgjobq.jobs");
    assert_sql("500|1", "select id, attempts from pgjobq.jobs where reserved_by is not null");
}

DB_TEST(the_job_that_ends_a_round_is_left_to_others_while_the_runner_is_busy)
{
    sql("select pgjobq.dispatch('job', script(case when n = 300 then 'wait go' else 'ok' end))"
        " from generate_series(1, 300) n;"
        "select pgjobq.dispatch('at_most_once')");
    start_worker("--quiet");
    await_sql("300|1\n301|0", "select id, attempts from pgjobq.jobs order by id limit 3");
    work("--quiet");
    assert_sql("1", "select attempt from runs where job_id = 301");
}

static const char *const prompt_jobs[] = {
    "'job', unique_key => n::text, unique_until_started => true",
    "'job', overlap_key => n::text",
    "'job', batch_id => pgjobq.batch_open('b')",
    "'at_most_once'",
};

DB_TEST_EACH(a_job_that_must_start_at_once_is_not_reserved_ahead, prompt_jobs)
{
    sql("select pgjobq.dispatch('job'); select pgjobq.dispatch(%s) from generate_series(1, 3) n",
        prompt_jobs[_i]);
    assert_sql("1", "select id from pgjobq.claim(1, 1, '{default}', '{job,at_most_once}', '{}', 4,"
                    " 100, alone => true, prompt_types => '{at_most_once}', horizon_ms => 0,"
                    " bookmarks => null) where id is not null");
}
