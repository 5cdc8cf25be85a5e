/* What the views tell an operator. */
#include "support/support.h"

static void assert_status(int id, const char *state, const char *reason)
{
    await_sql(state, "select state from pgjobq.job_status where id = %d", id);
    assert_contains(sql("select reason from pgjobq.job_status where id = %d", id), reason);
}

static int dispatch(const char *arguments)
{
    return (int)sql_int("select pgjobq.dispatch(%s)", arguments);
}

DB_TEST(job_status_tells_every_state_and_why)
{
    sql("select pgjobq.pause('resting'), pgjobq.set_limiter('shut', concurrency => 0)");
    start_worker("--queue=default,resting --name=ann");
    assert_status(dispatch("'job', '{}', keep_for => '1h'"), "finished", "succeeded");
    assert_status(dispatch("'job', script('error boom')"), "failed", "boom");
    assert_status(dispatch("'job', '{}', limiter => 'shut'"), "limited", "limiter \"shut\"");
    assert_status(dispatch("'job', script('error oops'), tries => 2, backoff => '1h'"), "delayed",
                  "oops");
    assert_status(dispatch("'job', '{}', queue => 'resting'"), "paused", "\"resting\"");
    assert_status(dispatch("'job', '{}', queue => 'lonely'"), "no_worker", "\"lonely\"");
    assert_status(dispatch("'strange', '{}'"), "no_handler", "\"strange\"");
    assert_status(dispatch("'job', script('wait go')"), "running", "ann");
    assert_status(dispatch("'job', '{}'"), "ready", "\"default\"");
    sql("select pgjobq.chain('[{\"type\": \"a\"}, {\"type\": \"b\"}]')");
    int first = (int)sql_int("select id from pgjobq.jobs where type = 'a'");
    int second = (int)sql_int("select id from pgjobq.jobs where type = 'b'");
    assert_status(second, "waiting", formatted("job %d", first));

    assert_sql("default|3|1|1|1|2|1|f\nlonely|1|0|0|0|0|0|f\nresting|1|0|0|0|0|1|t",
               "select queue, ready, delayed, running, failed, waiting, workers, paused"
               " from pgjobq.queue_stats");
    assert_sql("ann|1|t", "select name, running, alive from pgjobq.worker_status");
    assert_sql("no_handler|default|strange\nno_worker|lonely|",
               "select kind, queue, type from pgjobq.warnings order by 1");
}

DB_TEST(follower_of_a_failed_job_waits_for_its_retry)
{
    sql("select pgjobq.chain(jsonb_build_array(jsonb_build_object('type', 'a', 'payload',"
        " script('error')), '{\"type\": \"b\"}'::jsonb))");
    int second = (int)sql_int("select id from pgjobq.jobs where type = 'b'");
    work("--quiet");
    assert_status(second, "waiting", "retried");
}

DB_TEST(silent_worker_serves_no_queue)
{
    sql("insert into pgjobq.workers (queues, types, heartbeat_at)"
        " values ('{default}', '{job}', now() - interval '1 min')");
    assert_status(dispatch("'job', '{}', run_at => now() - interval '1h'"), "no_worker", "live");
    assert_sql("0|1", "select workers, extract(hour from oldest_ready) from pgjobq.queue_stats");
    assert_sql("f", "select alive from pgjobq.worker_status");
    assert_sql("no_worker\nsilent_worker", "select kind from pgjobq.warnings order by 1");
}

DB_TEST(transaction_that_holds_back_vacuum_is_warned_of)
{
    PGconn *old = db_connect("");

    sql_on(old, "begin isolation level repeatable read; select 1");
    assert_sql("", "select kind from pgjobq.warnings");
    sql("do 'begin for i in 1..%d loop perform txid_current(); commit; end loop; end'", 100001);
    assert_contains(sql("select message from pgjobq.warnings where kind = 'old_transaction'"),
                    formatted("pid %d ", PQbackendPID(old)));
}

DB_TEST(huge_queue_is_estimated_and_small_ones_stay_exact)
{
    sql("insert into pgjobq.jobs (queue, type, announce, available_at, waits_for)"
        " select case when n %% 10000 < 3 then 'small' else 'huge' end, 'job', null,"
        " now() + (n %% 10000 = 1)::int * interval '1h', case n %% 10000 when 2 then 'job 0' end"
        " from generate_series(1, 350000) n");
    assert_sql("35|35|35|f", "select ready, delayed, waiting, estimated from pgjobq.queue_stats"
                             " where queue = 'small'");
    assert_sql("t|t", "select ready between 320000 and 380000, estimated from pgjobq.queue_stats"
                      " where queue = 'huge'");
}

