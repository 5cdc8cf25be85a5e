/* pgjobq migrate and dispatch. */
#include "support/support.h"

#include <stdio.h>

#define PAYLOADS "select string_agg(payload::text, ' ' order by id) from pgjobq.jobs"
#define JOB_COUNT "select count(*) from pgjobq.jobs"

DB_TEST(missing_schema_is_named_and_migrate_makes_it)
{
    sql("set client_min_messages = error; drop schema pgjobq cascade");
    assert_contains(run("pgjobq dispatch job")->err, "pgjobq migrate");
    assert_contains(run("pgjobq status")->err, "pgjobq migrate");
    ck_assert_int_eq(run("pgjobq migrate --check")->status, 1);
    run_ok("pgjobq migrate && pgjobq migrate && pgjobq migrate --check && pgjobq dispatch job");
}

DB_TEST(printed_migration_does_what_migrate_does)
{
    sql("set client_min_messages = error; drop schema pgjobq cascade");
    sql("%s", run_ok("pgjobq migrate --print --db=\"host=$PWD\""));
    run_ok("pgjobq migrate --check && pgjobq dispatch job");
}

DB_TEST(dispatch_prints_the_id_and_takes_flags_anywhere)
{
    const char *id = run_ok("db=$PGJOBQ_DB; PGJOBQ_DB=null: pgjobq --db \"$db\" dispatch --queue "
                            "high job -5 --delay=10m");

    assert_sql("high|job|-5|00:10:00",
               "select queue, type, payload, date_trunc('minute', available_at - created_at) "
               "from pgjobq.jobs where id = %s",
               id);
}

DB_TEST(job_flags_mean_the_same_as_in_sql)
{
    sql("select pgjobq.set_limiter('l', 1)");
    run_ok(
        "pgjobq dispatch job --run-at=2090-01-01T00:00Z --tries=0 --backoff=1s,2m --retry-for=1h "
        "--max-exceptions=2 --timeout=0 --fail-on-timeout --unique-key=u --unique-until-started "
        "--overlap-key=o --overlap-ordered --limiter=l --limiter-key=k --keep-for=7d --no-notify");
    run_ok("pgjobq dispatch a --debounce-key=d --debounce-max=1m --retry-until=2090-01-01T00:00Z");

    assert_sql("t|t",
               "select available_at = '2090-01-01Z', options = pgjobq.options(tries => 0, backoff "
               "=> '1s,2m', "
               "retry_for => '1h', max_exceptions => 2, timeout => '0', fail_on_timeout => true, "
               "unique_key => 'u', unique_until_started => true, overlap_key => 'o', "
               "overlap_ordered => true, "
               "limiter => 'l', limiter_key => 'k', keep_for => '7d') from pgjobq.jobs where type "
               "= 'job'");
    assert_sql("d|60|t", "select options ->> 'debounce_key', (options -> 'debounce_max')::int, "
                         "(options ->> 'retry_until')::timestamptz = '2090-01-01Z' from "
                         "pgjobq.jobs where type = 'a'");
}

DB_TEST(duplicate_prints_the_existing_id)
{
    const char *first = run_ok("pgjobq dispatch job --unique-key=k");
    ck_assert_str_eq(run_ok("pgjobq dispatch job --unique-key=k"), first);
    assert_contains(run_ok("pgjobq dispatch job --unique-key=k --json"), "\"duplicate\":true");
    assert_sql("1", JOB_COUNT);
}

DB_TEST(broken_payload_is_refused)
{
    struct program *command = run("pgjobq dispatch job '{\"a\":NaN}'");

    assert_contains(command->err, "JSON");
    ck_assert_int_eq(command->status, 1);
    assert_sql("0", JOB_COUNT);
}

DB_TEST(payload_comes_from_standard_input)
{
    run_ok("printf '{\\n\"a\": 1\\n}\\n' | pgjobq dispatch job -");
    assert_sql("{\"a\": 1}", PAYLOADS);
}

DB_TEST(lines_are_the_same_however_the_file_was_saved)
{
    static const char *const files[] = {
        "1\n\"é\"\n[]\n",
        "1\r\n\"é\"\r\n[]\r\n",
        "1\r\"é\"\r[]\r",
        "\n1\n \t\n\n  \"é\" \n[]\n\n",
        "\ufeff1\n\"é\"\n\ufeff[]\n",
        "1\n\"é\"\n[]",
    };

    for (int i = 0; i < COUNT(files); i++) {
        write_file("jobs", files[i]);
        ck_assert_str_eq(run_ok("pgjobq dispatch job --lines=jobs"), "Dispatched 3 jobs.\n");
        assert_sql("1 \"é\" []", PAYLOADS);
        sql("delete from pgjobq.jobs");
    }
}

