/* Adding schedules, and how workers fire them. */
#include "support/support.h"

static void make_due(const char *ago)
{
    sql("update pgjobq.schedules set next_run_at = now() - interval '%s'", ago);
}

static void fire(void)
{
    sql("select pgjobq.fire_schedules()");
}

DB_TEST(tick_dispatches_one_job_with_the_options)
{
    sql("select pgjobq.schedule('s', '@yearly', 'job', '[1]', queue => 'q', tries => 3)");
    fire();
    assert_sql("0", "select count(*) from pgjobq.jobs");
    make_due("1 s");
    fire();
    fire();
    assert_sql("q|job|[1]|3", "select queue, type, payload, options -> 'tries' from pgjobq.jobs");
    assert_sql("t|t", "select last_job_id = (select id from pgjobq.jobs),"
                      " next_run_at = pgjobq.fire_schedules() from pgjobq.schedules");
}

DB_TEST(missed_ticks_fire_once_and_an_interval_keeps_in_step)
{
    sql("select pgjobq.schedule('s', '1h', 'job')");
    make_due("10 hours 20 min");
    const char *missed = sql("select next_run_at from pgjobq.schedules");
    fire();
    fire();
    assert_sql("1", "select count(*) from pgjobq.jobs");
    assert_sql("11:00:00", "select next_run_at - '%s' from pgjobq.schedules", missed);
}

DB_TEST(adding_again_keeps_a_due_tick_unless_the_times_change)
{
    sql("select pgjobq.schedule('s', '0 0 1 jan *', 'job', time_zone => 'Europe/Berlin')");
    make_due("1 s");
    assert_sql("t",
               "select pgjobq.schedule('s', ' 0 0  1 JAN *', 'a', '2', 'europe/berlin') < now()");
    assert_sql("a|2|Europe/Berlin", "select type, payload, time_zone from pgjobq.schedules");
    assert_sql("t", "select pgjobq.schedule('s', '0 0 1 jan *', 'a') > now()");
}

DB_TEST(bad_zone_name_and_options_are_refused)
{
    static const char *const cases[][2] = {
        {"'s', '@daily', 'job', time_zone => 'Mars/Olympus'", "time_zone \"Mars/Olympus\""},
        {"'s', '@daily', 'job', time_zone => 'UTC+3'", "time_zone \"UTC+3\""},
        {"'', '@daily', 'job'", "schedule name"},
        {"'s', '@daily', ''", "type"},
        {"'s', '@daily', 'job', backoff => 'soon'", "backoff"},
        {"'s', '@daily', 'job', limiter => 'typo'", "typo"},
    };
    for (int i = 0; i < COUNT(cases); i++)
        assert_contains(sql_error("select pgjobq.schedule(%s)", cases[i][0]), cases[i][1]);
    assert_contains(sql_error("select pgjobq.unschedule('s')"), "P0002: there is no schedule");
    assert_contains(sql_error("select pgjobq.run_schedule('s')"), "P0002: there is no schedule");
}

DB_TEST(skip_if_exists_adds_no_job_while_the_last_one_waits)
{
    sql("select pgjobq.schedule('s', '1h', 'job', skip_if_exists => true)");
    int64_t first = sql_int("select pgjobq.run_schedule('s')");
    make_due("1 s");
    fire();
    assert_sql("1|t", "select count(*), pgjobq.fire_schedules() > now() from pgjobq.jobs");
    ck_assert_int_eq(sql_int("select pgjobq.run_schedule('s')"), first);
    sql("delete from pgjobq.jobs");
    make_due("1 s");
    fire();
    assert_sql("1", "select count(*) from pgjobq.jobs");
}

DB_TEST(refused_tick_is_recorded_and_harms_no_other)
{
    sql("select pgjobq.schedule('bad', '1h', 'a', batch_id => 404),"
        " pgjobq.schedule('good', '1h', 'b')");
    make_due("1 s");
    fire();
    assert_sql("b", "select type from pgjobq.jobs");
    assert_sql("2", "select count(*) from pgjobq.schedules where next_run_at > now()");
    assert_contains(sql("select message from pgjobq.warnings where kind = 'schedule'"), "404");
}

DB_TEST(tick_behind_an_uncommitted_key_stays_due_and_does_not_wait)
{
    PGconn *rival = db_connect("");

    sql("select pgjobq.schedule('s', '1h', 'job', unique_key => 'k')");
    make_due("1 s");
    sql_on(rival, "begin; select pgjobq.dispatch('job', '{}', unique_key => 'k')");
    fire();
    sql_on(rival, "rollback");
    assert_sql("t|", "select next_run_at < now(), last_error from pgjobq.schedules");
    fire();
    assert_sql("1", "select count(*) from pgjobq.jobs");
}