static void add_failures(int first_id, int last_id, const char *error)
{
    sql("insert into pgjobq.failed_jobs (id, created_at, attempts, queue, type, payload, error)"
        " select n, now(), 1, 'q', 'a', '{}', %s from generate_series(%d, %d) n",
        error, first_id, last_id);
}

DB_TEST(failures_are_grouped_by_error_without_their_ids)
{
    add_failures(1, 3, "'no order ' || 5000 + n || e'\\ntrace ' || n");
    add_failures(4, 5, "'HTTP 500'");
    add_failures(6, 6, "'HTTP 404'");
    assert_sql("no order #|3|{3,2,1}|f\nHTTP 500|2|{5,4}|f\nHTTP 404|1|{6}|f",
               "select error, jobs, latest_ids, estimated from pgjobq.failure_groups");
}

DB_TEST(new_failure_shows_beside_a_flood_of_old_ones)
{
    add_failures(1, 50000, "'flood'");
    add_failures(50001, 50001, "'new'");
    assert_sql("flood|t|t\nnew|f|f", "select error, jobs between 40000 and 60000, estimated"
                                     " from pgjobq.failure_groups");
}

DB_TEST(search_finds_a_type_wherever_its_jobs_are)
{
    sql("select pgjobq.dispatch('a', script('result 7'), keep_for => '1h'),"
        " pgjobq.dispatch('a', script('error')), pgjobq.dispatch('b', script('error')),"
        " pgjobq.dispatch('a', '{}', delay => '1h')");
    work("--quiet");
    assert_sql("4|delayed|\n2|failed|\n1|finished|7",
               "select id, state, result from pgjobq.search_jobs('a')");
    assert_sql("2", "select id from pgjobq.search_jobs('a', before_id => 4, max_rows => 1)");
}

DB_TEST(history_counts_runs_by_queue_and_type)
{
    sql("select pgjobq.dispatch('a', script('sleep 30')),"
        " pgjobq.dispatch('b', script('error'), tries => 3)");
    work("--quiet");
    assert_sql("10|1|2|1|4", "select count(*), sum(succeeded), sum(retried), sum(failed), sum(runs)"
                             " from pgjobq.throughput('10 min')");
    assert_sql("1|t", "select runs, avg_run_ms >= 30 from pgjobq.throughput(type => 'a')"
                      " where runs > 0");
}

DB_TEST(workers_prune_old_history_finished_jobs_and_limiter_keys)
{
    sql("select pgjobq.dispatch('a', keep_for => '1 ms'), pgjobq.dispatch('b', keep_for => '1 h'),"
        " pgjobq.set_limiter('l'), pgjobq.hold_limiter('l', '1 ms', 'old'),"
        " pgjobq.hold_limiter('l', '1 h', 'new')");
    work("--quiet");
    sql("update pgjobq.history set minute = minute - interval '8 days' where type = 'a';"
        "update pgjobq.milestones set at = '-infinity' where name = 'sweep'");
    start_worker("--quiet");
    await_sql("b", "select distinct type from pgjobq.history");
    assert_sql("b", "select type from pgjobq.finished_jobs");
    assert_sql("new", "select gate::jsonb ->> 2 from pgjobq.limiter_keys");
}

DB_TEST(everything_in_the_schema_has_a_comment)
{
    assert_sql("", "select oid::regclass::text from pg_class"
                   " where relnamespace = 'pgjobq'::regnamespace and relkind in ('r', 'v')"
                   " and obj_description(oid, 'pg_class') is null"
                   " union all select relname || '.' || attname"
                   " from pg_class c join pg_attribute on attrelid = c.oid"
                   " where relnamespace = 'pgjobq'::regnamespace and relkind in ('r', 'v')"
                   " and attnum > 0 and not attisdropped and col_description(c.oid, attnum) is null"
                   " union all select proname from pg_proc"
                   " where pronamespace = 'pgjobq'::regnamespace"
                   " and obj_description(oid, 'pg_proc') is null");
}
