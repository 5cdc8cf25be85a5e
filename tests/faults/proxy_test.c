/* A network that stalls, loses replies, or delivers late. */
#include "faults/faults.h"

DB_TEST(worker_notices_stalled_connections_and_reconnects)
{
    struct proxy proxy = start_proxy("");
    sql("select pgjobq.dispatch('job', script('wait go'))");
    struct program *worker = start_worker("%s --lease=2", proxy.db);
    await_sql("1", "select count(*) from runs");
    kill(proxy.program->pid, PROXY_STALL);
    await_output(worker, "did not answer within");
    write_file("go", "");
    sql("select pgjobq.dispatch('job', '{}')");
    await_each_ran_once(2);
}

DB_TEST(worker_passes_over_a_host_that_accepts_and_never_answers)
{
    struct proxy frozen = start_proxy("");
    kill(frozen.program->pid, SIGSTOP);
    sql("select pgjobq.dispatch('job', '{}')");
    start_worker("--db=\"host=127.0.0.1,$PGHOST port=%d,$PGPORT connect_timeout=1\"", frozen.port);
    await_each_ran_once(1);
}

DB_TEST(producer_leaves_a_host_that_has_frozen)
{
    struct proxy first = start_proxy("");
    const char *hosts =
        formatted("host=127.0.0.1,%s port=%d,%s", getenv("PGHOST"), first.port, getenv("PGPORT"));
    pgjobq *q;
    ck_assert_int_eq(pgjobq_open(&q, hosts, PGJOBQ_OPTIONS(.timeout_ms = 1000)), PGJOBQ_OK);
    const PGconn *earlier = pgjobq_conn(q);
    kill(first.program->pid, SIGSTOP);
    await(strstr(read_file(formatted("/proc/%d/status", first.program->pid)), "(stopped)"));
    ck_assert_int_eq(pgjobq_dispatch(q, "a", NULL, NULL, NULL), PGJOBQ_NO_ANSWER);

    ck_assert_ptr_nonnull(pgjobq_conn(q));
    ck_assert_int_eq(pgjobq_dispatch(q, "b", NULL, NULL, NULL), PGJOBQ_OK);
    ck_assert_int_eq(PQstatus(earlier), CONNECTION_BAD);
    pgjobq_close(q);
}

/* Heartbeats go round the proxy, so that the reply that is lost is never theirs. */
static struct program *start_behind(struct proxy proxy)
{
    struct program *worker =
        start_worker("%s --listen-db=\"$PGJOBQ_DB\" --lease=2 --concurrency=2", proxy.db);
    await_sql("1", "select count(*) from pgjobq.workers");
    return worker;
}

DB_TEST(lost_replies_neither_lose_nor_repeat_jobs_that_run_at_most_once)
{
    struct proxy proxy = start_proxy("");
    add_jobs(120, "at_most_once", "sleep 3");
    start_behind(proxy);
    for (int lost = 1; lost <= 5; lost++) {
        await_sql("t", "select count(*) >= %d from runs", 15 * lost);
        kill(proxy.program->pid, PROXY_LOSE_COMMIT);
        await_output(proxy.program, repeated("lost a reply\n", (size_t)lost));
    }
    await_each_ran_once(120);
}

DB_TEST(transactional_job_whose_commit_gets_no_reply_writes_once)
{
    struct proxy proxy = start_proxy("pgjobq.complete");
    sql("create table writes (id bigint)");
    add_jobs(1, "transactional", "sql insert into writes values ($1)");
    struct program *worker = start_behind(proxy);
    await_output(proxy.program, "caught a request");
    kill(worker->pid, SIGSTOP); /* so that the next reply is the runner's */
    kill(proxy.program->pid, PROXY_LOSE_COMMIT);
    kill(proxy.program->pid, PROXY_RESUME);
    await_output(proxy.program, "lost a reply");
    kill(worker->pid, SIGCONT);

    add_jobs(1, "transactional", "sql insert into writes values ($1)");
    await_each_ran_once(2);
    assert_sql("1\n2", "select id from writes order by id");
}

DB_TEST(late_request_to_free_unstarted_jobs_spares_those_claimed_since)
{
    struct proxy proxy = start_proxy("free_unstarted");
    start_behind(proxy);
    await(kill(proxy.program->pid, PROXY_LOSE_COMMIT) == 0 && is_running(proxy.program) &&
          strstr(proxy.program->out, "caught a request"));
    const char *stalled = sql("select pid from pg_stat_activity where datname = current_database()"
                              " order by backend_start desc limit 1");

    add_jobs(1, "at_most_once", "wait go");
    await_sql("1", "select count(*) from runs");
    const char *reservation = sql("select token from pgjobq.jobs");
    kill(proxy.program->pid, PROXY_RESUME);
    await_sql("0", "select count(*) from pg_stat_activity where pid = %s", stalled);
    assert_sql(reservation, "select token from pgjobq.jobs");
    write_file("go", "");
    await_each_ran_once(1);
}

