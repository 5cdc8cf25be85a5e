#include "batch/batches.h"

static const char *const isolations[] = {"read committed", "repeatable read", "serializable"};

static void dispatch_members(int n)
{
    sql("select pgjobq.dispatch_batch('import', 'job', array_fill('{}'::jsonb, '{%d}'), " CALLBACKS
        ")",
        n);
}

static PGconn *begin_with(const char *isolation, const char *statement)
{
    PGconn *conn = db_connect("");
    sql_on(conn, "begin isolation level %s; %s", isolation, statement);
    return conn;
}

static const char add_member[] = "select pgjobq.dispatch('a', batch_id => 1)";

DB_TEST_EACH(open_transaction_that_adds_holds_up_the_finish_but_no_worker, isolations)
{
    dispatch_members(500);
    PGconn *adder = begin_with(isolations[_i], add_member);
    work("--concurrency=2");
    assert_sql("500|0|500|0|0|f", COUNTS_OF(1));
    sql_on(adder, "commit");
    work("--concurrency=1");
    assert_sql("501|0|501|0|0|t", COUNTS_OF(1));
    assert_sql("on_success on_finish", CALLBACKS_RUN);
}

DB_TEST(batch_finishes_when_the_adder_rolls_back)
{
    dispatch_members(1);
    PGconn *adder = begin_with("read committed", add_member);
    start_worker("--quiet");
    await_sql("1|0|1|0|0|f", COUNTS_OF(1));
    sql_on(adder, "rollback");
    await_sql("on_success on_finish", CALLBACKS_RUN);
}

DB_TEST(open_transaction_that_seals_or_cancels_a_member_holds_up_no_count)
{
    sql("select pgjobq.dispatch_many('job', '{1,2,3}', batch_id => pgjobq.batch_open())");
    PGconn *user =
        begin_with("repeatable read", "select pgjobq.cancel('{3}'), pgjobq.batch_seal(1)");
    sql(END_JOBS("1,2", "succeeded"));
    assert_sql("3|1|2|0|0|f", COUNTS_OF(1));
    sql_on(user, "commit");
    sql("select pgjobq.fold_stalled_batches()");
    assert_sql("3|0|2|0|1|t", COUNTS_OF(1));
}

DB_TEST(serializable_adders_do_not_fail_each_other)
{
    sql("select pgjobq.batch_open()");
    PGconn *adders[3];
    for (int i = 0; i < COUNT(adders); i++)
        adders[i] = begin_with("serializable", add_member);
    for (int i = 0; i < COUNT(adders); i++)
        sql_on(adders[i], "%s; commit", add_member);
    assert_sql("6", "select total_jobs from pgjobq.batch_status");
}

DB_TEST(old_snapshot_cannot_finish_a_batch_that_has_gained_a_member)
{
    sql("select pgjobq.batch_open()");
    PGconn *sealer = begin_with("repeatable read", "select pgjobq.batch_seal(1)");
    sql_on(begin_with("serializable", add_member), "commit");
    sql_on(sealer, "commit");
    assert_sql("", "select finished_at from pgjobq.batches");
    sql("select pgjobq.fold_stalled_batches()");
    assert_sql("1|1|0|0|0|f", COUNTS_OF(1));
}

DB_TEST_EACH(adding_to_a_batch_that_finished_meanwhile_is_refused_and_aborts_nothing, isolations)
{
    dispatch_members(1);
    PGconn *adder = begin_with(isolations[_i], "select from pgjobq.batches");
    sql(END_JOBS("1", "succeeded"));

    pgjobq *q;
    pgjobq_attach(&q, adder, NULL);
    ck_assert_int_eq(pgjobq_dispatch(q, "a", NULL, PGJOBQ_JOB(.batch_id = 1), NULL),
                     PGJOBQ_REFUSED);
    assert_contains(pgjobq_error(q), "batch 1 has finished");
    ck_assert_int_eq(PQtransactionStatus(adder), PQTRANS_INTRANS);
    pgjobq_close(q);
}

DB_TEST(locked_batch_row_only_delays_the_counts)
{
    dispatch_members(2);
    PGconn *dba = begin_with("read committed", "select from pgjobq.batches for update");
    start_worker("--quiet");
    await_sql("0", "select count(*) from pgjobq.jobs");
    sql_on(dba, "commit");
    await_sql("job job on_success on_finish", TYPES_RUN);
}

DB_TEST(member_that_was_locked_during_a_cancel_is_skipped_later)
{
    dispatch_members(2);
    PGconn *dba = begin_with("read committed", "select from pgjobq.jobs where id = 1 for update");
    sql("select pgjobq.batch_cancel(1)");
    assert_sql("2|1|0|0|1|f", COUNTS_OF(1));
    sql_on(dba, "commit");
    sql("select pgjobq.fold_stalled_batches()");
    assert_sql("2|0|0|0|2|t", COUNTS_OF(1));
}

DB_TEST(filling_a_batch_one_job_at_a_time_makes_no_subtransactions)
{
    sql("select pgjobq.batch_open()");
    assert_sql("1", "select pgjobq.dispatch('a', batch_id => 1) from generate_series(1, 100);"
                    "select count(distinct xmin::text) from pgjobq.batch_changes");
}

DB_TEST(counts_add_up_and_callbacks_are_released_once_while_workers_are_killed)
{
    /* No worker takes the callbacks, so each release leaves a row. */
    sql("select pgjobq.dispatch_batch('import', 'job', array("
        "select script(case when n %% 500 = 0 then 'error' else 'sleep 0.2' end)"
        " from generate_series(1, 10000) n), true, queue => 'callbacks',"
        " options => '{\"queue\": \"default\"}', " CALLBACKS ")");
    struct program *workers[3];
    for (int i = 0; i < COUNT(workers); i++)
        workers[i] = start_worker("--quiet --concurrency=2 --lease=1s");

    unsigned seed = 5;
    for (int progress = 10; progress < 90; progress += 10) {
        await_sql("t", "select progress >= %d from pgjobq.batches", progress);
        int victim = rand_r(&seed) % COUNT(workers);
        kill(workers[victim]->pid, SIGKILL);
        workers[victim] = start_worker("--quiet --concurrency=2 --lease=1s");
    }
    await_sql("t", "select finished_at is not null from pgjobq.batches");
    assert_sql("10000|t|t", "select succeeded_jobs + failed_jobs, failed_jobs >= 20,"
                            " failed_jobs = (select count(*) from pgjobq.failed_jobs)"
                            " from pgjobq.batches");
    assert_sql("on_failure on_finish", TYPES_READY);
}

DB_TEST(transactional_members_end_their_batch_when_the_database_defaults_to_serializable)
{
    sql("do $$ begin execute format('alter database %%I set default_transaction_isolation ="
        " serializable', current_database()); end $$");
    sql("select pgjobq.dispatch_batch('import', 'transactional', array_fill('{}'::jsonb, '{20}'),"
        " " CALLBACKS ")");
    work("--concurrency=4");
    assert_sql("20|0|20|0|0|t", COUNTS_OF(1));
    assert_sql("on_success on_finish", CALLBACKS_RUN);
}
