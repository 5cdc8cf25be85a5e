/* Every other suite relies on these helpers telling the truth. */
#include "support/support.h"

DB_TEST(rows_come_back_as_text)
{
    assert_sql("1|a\n2|", "values (1, 'a'), (2, null)");
    assert_sql("it's \\", "select %s", literal("it's \\"));
    ck_assert_int_eq(sql_int("select %d + 1", 41), 42);
    ck_assert_str_eq(sql_error("select 1 / 0"), "22012: division by zero");
}

static const int twice[2];

DB_TEST_EACH(nothing_is_left_from_the_test_before, twice)
{
    sql("create table mine (); create role mine; grant all on mine to mine");
    sql("create database mine");
    assert_sql("0", "select count(*) from runs");
    server_stop();
}

DB_TEST(commits_outlive_a_crash_of_the_server)
{
    sql("create table notes as select 'kept' as note");
    server_crash();
    ck_assert_int_ne(run("psql -c select")->status, 0);
    server_start();
    ck_assert_str_eq(run_ok("psql -XAt -h 127.0.0.1 -c 'table notes'"), "kept\n");
}

TEST(command_gives_status_and_both_streams)
{
    struct program *program = run("echo out; echo err >&2; exit 3");
    ck_assert_int_eq(program->status, 3);
    ck_assert_str_eq(program->out, "out\n");
    ck_assert_str_eq(program->err, "err\n");
}

TEST(started_program_has_its_real_pid)
{
    struct program *program = start("sh -c 'echo pid $$; exec sleep 60'");
    await_output(program, formatted("pid %d\n", program->pid));
    kill(program->pid, SIGTERM);
    await(!process_exists(program->pid));
    ck_assert_int_eq(finish(program), 128 + SIGTERM);
}

TEST(server_goes_when_its_owner_is_killed)
{
    struct program *owner =
        start("scratch-postgres run sh -c 'echo $PGHOST >f; echo up; sleep 60'");
    await_output(owner, "up");
    pid_t server = (pid_t)strtol(run_ok("cat $(cat f)/data/postmaster.pid"), NULL, 10);
    ck_assert(process_exists(server));
    kill(-owner->pid, SIGKILL);
    finish(owner);
    await(!process_exists(server) && run("test -e $(cat f)")->status != 0);
}

DB_TEST(each_run_takes_its_own_action_and_is_recorded)
{
    const char *payload = sql("select tagged('x', 'sleep 5; error boom', 'snooze 7', 'ok')");
    pgjobq_registry *registry = scripted_registry();
    pgjobq_outcome outcome;
    ck_assert_int_eq(pgjobq_run(registry, "job", payload, NULL, &outcome), PGJOBQ_RUN_ERROR);
    ck_assert_str_eq(outcome.text, "boom");
    ck_assert_int_eq(pgjobq_run(registry, "job", payload, NULL, &outcome), PGJOBQ_RUN_SNOOZE);
    ck_assert_int_eq(outcome.delay_ms, 7);
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(pgjobq_run(registry, "job", payload, NULL, &outcome), PGJOBQ_RUN_OK);
    pgjobq_registry_free(registry);

    assert_sql("job|x|4|t", "select type, tag, count(ended_at),"
                            " max(ended_at - started_at) >= '5 ms' from runs group by 1, 2");
}
