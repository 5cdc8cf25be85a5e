/* Databases that are set up oddly, and what their administrators do to them. */
#include "faults/faults.h"

#include <unistd.h>

/* One of each kind. With --tries=2 they make 320 runs, and one job fails. */
static void add_every_kind(void)
{
    sql("create table writes (id bigint)");
    sql("select pgjobq.set_limiter('l', concurrency => 1, rate => 1000)");
    add_jobs(300, "job", "ok");
    add_jobs(2, "transactional", "sql insert into public.writes values ($1)");
    sql("select pgjobq.dispatch('hooked', script('error'), backoff => '10ms',"
        " retry_until => now() + interval '1 day', tries => 2)");
    sql("select pgjobq.dispatch('b', '{}', limiter => 'l', keep_for => '1 day 2 h', timeout => '1 "
        "h',"
        " unique_key => n::text) from generate_series(1, 4) n");
    sql("select pgjobq.dispatch_batch('b', 'c', array_fill('{}'::jsonb, array[5]),"
        " on_success => 'on_success', on_finish => 'on_finish')");
    sql("select pgjobq.chain('[{\"type\": \"a\"}, {\"batch\": [{\"type\": \"a\"}, {\"type\": "
        "\"a\"}]},"
        " {\"type\": \"a\"}]')");
}

static void await_every_kind(void)
{
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("320|319", "select count(*), count(distinct job_id) from runs");
    assert_sql("hooked|2", "select type, attempts from pgjobq.failed_jobs");
    assert_sql("2", "select count(*) from writes");
    assert_sql("4", "select count(*) from pgjobq.finished_jobs"
                    " where expires_at = finished_at + interval '26 h'");
    assert_sql("100\n100", "select progress from pgjobq.batches");
}

static void set_defaults(const char *settings)
{
    for (char *rest = kept(strdup(settings)); rest;)
        sql("alter database test set %s", strsep(&rest, ";"));
}

static void stop_quietly(struct program *worker)
{
    kill(worker->pid, SIGTERM);
    ck_assert_int_eq(finish(worker), 0);
    ck_assert_str_eq(worker->err, "");
}

static const char *const odd_defaults[] = {
    "default_transaction_isolation = serializable; search_path = nowhere",
    "default_transaction_isolation = 'repeatable read'; datestyle = 'SQL, DMY';"
    "intervalstyle = sql_standard; timezone = 'Asia/Kolkata'; extra_float_digits = -10",
    "datestyle = German; intervalstyle = iso_8601; timezone = 'Pacific/Chatham';"
    "client_encoding = LATIN1; standard_conforming_strings = off; array_nulls = off;"
    "transform_null_equals = on; quote_all_identifiers = on; client_min_messages = debug1",
};

DB_TEST_EACH(odd_defaults_change_nothing, odd_defaults)
{
    set_defaults(odd_defaults[_i]);
    sql("drop schema pgjobq cascade");
    run_ok("pgjobq migrate");
    add_every_kind();
    struct program *workers[] = {start_worker("--concurrency=2 --quiet"),
                                 start_worker("--concurrency=2 --quiet")};
    await_every_kind();
    for (int i = 0; i < COUNT(workers); i++)
        stop_quietly(workers[i]);

    run_ok("pgjobq dispatch job '\"\\\\ é\"' --delay=25h --queue=later && pgjobq status &&"
           " pgjobq failed && pgjobq retry all && pgjobq schedule add s '30 2 * * *' job");
    assert_sql("\\ é|25", "select payload #>> '{}', round(extract(epoch from available_at - now())"
                          " / 3600) from pgjobq.jobs where queue = 'later'");
    assert_sql("02:30:00", "select next_run_at::time from pgjobq.schedules");
}

DB_TEST(timeouts_of_the_database_leave_workers_alone)
{
    set_defaults("idle_session_timeout = 400; idle_in_transaction_session_timeout = 400;"
                 "statement_timeout = 400; lock_timeout = 1");
    add_jobs(1, "job", "wait go");
    struct program *worker = start_worker("--quiet");
    await_sql("1", "select count(*) from runs");
    const char *sessions = "select array_agg(pid order by pid) from pg_stat_activity"
                           " where datname = current_database() and backend_type ~ 'client'";
    const char *before = sql("%s", sessions);
    sql("begin; lock pgjobq.workers; select pg_sleep(1.5); commit");
    write_file("go", "");
    add_jobs(500, "job", "ok");
    await_each_ran_once(501);
    assert_sql(before, "%s", sessions);
    stop_quietly(worker);
}

static const char *const sweeping_changes[] = {
    "update pgjobq.jobs set available_at = available_at - interval '1 s'",
    "update pgjobq.jobs set payload = payload || '{\"n\": 1}' where id in"
    " (select id from pgjobq.jobs order by id desc for update)",
    "lock pgjobq.jobs",
};