DB_TEST(bad_line_is_named_and_nothing_is_dispatched)
{
    static const char *const cases[][2] = {
        {"seq 12000; echo; echo '{oops'; echo 1", "line 12002: "},
        {"printf '1\\r\\n2\\0003\\n'", "line 2: a NUL byte"},
        {"printf '1\\n\"\\377\"\\n'", "line 2: "},
        {"printf '[\\n1,\\n2\\n]'", "line 1: each line must be a whole JSON value"},
        {"echo 1 2", "line 1: "},
        {"yes | tr -d '\\n'", "line 1: longer than the limit of 16 MiB"},
    };

    for (int i = 0; i < COUNT(cases); i++) {
        struct program *command =
            run("(%s) | pgjobq dispatch job --lines - --batch=b", cases[i][0]);
        assert_contains(command->err, cases[i][1]);
        ck_assert_int_eq(command->status, 1);
        assert_sql("0|0", "select (" JOB_COUNT "), count(*) from pgjobq.batches");
    }
}

/* One whole chunk goes out first, so that the connection is lost between chunks, or before the
 * commit. */
static const char *const remainders[] = {"", "1\n"};

DB_TEST_EACH(connection_lost_in_mid_file_dispatches_nothing, remainders)
{
    run_ok("mkfifo jobs");
    struct program *command = start("pgjobq dispatch job --lines=jobs");
    FILE *pipe = fopen("jobs", "we");
    fputs(repeated("1\n", 10000), pipe);
    fflush(pipe);

    await_sql("t", "select pg_terminate_backend(pid, 10000) from pg_stat_activity "
                   "where state = 'idle in transaction' and backend_xid is not null");
    signal(SIGPIPE, SIG_IGN); /* it has left already if the chunk's answer was cut off too */
    fputs(remainders[_i], pipe);
    fclose(pipe);
    ck_assert_int_eq(finish(command), 1);
    assert_sql("0", JOB_COUNT);
}

DB_TEST(each_line_can_have_its_own_unique_key)
{
    write_file("jobs", "{\"k\":1}\n{\"k\":\"b\"}\n{\"k\":1,\"again\":true}\n");
    run_ok("pgjobq dispatch job --lines=jobs --unique-field=k");
    assert_sql("{\"k\": 1} {\"k\": \"b\"}", PAYLOADS);

    write_file("jobs", "{\"k\":2}\n{\"k\":99999999999999999999}\n");
    assert_contains(run("pgjobq dispatch job --lines=jobs --unique-field=k")->err,
                    "line 2: the field \"k\"");
    assert_contains(run("pgjobq dispatch job --lines=jobs --unique-field=x")->err,
                    "line 1: the field \"x\"");
    assert_sql("2", JOB_COUNT);
}

DB_TEST(lines_make_a_sealed_batch)
{
    const char *id = run_ok("seq 3 | pgjobq dispatch job --lines=- --batch=import --allow-failures "
                            "--on-success=a --on-failure=b --on-finish=c --on-progress=other "
                            "--batch-queue=reports --batch-payload=7");

    assert_sql(
        "import|3|t|t|a|b|c|other|reports|7",
        "select name, total_jobs, sealed_at is not null, allow_failures, on_success, on_failure, "
        "on_finish, on_progress, queue, payload from pgjobq.batches where id = %s",
        id);
}

DB_TEST(chain_comes_from_a_file_or_from_text)
{
    write_file("chain", "\ufeff[\r\n{\"type\": \"a\"},\r\n{\"type\": \"b\"}\r\n]\r\n");
    run_ok("pgjobq dispatch --chain=chain");
    const char *id = run_ok("pgjobq dispatch --chain='[{\"type\":\"c\"}]'");

    assert_sql("a|f\nb|t\nc|f", "select type, waits_for is not null from pgjobq.jobs order by id");
    assert_sql("c", "select type from pgjobq.jobs where id = %s", id);
    ck_assert_int_eq(run("pgjobq dispatch --chain='[{\"tpye\":\"c\"}]'")->status, 1);
}
