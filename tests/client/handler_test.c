/* What a handler gets from a worker, and what becomes of what it does. */
#include "client.h"

#include <stdatomic.h>

#define ADD_ROW "sql insert into effects values ($1)"

static void create_effects(void)
{
    sql("create table effects (job_id bigint)");
}

static void drain(const pgjobq_registry *registry, int concurrency)
{
    pgjobq_worker *worker;
    pgjobq_worker_start(&worker, NULL, registry,
                        PGJOBQ_WORKER(.concurrency = concurrency, .stop_when_empty = true));
    ck_assert_msg(pgjobq_worker_wait(worker) == PGJOBQ_OK, "%s", pgjobq_worker_error(worker));
    pgjobq_worker_free(worker);
}

DB_TEST(transactional_writes_and_dispatches_commit_only_with_success)
{
    create_effects();
    sql("select pgjobq.dispatch('transactional', tagged(ending, '" ADD_ROW
        "; dispatch a; ' || ending))"
        " from unnest(array['ok', 'error', 'fail', 'release', 'exit', 'sql select 1 / 0']) ending");
    work("--quiet");
    assert_sql("1", "select job_id from effects");
    assert_sql("ok", "select tag from runs where type = 'a'");
    assert_sql("5", "select count(*) from pgjobq.failed_jobs");
}

DB_TEST(transactional_write_happens_once_though_workers_are_killed)
{
    create_effects();
    sql("select pgjobq.dispatch_many('transactional', array_fill(script('" ADD_ROW "'), '{600}'))");
    for (int kills = 1; kills <= 2; kills++) {
        struct program *workers[] = {start_worker("--concurrency=3 --lease=1 --rest=5ms --quiet"),
                                     start_worker("--concurrency=3 --lease=1 --rest=5ms --quiet")};
        for (int i = 0; i < COUNT(workers); i++) {
            await_sql("t", "select count(*) > %d from effects", kills * 100 + i * 37);
            kill(-workers[i]->pid, SIGKILL);
        }
    }
    start_worker("--concurrency=3 --lease=1 --quiet");
    await_sql("0", "select count(*) from pgjobq.jobs");
    assert_sql("600|600", "select count(*), count(distinct job_id) from effects");
}

DB_TEST(transactional_handler_that_times_out_loses_its_writes)
{
    create_effects();
    sql("select pgjobq.dispatch('transactional', script('" ADD_ROW
        "; hang'), timeout => '200 ms')");
    work("--quiet");
    sql("select pgjobq.dispatch('transactional', script('" ADD_ROW "; wait_stopping'),"
        " timeout => '200 ms')");
    drain(kept(scripted_registry()), 1);
    assert_sql("0", "select count(*) from effects");
    assert_sql("2", "select count(*) from pgjobq.failed_jobs where error ~ 'time'");
}

DB_TEST(transactional_run_whose_job_was_deleted_commits_nothing)
{
    create_effects();
    sql("select pgjobq.dispatch('transactional', script('" ADD_ROW "; wait go'))");
    struct program *worker = start_worker("--once");
    await_sql("1", "select count(*) from runs");
    sql("delete from pgjobq.jobs");
    write_file("go", "");
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("0", "select count(*) from effects");
}

static int write_on_after_loss(pgjobq_job *job, void *data)
{
    (void)data;
    PQclear(PQexec(pgjobq_job_conn(job), "select pg_terminate_backend(pg_backend_pid())"));
    PQclear(PQexec(pgjobq_job_conn(job), "insert into effects values (0)"));
    pgjobq_dispatch(pgjobq_job_client(job), "stray", NULL, NULL, NULL);
    return pgjobq_job_fail(job, "gave up");
}

DB_TEST(transactional_handler_is_not_reconnected_behind_its_back)
{
    create_effects();
    pgjobq_registry *registry = kept(scripted_registry());
    pgjobq_register(registry, "careless", write_on_after_loss, PGJOBQ_TYPE(.transactional = true));
    sql("select pgjobq.dispatch('careless'),"
        " pgjobq.dispatch('transactional', script('" ADD_ROW "'))");
    drain(registry, 1);
    assert_sql("2", "select job_id from effects");
    assert_sql("0", "select count(*) from pgjobq.jobs");
}

DB_TEST(transaction_left_open_never_reaches_the_next_job)
{
    create_effects();
    sql("select pgjobq.dispatch('job', script(action)) from unnest(array["
        "'sql begin; " ADD_ROW "', '" ADD_ROW "', 'sql begin; sql select 1 / 0', '" ADD_ROW "'"
        "]) action");
    work("--quiet");
    assert_sql("2\n4", "select job_id from effects order by 1");
}

DB_TEST(transactional_handler_that_ends_its_own_transaction_fails)
{
    sql("select pgjobq.dispatch('transactional', script('sql rollback'), tries => 3)");
    work("--quiet");
    assert_sql("1|t", "select attempts, error ~ 'ended its transaction' from pgjobq.failed_jobs");
}