DB_TEST(tick_that_another_is_firing_is_not_fired_again)
{
    PGconn *frozen = db_connect("");

    sql("select pgjobq.schedule('s', '1h', 'job')");
    make_due("1 s");
    sql_on(frozen, "begin; select pgjobq.fire_schedules()");
    assert_sql("t", "select pgjobq.fire_schedules() > now()");
    sql_on(frozen, "commit");
    fire();
    assert_sql("1", "select count(*) from pgjobq.jobs");
}

static void await_more_ticks(void)
{
    int64_t ticks = sql_int("select count(*) from ticks");
    await_sql("t", "select count(*) >= %d from ticks", (int)ticks + 2);
}

DB_TEST(four_workers_make_one_job_per_tick_through_restarts_and_a_freeze)
{
    struct program *workers[4];

    sql("create table ticks (at timestamptz);"
        "create function record() returns trigger language plpgsql as"
        " 'begin insert into public.ticks values (old.next_run_at); return null; end';"
        "create trigger record after update of next_run_at on pgjobq.schedules"
        " for each row execute function record();"
        "select pgjobq.schedule('s', '200ms', 'job', queue => 'q', keep_for => '1h')");
    for (int i = 0; i < COUNT(workers); i++)
        workers[i] = start_worker("--queue=q");
    await_sql("4", "select count(*) from pgjobq.workers");
    await_more_ticks();
    kill(workers[0]->pid, SIGSTOP);
    kill(workers[1]->pid, SIGTERM);
    finish(workers[1]);
    workers[1] = start_worker("--queue=q");
    await_more_ticks();
    kill(workers[0]->pid, SIGCONT);
    await_more_ticks();
    sql("select pgjobq.unschedule('s')");
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql(sql("select count(distinct at) from ticks"),
               "select count(*) from pgjobq.finished_jobs where queue = 'q'");
}

DB_TEST(schedule_is_added_run_and_removed_from_c)
{
    pgjobq *q;
    int64_t id;

    ck_assert_int_eq(pgjobq_attach(&q, db(), NULL), PGJOBQ_OK);
    ck_assert_int_eq(
        pgjobq_schedule(q, "s", "@daily", "job", "[1]",
                        PGJOBQ_SCHEDULE(.time_zone = "Asia/Tokyo", .skip_if_exists = true,
                                        .job = PGJOBQ_JOB(.queue = "q"))),
        PGJOBQ_OK);
    assert_sql("Asia/Tokyo|t|q|3|1 day",
               "select time_zone, skip_if_exists, queue, cardinality(next_times),"
               " next_times[3] - next_times[2] from pgjobq.schedule_status");
    ck_assert_int_eq(pgjobq_run_schedule(q, "s", &id), PGJOBQ_OK);
    assert_sql("q|[1]", "select queue, payload from pgjobq.jobs where id = %d", (int)id);
    ck_assert_int_eq(pgjobq_unschedule(q, "s"), PGJOBQ_OK);
    ck_assert_int_eq(pgjobq_unschedule(q, "s"), PGJOBQ_REFUSED);
    pgjobq_close(q);
}

DB_TEST(refusal_in_c_leaves_the_transaction_usable)
{
    pgjobq *q;

    sql("begin");
    ck_assert_int_eq(pgjobq_attach(&q, db(), NULL), PGJOBQ_OK);
    ck_assert_int_eq(pgjobq_schedule(q, "s", "61 * * * *", "job", NULL, NULL), PGJOBQ_REFUSED);
    assert_contains(pgjobq_error(q), "minute");
    ck_assert_int_eq(pgjobq_schedule(q, "s", "@daily", "job", "{", NULL), PGJOBQ_REFUSED);
    ck_assert_int_eq(pgjobq_schedule(q, "s", NULL, "job", NULL, NULL), PGJOBQ_REFUSED);
    ck_assert_int_eq(pgjobq_schedule(q, "s", "@daily", "job", NULL,
                                     PGJOBQ_SCHEDULE(.job = PGJOBQ_JOB(.run_at = 1))),
                     PGJOBQ_REFUSED);
    assert_contains(pgjobq_error(q), "run_at");
    ck_assert_int_eq(pgjobq_schedule(q, "s", "@daily", "job", NULL, NULL), PGJOBQ_OK);
    assert_sql("{}|UTC", "commit; select payload, time_zone from pgjobq.schedules");
    pgjobq_close(q);
}
