/* PgBouncer in transaction mode. The programs go through it, and the test's own SQL does not. */
#include "faults/faults.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *direct;

static void start_pooler(int pool_size)
{
    const char *folder = getenv("PGHOST"), *config = formatted("%s/pgbouncer.ini", folder);
    write_file(
        config,
        formatted("[databases]\n* = host=%s port=%s user=postgres\n"
                  "[pgbouncer]\nunix_socket_dir = %s\nlisten_port = 6432\nauth_type = any\n"
                  "pool_mode = transaction\nserver_login_retry = 0.1\ndefault_pool_size = %d\n",
                  folder, getenv("PGPORT"), folder, pool_size));
    struct stat owner;
    ck_assert(folder && stat(folder, &owner) == 0 && chmod(config, 0644) == 0);
    /* It refuses to run as root. */
    const char *as_owner =
        getuid() ? ""
                 : formatted("setpriv --reuid=%u --regid=%u --clear-groups --pdeathsig=keep",
                             owner.st_uid, owner.st_gid);
    await_output(start("env PATH=\"$PATH:/usr/sbin\" %s pgbouncer %s", as_owner, config),
                 "process up");
    direct = formatted("%s", getenv("PGJOBQ_DB"));
    setenv("PGJOBQ_DB", formatted("%s port=6432", direct), 1);
}

static const int pool_sizes[] = {1, 2};

DB_TEST_EACH(each_job_runs_once, pool_sizes)
{
    start_pooler(pool_sizes[_i]);
    add_jobs(6000, "job", "ok");
    add_jobs(40, "other", "sleep 5");
    struct program *workers[] = {start_worker("--concurrency=4 --stop-when-empty --quiet"),
                                 start_worker("--concurrency=4 --stop-when-empty --quiet")};
    for (int i = 0; i < COUNT(workers); i++) {
        ck_assert_int_eq(finish(workers[i]), 0);
        ck_assert_str_eq(workers[i]->err, "");
    }
    await_each_ran_once(6040);
}

DB_TEST(queues_limits_and_unknown_types_are_respected)
{
    start_pooler(1);
    run_ok("pgjobq dispatch unknown {} --queue=high && pgjobq dispatch a {} --queue=low &&"
           " pgjobq dispatch b {} --queue=high && pgjobq dispatch c {} --queue=elsewhere");
    run_ok("pgjobq-work --load=$TEST_MODULE --queue=high,low --once");
    assert_sql("b", "select type from runs");
    work("--queue=high,low");
    assert_sql("b\na", "select type from runs order by started_at");

    add_jobs(1000, "job", "ok");
    work("--max-jobs=77 --concurrency=4");
    assert_sql("77|925", "select count(*), (select count(*) from pgjobq.jobs) from runs"
                         " where type = 'job'");
}

DB_TEST(dispatch_joins_the_callers_transaction)
{
    start_pooler(1);
    PGconn *conn = db_connect("");
    pgjobq *q;
    ck_assert_int_eq(pgjobq_attach(&q, conn, NULL), PGJOBQ_OK);
    const char *endings[] = {"rollback", "commit"};
    for (int i = 0; i < COUNT(endings); i++) {
        sql_on(conn, "begin");
        ck_assert_int_eq(pgjobq_dispatch(q, endings[i], NULL, NULL, NULL), PGJOBQ_OK);
        sql_on(conn, "%s", endings[i]);
    }
    pgjobq_close(q);
    assert_sql("commit", "select type from pgjobq.jobs");
}

DB_TEST(other_clients_are_served_during_a_drain_and_find_a_clean_session)
{
    start_pooler(1);
    add_jobs(40000, "job", "sleep 0.5");
    struct program *worker = start_worker("");
    await_output(worker, " id=300 ");
    PGconn *other = db_connect("");
    for (int i = 0; i < 5; i++)
        ck_assert_str_eq(sql_on(other, "select exists (select from pgjobq.jobs)"), "t");
    ck_assert_str_eq(sql_on(other, "select name from pg_settings where source = 'session'"
                                   " and name not in ('application_name', 'client_encoding')"
                                   " union all select name from pg_prepared_statements"
                                   " union all select pg_listening_channels()"),
                     "");
}

DB_TEST(worker_says_that_it_cannot_listen_and_polls)
{
    start_pooler(2);
    struct program *worker = start_worker("--sleep=50ms");
    await_output(worker, "pooler");
    sql("select pgjobq.dispatch('job', '{}', delay => '200 ms')");
    await_each_ran_once(1);
}

DB_TEST(listen_db_brings_notices_back)
{
    start_pooler(2);
    sql("alter database test set log_statement = 'all'");
    const char *log = formatted("%s/log", getenv("PGHOST"));
    size_t log_start = strlen(read_file(log));
    struct program *worker = start_worker("--sleep=60 --listen-db='%s'", direct);
    await(strstr(read_file(log) + log_start, "listen pgjobq"));
    run_ok("pgjobq dispatch job {}");
    await_each_ran_once(1);
    ck_assert(is_running(worker) && !strstr(worker->err, "pooler"));
}

DB_TEST_EACH(transactional_jobs_and_batches_work, pool_sizes)
{
    start_pooler(pool_sizes[_i]);
    sql("create table writes (id bigint)");
    sql("select pgjobq.dispatch_batch('b', 'transactional',"
        " array_fill(script('sql insert into writes values ($1); dispatch a'), array[50]),"
        " on_success => 'on_success')");
    work("--concurrency=4");
    await_each_ran_once(101);
    assert_sql("50|50", "select count(*), count(distinct id) from writes");
    assert_sql("50|100", "select succeeded_jobs, progress from pgjobq.batches");
}

DB_TEST(migrate_and_the_commands_work)
{
    start_pooler(1);
    sql("drop schema pgjobq cascade");
    run_ok("pgjobq migrate && pgjobq migrate && pgjobq dispatch job '{\"do\": \"error boom\"}'");
    work("--tries=2");
    assert_contains(run_ok("pgjobq failed"), "boom");
    run_ok("pgjobq retry all && pgjobq pause default");
    assert_contains(run_ok("pgjobq why 1"), "paused");
    assert_contains(run_ok("pgjobq status"), "default");
    run_ok("pgjobq resume default && pgjobq cancel 1 && pgjobq forget 1 && pgjobq restart");
    assert_sql("", "select id from pgjobq.jobs union all select id from pgjobq.failed_jobs");
}

DB_TEST(worker_outlasts_a_restart_behind_the_pooler)
{
    start_pooler(2);
    add_jobs(100, "job", "sleep 10");
    start_worker("--concurrency=2");
    await_sql("t", "select count(*) > 10 from runs");
    setenv("PGJOBQ_DB", direct, 1);
    server_crash();
    server_start();
    await_each_ran_once(100);
}