DB_TEST(changing_every_row_under_workers_repeats_nothing)
{
    add_jobs(3000, "job", "sleep 0.3");
    add_jobs(100, "other", "sleep 10");
    struct program *workers[] = {start_worker("--concurrency=2 --quiet"),
                                 start_worker("--concurrency=2 --quiet")};
    for (int turn = 0; sql_int("select count(*) from pgjobq.jobs") > 0; turn++) {
        sql("begin; %s; commit", sweeping_changes[turn % COUNT(sweeping_changes)]);
        usleep(50000);
    }
    await_each_ran_once(3100);
    for (int i = 0; i < COUNT(workers); i++)
        stop_quietly(workers[i]);
}

static const char *const removals[] = {"delete from pgjobq.jobs", "truncate pgjobq.jobs"};

DB_TEST_EACH(removing_every_row_stops_the_runs_and_the_worker_goes_on, removals)
{
    add_jobs(1, "other", "hang");
    add_jobs(20000, "job", "sleep 0.3");
    struct program *worker = start_worker("--concurrency=2 --lease=1 --quiet");
    await_sql("t", "select count(*) > 300 from runs");
    sql("%s", removals[_i]);
    pid_t hung = (pid_t)sql_int("select pid from runs where type = 'other'");
    await(!process_exists(hung));
    add_jobs(1, "a", "ok");
    await_sql("1", "select count(*) from runs where type = 'a'");
    assert_sql("", "select error from pgjobq.failed_jobs");
    stop_quietly(worker);
}

DB_TEST(job_copied_back_by_hand_can_fail_again)
{
    sql("select pgjobq.dispatch('job', script('fail first', 'fail second'))");
    work("--quiet");
    sql("insert into pgjobq.jobs (id, type, payload)"
        " select id, type, payload from pgjobq.failed_jobs");
    work("--quiet");
    assert_sql("1|second", "select id, error from pgjobq.failed_jobs");
}

DB_TEST(member_that_runs_while_its_batch_is_cancelled_gets_no_further_try)
{
    sql("select pgjobq.dispatch_batch('b', 'tries5', array[script('wait go; error')])");
    start_worker("--quiet");
    await_sql("1", "select count(*) from runs");
    sql("select pgjobq.batch_cancel(1)");
    write_file("go", "");
    await_sql("100|0|1", "select progress, failed_jobs, skipped_jobs from pgjobq.batches");
    assert_sql("1", "select count(*) from runs");
}

DB_TEST(jobs_carry_on_after_dump_and_restore)
{
    add_every_kind();
    work("--max-jobs=304");
    run_ok(
        "pg_dump -Fc -f dump && createdb restored && pg_restore --exit-on-error -d restored dump");
    db_disconnect();
    setenv("PGJOBQ_DB", "dbname=restored", 1);
    run_ok("pgjobq migrate");
    start_worker("");
    await_every_kind();
    run_ok("pgjobq dispatch job {}");
    await_sql("320", "select count(distinct job_id) from runs");
}

DB_TEST(failed_and_running_jobs_carry_on_after_dump_and_restore)
{
    sql("select pgjobq.chain(jsonb_build_array("
        " jsonb_build_object('type', 'a', 'payload', script('fail', 'ok')), '{\"type\": "
        "\"b\"}'::jsonb))");
    sql("select pgjobq.dispatch('c', script('hang', 'ok'))");
    start_worker("--lease=1");
    await_sql("a\nc", "select type from runs order by started_at");
    run_ok("pg_dump -f dump && createdb restored && psql -X -v ON_ERROR_STOP=1 -f dump restored");
    db_disconnect();
    setenv("PGJOBQ_DB", "dbname=restored", 1);
    start_worker("");
    run_ok("pgjobq retry all");
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("a\nb\nc", "select type from runs where ended_at is not null group by 1 order by 1");
    assert_sql("", "select error from pgjobq.failed_jobs");
}

DB_TEST(workers_never_share_an_id_after_the_schema_is_replaced)
{
    start_worker("--lease=1");
    await_sql("1", "select id from pgjobq.workers");
    sql("drop schema pgjobq cascade");
    run_ok("pgjobq migrate");
    start_worker("--lease=1");
    await_sql("2", "select count(distinct pid) from pgjobq.workers");
}

static const char *const other_encodings[] = {"LATIN1", "SQL_ASCII"};

DB_TEST_EACH(migrate_refuses_other_encodings, other_encodings)
{
    sql("create database other template template0 encoding '%s'", other_encodings[_i]);
    struct program *migrate = run("pgjobq migrate --db=dbname=other");
    ck_assert_int_eq(migrate->status, 1);
    assert_contains(migrate->err, other_encodings[_i]);
    assert_contains(migrate->err, "UTF8");
    ck_assert_str_eq(sql_on(db_connect("dbname=other"), "select to_regnamespace('pgjobq')"), "");
}
