/* Connections that are ended, servers that stop, and a standby that takes over. */
#include "faults/faults.h"

#include <stdio.h>
#include <unistd.h>

#define await_runs(count) await_sql("t", "select count(*) >= %d from runs", count)

static double cpu_seconds(const struct program *program)
{
    clockid_t clock;
    struct timespec used;
    ck_assert(clock_getcpuclockid(program->pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static int count_lines(const char *text)
{
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

DB_TEST(terminated_connections_neither_lose_nor_repeat_jobs)
{
    add_jobs(600, "job", "sleep 10");
    struct program *first = start_worker("--concurrency=4"),
                   *second = start_worker("--concurrency=4");
    for (int runs = 50; runs <= 400; runs += 70) {
        await_runs(runs);
        sql(TERMINATE_WORKERS);
    }
    await_each_ran_once(600);
    ck_assert(is_running(first) && is_running(second));
}

DB_TEST(worker_saves_a_broken_round_without_repeating_it)
{
    add_jobs(4000, "job", "sleep 0.05");
    struct program *worker = start_worker("--concurrency=2");
    await_output(worker, " id=500 ");
    sql(TERMINATE_WORKERS);
    await_output(worker, " id=2000 ");
    server_crash();
    server_start();
    await_each_ran_once(4000);
}

DB_TEST(outage_of_several_leases_frees_no_job_and_costs_little)
{
    sql("select pgjobq.dispatch('job', script('wait during')),"
        " pgjobq.dispatch('job', script('wait after'))");
    struct program *workers[] = {start_worker("--lease=1 --quiet"),
                                 start_worker("--lease=1 --quiet")};
    await_runs(2);
    server_stop();
    write_file("during", "");
    double cpu_before = cpu_seconds(workers[0]) + cpu_seconds(workers[1]);
    sleep(3);
    ck_assert_double_lt(cpu_seconds(workers[0]) + cpu_seconds(workers[1]) - cpu_before, 0.5);
    server_start();

    await_sql("2|1|", "select id, attempts, losses from pgjobq.jobs");
    await_sql("2", "select count(*) from pgjobq.workers"
                   " where heartbeat_at > pg_postmaster_start_time() + interval '1 s'");
    write_file("after", "");
    await_each_ran_once(2);
    for (int i = 0; i < COUNT(workers); i++) {
        ck_assert(is_running(workers[i]));
        assert_contains(workers[i]->err, "waiting for the database");
        ck_assert_msg(count_lines(workers[i]->err) <= 4, "%s", workers[i]->err);
    }
}

/* The gaps between polls start small and would find the later job too, so the test also sees in
 * the server's log that the worker listens again. */
DB_TEST(sleepy_worker_picks_up_jobs_after_a_restart)
{
    struct program *worker = start_worker("--sleep=60");
    await_sql("1", "select count(*) from pgjobq.workers");
    kill(worker->pid, SIGSTOP);
    server_stop();
    server_start();
    sql("alter database test set log_statement = 'all'");
    sql("select pgjobq.dispatch('job', tagged('in the gap'))");
    const char *log = formatted("%s/log", getenv("PGHOST"));
    size_t log_start = strlen(read_file(log));
    kill(worker->pid, SIGCONT);
    await_runs(1);

    await(strstr(read_file(log) + log_start, "listen pgjobq"));
    sql("select pgjobq.dispatch('job', tagged('later'))");
    await_each_ran_once(2);
}

DB_TEST(worker_waits_while_the_server_is_read_only)
{
    add_jobs(1, "job", "wait go");
    struct program *worker = start_worker("--lease=1");
    await_runs(1);
    sql("alter system set default_transaction_read_only = on");
    sql("select pg_reload_conf()");
    await_output(worker, "read-only");
    write_file("go", "");

    sql("set default_transaction_read_only = off");
    sql("alter system reset all");
    sql("select pg_reload_conf()");
    add_jobs(1, "job", "ok");
    await_each_ran_once(2);
}

static const char *start_synchronous_standby(void)
{
    char *folder = kept(strdup(run_ok("scratch-postgres follow %d $PGHOST", getpid())));
    *strchrnul(folder, '\n') = '\0';
    sql("alter system set synchronous_standby_names = '*'");
    sql("select pg_reload_conf()");
    await_sql("sync", "select sync_state from pg_stat_replication");
    return folder;
}

DB_TEST(workers_follow_a_promoted_standby_and_nothing_is_lost)
{
    sql("create table writes (id bigint)");
    const char *standby = start_synchronous_standby();
    const char *port = run_ok(". %s/env; printf %%s $PGPORT", standby);
    const char *flags = formatted("--db='host=127.0.0.1,127.0.0.1 port=%s,%s' --concurrency=3",
                                  getenv("PGPORT"), port);
    sql("select pgjobq.dispatch('job', script('wait promoted'))");
    sql("select pgjobq.dispatch(type, script(action)) from generate_series(1, 100), (values"
        " ('job', 'sleep 10'), ('transactional', 'sql insert into writes values ($1); sleep 10'))"
        " kinds (type, action)");
    struct program *workers[] = {start_worker("%s", flags), start_worker("%s", flags)};
    await_runs(40);

    server_crash();
    run_ok("scratch-postgres promote %s; sed -i /synchronous/d $PGHOST/data/postgresql.auto.conf",
           standby);
    write_file("promoted", "");
    setenv("PGJOBQ_DB", formatted("host=%s port=%s", standby, port), 1);
    await_sql("0|0", "select count(*), (select count(*) from pgjobq.failed_jobs) from pgjobq.jobs");
    assert_sql("100|100", "select count(*), count(distinct id) from writes");
    ck_assert(is_running(workers[0]) && is_running(workers[1]));

    run_ok("cp $TEST_RUNS %s/runs", standby);
    assert_sql("101|101", "select count(*), count(distinct job_id) from runs where type = 'job'");
    run_ok("scratch-postgres destroy %s", standby);
}