DB_TEST(progress_shows_from_inside_a_transaction)
{
    sql("select pgjobq.dispatch('transactional', script('progress 40 half way; wait go'))");
    start_worker("--once");
    await_sql("40|half way", "select progress, progress_note from pgjobq.jobs");
}

DB_TEST(checkpoint_outlives_a_crash_but_not_a_rollback)
{
    sql("select pgjobq.dispatch('tries2', script('checkpoint [7]; abort', 'ok')),"
        " pgjobq.dispatch('transactional', script('checkpoint [8]; error', 'ok'), tries => 2)");
    work("--quiet");
    assert_sql("tries2|[7]\ntransactional|",
               "select type, checkpoint from runs where attempt = 2 order by job_id");
}

DB_TEST(last_checkpoint_of_a_transaction_commits_with_it_unless_the_job_is_gone)
{
    sql("create table done (id bigint); select pgjobq.dispatch('tries2', script("
        "'sql begin; checkpoint 1; checkpoint 2; sql commit; abort',"
        "'sql begin; sql insert into done values ($1); checkpoint 3; progress 50; wait go;"
        " sql commit'))");
    struct program *worker = start_worker("--stop-when-empty");
    await_sql("50|2", "select progress, checkpoint from pgjobq.jobs");
    kill(worker->pid, SIGSTOP);
    sql("delete from pgjobq.jobs");
    write_file("go", "");
    await_sql("t", "select ended_at is not null from runs where attempt = 2");
    assert_sql("0", "select count(*) from done");
}

DB_TEST(result_is_kept_only_with_keep_for)
{
    sql("select pgjobq.dispatch('job', script('result [1]'), keep_for => '1 h'),"
        " pgjobq.dispatch('transactional', script('result [2]'), keep_for => '1 h'),"
        " pgjobq.dispatch('job', script('result [3]')),"
        " pgjobq.dispatch('job', script('result oops'), keep_for => '1 h')");
    work("--quiet");
    assert_sql("[1]|01:00:00\n[2]|01:00:00",
               "select result, date_trunc('minute', expires_at - finished_at + '1 s')"
               " from pgjobq.finished_jobs order by id");
    assert_contains(sql("select error from pgjobq.failed_jobs"), "invalid JSON");
}

static atomic_int starts, stops, counted;

static int start_counter(void **state, void *data)
{
    (void)data;
    starts++;
    *state = calloc(1, sizeof(int));
    return PGJOBQ_OK;
}

static void stop_counter(void *state, void *data)
{
    (void)data;
    stops++;
    counted += *(int *)state;
    free(state);
}

static int count_and_skip(pgjobq_job *job, void *skipped)
{
    ++*(int *)pgjobq_job_state(job, start_counter);
    return strcmp(pgjobq_job_type(job), skipped) == 0 ? PGJOBQ_OK : pgjobq_job_next(job);
}

DB_TEST(each_runner_has_its_own_state_and_middleware_wraps_every_job)
{
    pgjobq_registry *registry = kept(scripted_registry());
    pgjobq_register_hooks(registry, start_counter, stop_counter, NULL);
    pgjobq_register_middleware(registry, NULL, count_and_skip, (char *)"b");
    sql("select pgjobq.dispatch_many(type, array_fill('{}'::jsonb, '{100}'))"
        " from unnest(array['a', 'b']) type");
    drain(registry, 3);
    ck_assert(starts == 3 && stops == 3 && counted == 200);
    assert_sql("a|100", "select type, count(*) from runs group by 1");
}

static int echo(pgjobq_job *job, void *data)
{
    (void)data;
    return pgjobq_dispatch_json(pgjobq_job_client(job), "echoed", pgjobq_job_payload(job), NULL,
                                NULL);
}

DB_TEST(handler_gets_the_values_that_were_dispatched)
{
    const char *payloads[] = {"{\"é\": \"😀 \\u00e9\\ud83d\\ude00\\n\"}",
                              "[9223372036854775807, -9223372036854775808, 18446744073709551616]",
                              "[1e30, -1e-30, 0.1]",
                              "\"bare\"",
                              "null",
                              formatted("%s%s", repeated("[", 256), repeated("]", 256))};
    pgjobq *q = attach_handle(db_connect("client_encoding=LATIN1"), NULL);
    assert_ok(q, pgjobq_dispatch_many(q, "écho", payloads, COUNT(payloads), NULL, NULL));
    pgjobq_close(q);

    pgjobq_registry *registry = kept(pgjobq_registry_new());
    pgjobq_register(registry, "écho", echo, NULL);
    drain(registry, 1);
    for (int i = 0; i < COUNT(payloads); i++)
        assert_sql("1", "select count(*) from pgjobq.jobs where type = 'echoed' and payload = %s",
                   literal(payloads[i]));
}
