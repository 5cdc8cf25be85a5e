/* pgjobq together with running workers. */
#include "support/support.h"

DB_TEST(made_job_builds_and_runs_with_the_printed_commands)
{
    write_file(
        "pgjobq.pc",
        formatted("Name: pgjobq\nDescription: uninstalled\nVersion: 0\nRequires: libpq json-c\n"
                  "Cflags: -Wall -Wextra -Werror -I%s/include\nLibs: -L%s/.libs -lpgjobq\n",
                  getenv("SOURCE_DIR"), getenv("BUILD_DIR")));
    struct program *steps =
        run("pgjobq make-job send-mail.v2 | grep '^  ' | PKG_CONFIG_PATH=. sh -e");

    assert_contains(steps->err, "send-mail.v2 got { \"hello\": \"world\" }");
    ck_assert_int_eq(steps->status, 0);
    assert_sql("", "select * from pgjobq.job_status");
}

DB_TEST(import_is_one_command)
{
    start_worker("--quiet");
    const char *out = run_ok("seq 100 | pgjobq dispatch job --lines=- --batch=import --watch");

    assert_contains(out, "100%  100/100");
    assert_contains(out, "Batch 1 succeeded.");
    ck_assert_ptr_null(strpbrk(out, "\r\033"));
    assert_sql("100", "select count(*) from runs");
}

DB_TEST(watch_draws_a_bar_on_a_terminal)
{
    sql("select pgjobq.dispatch_many('job', array[script('ok'), script('wait go')], "
        "batch_id => pgjobq.batch_open('b'))");
    run_ok("pgjobq batch seal b");
    struct program *watch = start("script -qec 'stty cols 66; pgjobq batch watch b' /dev/null");
    await_output(watch, "\r░░░░░░░░░░   0%  0/2");

    start_worker("--quiet");
    await_output(watch, "\r█████░░░░░  50%  1/2");
    await_output(watch, " left");
    write_file("go", "");
    ck_assert_int_eq(finish(watch), 0);
}

DB_TEST(watch_exits_0_only_once_the_batch_has_succeeded)
{
    run_ok("id=$(pgjobq batch open b --allow-failures) && "
           "pgjobq dispatch job '{\"do\":[\"error boom\",\"ok\"]}' --batch-id=$id && pgjobq batch "
           "seal $id");
    start_worker("--quiet");
    struct program *watch = run("pgjobq batch watch b");
    assert_contains(watch->out, "1/1, 1 failed");
    ck_assert_int_eq(watch->status, 1);
    assert_contains(run_ok("pgjobq batch show b"), "boom");

    ck_assert_str_eq(run_ok("pgjobq batch retry b"), "Retried 1 job.\n");
    assert_contains(run_ok("pgjobq batch watch b --json"), "\"succeeded_jobs\":1");
    ck_assert_str_eq(run_ok("pgjobq batch prune --older-than=0"), "Deleted 1 finished batch.\n");
    ck_assert_str_eq(run_ok("pgjobq batch list"), "No batches.\n");
}

DB_TEST(watch_outlives_a_lost_connection_and_reports_a_cancel)
{
    run_ok("pgjobq dispatch job --batch=b");
    struct program *watch = start("pgjobq batch watch b");
    await_output(watch, "0/1");
    await_sql("t", "select bool_or(pg_terminate_backend(pid, 10000)) from pg_stat_activity "
                   "where datname = current_database() and usesysid is not null and "
                   "application_name <> 'test'");
    run_ok("pgjobq batch cancel b");

    ck_assert_int_eq(finish(watch), 1);
    assert_contains(watch->err, "batch 1 was cancelled");
}

DB_TEST(restart_stops_the_worker_that_status_shows)
{
    struct program *worker = start_worker("--name=mailer-1");
    await_sql("1", "select count(*) from pgjobq.workers");
    assert_contains(run_ok("pgjobq status"), "mailer-1");

    run_ok("pgjobq restart");
    ck_assert_int_eq(finish(worker), 0);
}

DB_TEST(failed_job_in_full_has_the_error_of_each_try)
{
    run_ok("pgjobq dispatch job '{\"do\":[\"error first\",\"error second\"]}' --tries=2");
    work("--quiet");
    const char *history = strstr(run_ok("pgjobq failed 1"), "\n\nATTEMPT");

    ck_assert_ptr_nonnull(history);
    assert_contains(history, "first");
    assert_contains(history, "second");
}
