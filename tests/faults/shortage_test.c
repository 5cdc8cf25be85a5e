/* Too little memory in a client or a dispatcher, and too little disk on the server. */
#include "faults/faults.h"

/* Sanitizers bring an allocator of their own, which cannot be replaced, and gcov does not check its
 * allocations. */
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__ && !defined COVERAGE

#define FAILING "env LD_PRELOAD=\"$BUILD_DIR/tests/faults/.libs/failing_malloc.so\" "
/* After some failures libpq never gives its answer, and the call waits out its 30 s. */
#define IMPATIENT "timeout -s KILL 1 "
#define TIMED_OUT (128 + SIGKILL)
#define FAILED "[an allocation fails]\n"

static void assert_success_or_message(const struct program *program, int allocation)
{
    const char *message = strstr(program->err, "pgjobq");
    ck_assert_msg(program->status == 0 || program->status == TIMED_OUT ||
                      (program->status <= 2 && message),
                  "status %d after allocation %d: %s", program->status, allocation, program->err);
}

DB_TEST(dispatch_survives_the_failure_of_each_allocation)
{
    int n = 0;
    const struct program *client;
    do {
        n++;
        client = run(IMPATIENT FAILING "FAIL_AT=%d pgjobq dispatch job '{\"n\": [%d]}' --queue=q"
                                       " --tries=3 --delay=1h",
                     n, n);
        assert_success_or_message(client, n);
        const char *job = sql("select queue, options, available_at > now() from pgjobq.jobs"
                              " where payload = '{\"n\": [%d]}'",
                              n);
        if (client->status == 0 || *job)
            ck_assert_msg(strcmp(job, "q|{\"tries\": 3}|t") == 0, "allocation %d: \"%s\"", n, job);
    } while (strstr(client->err, FAILED));
    ck_assert_int_gt(n, 20);
}

DB_TEST(worker_survives_failing_allocations_as_it_starts)
{
    int n = 0;
    const struct program *worker;
    do {
        n += 1 + n / 25;
        worker = run(IMPATIENT FAILING "FAIL_AT=%d pgjobq-work --load=$TEST_MODULE --once", n);
        assert_success_or_message(worker, n);
    } while (strstr(worker->err, FAILED));
    ck_assert_int_gt(n, 100);
}

DB_TEST(dispatcher_short_of_memory_neither_loses_nor_repeats_jobs)
{
    struct program *worker = start(FAILING "FAIL_AT=1500 FAIL_EVERY=400 pgjobq-work --quiet"
                                           " --load=$TEST_MODULE --concurrency=4 --lease=5");
    add_jobs(1000, "job", "ok");
    add_jobs(100, "at_most_once", "ok");
    sql("select pgjobq.dispatch('a', script('error', 'ok'), tries => 2, timeout => '1 h')"
        " from generate_series(1, 30)");
    await(!is_running(worker) || sql_int("select count(*) from pgjobq.jobs") == 0);
    ck_assert_msg(is_running(worker), "status %d: %s", worker->status, worker->err);
    assert_contains(worker->err, FAILED);
    assert_sql("", "select type, error from pgjobq.failed_jobs");
    assert_sql("1160|1130", "select count(*), count(distinct job_id) from runs");
}

#endif

/* A limit on the size of files, which needs no privilege, has the server's writes fail as a full
 * disk does. It leaves room for a WAL segment: without that the server stops, as in an outage. */
static void restart_with_files_of_16_mib(void)
{
    server_stop();
    run_ok("prlimit --fsize=%d scratch-postgres start $PGHOST", 16 << 20);
}

#define BULK "(select string_agg(md5(n::text), '') from generate_series(1, 50) n)"

DB_TEST(full_disk_refuses_dispatches_and_holds_back_only_outcomes_that_need_room)
{
    sql("insert into pgjobq.failed_jobs (id, created_at, attempts, queue, type, payload, error)"
        " select -n, now(), 1, 'q', 'old', '{}', " BULK " from generate_series(1, 9000) n");
    sql("vacuum pgjobq.failed_jobs");
    sql("select pgjobq.dispatch('job', jsonb_build_object('do', 'fail', 'bulk', " BULK "))"
        " from generate_series(1, 12)");
    add_jobs(20, "a", "sleep 3");
    restart_with_files_of_16_mib();

    struct program *worker = start_worker("--quiet");
    await_output(worker, "could not extend file");
    await_sql("0", "select count(*) from pgjobq.jobs where type = 'a'");
    struct program *client =
        run("head -c 20000000 /dev/urandom | base64 -w 1500 | sed 's/.*/\"&\"/' |"
            " pgjobq dispatch big --lines=-");
    ck_assert_int_eq(client->status, 1);
    assert_contains(client->err, "could not extend file");

    server_stop();
    server_start();
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("12", "select count(*) from pgjobq.failed_jobs where type = 'job'");
    assert_sql("32|32", "select count(*), count(distinct job_id) from runs");
}
