/* --exec and --sql. */
#include "support/support.h"

static struct program *run_script(const char *payload, const char *script, const char *flags)
{
    write_file("script", script);
    sql("select pgjobq.dispatch('t', %s)", payload);
    struct program *worker = run("pgjobq-work --stop-when-empty --exec='t=. ./script' %s", flags);
    ck_assert_int_eq(worker->status, 0);
    return worker;
}

DB_TEST(command_gets_payload_id_and_attempt)
{
    run_script("'{\"a\": \"$(touch pwned) é\"}'",
               "{ echo $PGJOBQ_JOB_ID $PGJOBQ_ATTEMPT; cat; echo; } >>seen;"
               "test $PGJOBQ_ATTEMPT = 2",
               "--tries=3");
    ck_assert_str_eq(read_file("seen"), "1 1\n{\"a\": \"$(touch pwned) é\"}\n"
                                        "1 2\n{\"a\": \"$(touch pwned) é\"}\n");
    ck_assert_str_eq(run_ok("ls"), "script\nseen\n");
    assert_sql("", "select id from pgjobq.jobs union all select id from pgjobq.failed_jobs");
}

static const char *const awkward_scripts[] = {
    "true",
    "exec 0<&- 2>&-",
    "test $(wc -c) = 3000002",
    "head -c 3000000 /dev/zero >&2; test $(wc -c) = 3000002",
    "sleep 1000 &",
    "yes >&2 &",
};

DB_TEST_EACH(command_never_deadlocks_on_its_streams, awkward_scripts)
{
    assert_contains(run_script("to_jsonb(repeat('x', 3000000))", awkward_scripts[_i], "")->out,
                    "DONE");
}

static const struct {
    const char *script, *error;
} command_errors[] = {
    {"exit 3", "the command exited with status 3"},
    {"printf 'one\\ntw\\0o\\n\\n' >&2; false", "the command exited with status 1: one\ntw o"},
    {"echo bye >&2; kill -TERM $$", "the command was killed by signal 15 (SIGTERM): bye"},
    {"kill -INT $$", "the command was killed by signal 2 (SIGINT)"},
    {"kill -PIPE $$", "the command was killed by signal 13 (SIGPIPE)"},
};

DB_TEST_EACH(error_of_a_command_names_its_end, command_errors)
{
    run_script("'{}'", command_errors[_i].script, "");
    assert_sql(command_errors[_i].error, "select error from pgjobq.failed_jobs");
}

DB_TEST(error_of_a_command_keeps_the_end_of_standard_error)
{
    run_script("'{}'", "yes é | head -n 100000 >&2; echo the end. >&2; false", "");
    assert_sql("t", "select error ~ '^the command exited with status 1: [é\\n]+the end.$'"
                    " from pgjobq.failed_jobs");
}

DB_TEST(command_inherits_no_descriptor_of_the_worker)
{
    run_script("'{}'", "exec ls /proc/self/fd >seen", "7</dev/null");
    ck_assert_str_eq(read_file("seen"), "0\n1\n2\n3\n"); /* the last is the listing's own */
}

DB_TEST(timeout_kills_a_command_and_its_children)
{
    run_script("'{}'", "trap '' TERM; sleep 1000 & echo $! >child; wait", "--timeout=500ms");
    assert_contains(sql("select error from pgjobq.failed_jobs"), "timed out");
    await(!process_exists((pid_t)strtol(read_file("child"), NULL, 10)));
}

DB_TEST(output_of_a_command_stays_out_of_a_json_log)
{
    assert_contains(run_script("'{}'", "echo hello", "")->out, "hello\n");
    struct program *worker = run_script("'{}'", "echo hello", "--json");
    ck_assert_ptr_null(strstr(worker->out, "hello"));
    ck_assert_str_eq(worker->err, "hello\n");
}

static void run_statement(const char *payload, const char *statement)
{
    write_file("statement", statement);
    sql("create table seen (value text check (value <> 'bad'));"
        "create procedure note(payload jsonb) language sql"
        " begin atomic insert into seen values (payload->>'v'); end;"
        "select pgjobq.dispatch('t', %s)",
        literal(payload));
    run_ok("pgjobq-work --stop-when-empty --sql=\"t=$(cat statement)\"");
    assert_sql("0", "select count(*) from pgjobq.jobs");
}

static const struct {
    const char *statement, *seen;
} statements[] = {
    {"insert into seen values ($1->>'v')", "'); drop table seen; --é"},
    {"call note($1);", "'); drop table seen; --é"},
    {"insert into seen select pg_typeof($1) returning value", "jsonb"},
    {"insert into seen select 1 = 1", "true"},
    {"do $$ begin insert into seen values ('block'); end $$", "block"},
};

DB_TEST_EACH(statement_runs_with_the_payload_as_a_parameter, statements)
{
    run_statement("{\"v\": \"'); drop table seen; --é\"}", statements[_i].statement);
    assert_sql(statements[_i].seen, "select value from seen");
    assert_sql("0", "select count(*) from pgjobq.failed_jobs");
}

static const struct {
    const char *statement, *error;
} statement_errors[] = {
    {"insert into seen values ('good'), ($1->>'v')", "\"seen_value_check\" (SQLSTATE 23514)"},
    {"insert into nowhere values (1)", "\"nowhere\" does not exist"},
    {"insert into seen values ('good'); select 2", "multiple commands"},
    {"copy seen from stdin", "cannot copy"},
    {"-- nothing", "empty"},
};

DB_TEST_EACH(statement_that_errs_fails_its_job_and_writes_nothing, statement_errors)
{
    run_statement("{\"v\": \"bad\"}", statement_errors[_i].statement);
    assert_contains(sql("select error from pgjobq.failed_jobs"), statement_errors[_i].error);
    assert_sql("0", "select count(*) from seen");
}

DB_TEST(statement_commits_with_the_end_of_its_job)
{
    sql("create table ends (id xid8 default pg_current_xact_id());"
        "create function on_end() returns trigger language plpgsql as"
        " 'begin insert into public.ends default values; return null; end';"
        "create trigger on_end after delete on pgjobq.jobs for each row execute function on_end()");
    run_statement("{}", "insert into seen select pg_current_xact_id()");
    assert_sql("t", "select value = id::text from seen, ends");
}

DB_TEST(all_kinds_of_handler_work_side_by_side)
{
    sql("select pgjobq.dispatch(type, '{}') from unnest('{job, e1, e2, s1, s2}'::text[]) as type");
    work("--exec e1=true --exec='e2=x=1' --sql 's1=select 1' --sql='s2=select 2'");
    assert_sql("", "select id from pgjobq.jobs union all select id from pgjobq.failed_jobs");
}