DB_TEST(worker_that_thaws_past_its_lease_does_not_start_what_it_had_claimed)
{
    struct proxy proxy = start_proxy("pgjobq.claim");
    add_jobs(1, "job", "ok");
    struct program *frozen = start_worker("%s --lease=500ms", proxy.db);
    await_output(proxy.program, "caught a request");
    kill(frozen->pid, SIGSTOP);
    kill(proxy.program->pid, PROXY_RESUME);
    await_sql("1", "select count(reserved_by) from pgjobq.jobs");
    run_ok("pgjobq-work --load=$TEST_MODULE --max-jobs=1");

    kill(frozen->pid, SIGCONT);
    add_jobs(1, "job", "ok");
    await_each_ran_once(2);
}

#define MAIN_SESSION                                                                               \
    "from pg_stat_activity where application_name = 'main' and datname = current_database()"

/* Starts a worker, and signals `victim`, or else the worker, while the server is about to answer a
 * claim with more than a socket holds. */
static void stall_a_claim(const char *where, pid_t victim, int signal)
{
    struct program *worker = start_worker("--db='application_name=main %s' --lease=3"
                                          " --listen-db=\"$PGJOBQ_DB\" --concurrency=16",
                                          where);
    await_sql("t", "select heartbeat_at > started_at + '500 ms' from pgjobq.workers");
    kill(worker->pid, SIGSTOP);
    await_sql("t",
              "select state = 'idle' and state_change < now() - interval '0.1 s' " MAIN_SESSION);
    pid_t backend = (pid_t)sql_int("select pid " MAIN_SESSION);
    kill(backend, SIGSTOP);
    kill(worker->pid, SIGCONT);

    sql("select pgjobq.dispatch('job', to_jsonb(repeat('x', 200000))) from generate_series(1, 16)");
    await_sql("t", "select heartbeat_at > (select max(created_at) + '0.2 s' from pgjobq.jobs)"
                   " from pgjobq.workers");
    kill(victim ? victim : worker->pid, signal);
    kill(backend, SIGCONT);
    await_sql("ClientWrite", "select wait_event " MAIN_SESSION " and pid = %d", backend);
}

DB_TEST(worker_that_freezes_while_its_claim_is_on_the_way_does_not_keep_the_rows)
{
    stall_a_claim("", 0, SIGSTOP);
    start_worker("--lease=3");
    await_each_ran_once(16);
}

DB_TEST(worker_that_gives_up_on_a_claim_ends_the_session_that_holds_its_rows)
{
    struct proxy proxy = start_proxy("");
    stall_a_claim(formatted("host=127.0.0.1 port=%d", proxy.port), proxy.program->pid, PROXY_STALL);
    await_each_ran_once(16);
}

DB_TEST(lost_reply_to_a_round_leaves_no_job_behind_when_the_queue_seems_empty)
{
    struct proxy proxy = start_proxy("");
    add_jobs(2000, "job", "sleep 0.7");
    struct program *worker =
        start_worker("%s --listen-db=\"$PGJOBQ_DB\" --concurrency=4 --stop-when-empty", proxy.db);
    await_output(worker, " id=300 ");
    kill(proxy.program->pid, PROXY_LOSE_COMMIT);
    ck_assert_int_eq(finish(worker), 0);
    await_each_ran_once(2000);
}

DB_TEST(dispatch_without_a_reply_says_so_and_is_not_resent)
{
    struct proxy proxy = start_proxy("try_dispatch");
    pgjobq *q;
    ck_assert_int_eq(pgjobq_open(&q, formatted("host=127.0.0.1 port=%d", proxy.port),
                                 PGJOBQ_OPTIONS(.timeout_ms = 1000)),
                     PGJOBQ_OK);
    ck_assert_int_eq(pgjobq_dispatch(q, "a", NULL, PGJOBQ_JOB(.tries = 2), NULL), PGJOBQ_NO_ANSWER);
    ck_assert_int_eq(pgjobq_dispatch(q, "b", NULL, NULL, NULL), PGJOBQ_OK);
    pgjobq_close(q);
    assert_sql("b", "select type from pgjobq.jobs");
}
