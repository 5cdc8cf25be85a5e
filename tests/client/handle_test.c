#include "client.h"

#include <unistd.h>

static int dispatch(pgjobq *q)
{
    return pgjobq_dispatch(q, "job", NULL, NULL, NULL);
}

static void assert_jobs(const char *count)
{
    assert_sql(count, "select count(*) from pgjobq.jobs");
}

TEST(failed_open_leaves_a_handle_with_the_cause)
{
    pgjobq *q;
    const char *nowhere = formatted("host=%s/none", (char *)kept(getcwd(NULL, 0)));
    assert_fails(q, pgjobq_open(&q, nowhere, NULL), PGJOBQ_UNREACHABLE, "/none");
    assert_fails(q, dispatch(q), PGJOBQ_UNREACHABLE, "/none");
    ck_assert_ptr_null(pgjobq_conn(q));
    pgjobq_close(q);
}

TEST(null_handle_is_accepted)
{
    assert_refused(NULL, dispatch(NULL), "out of memory");
    assert_refused(NULL, pgjobq_migrate(NULL), "out of memory");
    assert_refused(NULL, pgjobq_restart(NULL), "out of memory");
    ck_assert_ptr_null(pgjobq_conn(NULL));
    pgjobq_close(NULL);
}

/* Each fails before it could name a host, or else leads to the test's own server. */
DB_TEST(password_is_never_shown)
{
    const char *const conninfos[] = {
        "postgres://ann:s3cret%zz@/test", "postgres://ann:s3cret@[::1/test",
        "postgress://ann:s3cret@/test",   "user=ann password=my s3cret",
        "user=ann password=s3cret",       "postgres://ann:s3cret@/test"};
    for (int i = 0; i < COUNT(conninfos); i++) {
        pgjobq *q;
        ck_assert_int_eq(pgjobq_open(&q, conninfos[i], NULL), PGJOBQ_UNREACHABLE);
        ck_assert_msg(!strstr(pgjobq_error(q), "s3cret"), "%s", pgjobq_error(q));
        pgjobq_close(q);
    }
}

static void count_notice(void *count, const PGresult *notice)
{
    (void)notice;
    ++*(int *)count;
}

static const char session[] = "select (select string_agg(name || setting, ',') from pg_settings "
                              "where name not like 'plpgsql%'), "
                              "(select count(*) from pg_prepared_statements), "
                              "(select count(*) from pg_cursors)";

static void use_in_every_way(pgjobq *q)
{
    assert_ok(q, dispatch(q));
    assert_ok(q, pgjobq_pause(q, "é"));
    assert_ok(q, pgjobq_failed(q, NULL, NULL, NULL));
    assert_refused(q, pgjobq_retry(q, &(int64_t){404}, 1, NULL), "404");
    assert_refused(q, pgjobq_select(q, "select 1 / 0", NULL, 0, NULL, NULL), "division by zero");
}

DB_TEST(borrowed_connection_is_left_as_found)
{
    PGconn *conn = db_connect("client_encoding=LATIN1");
    int notices = 0;
    PQsetNoticeReceiver(conn, count_notice, &notices);
    sql_on(conn, "set client_min_messages = notice");
    const char *before = sql_on(conn, "%s", session);
    pgjobq *q = attach_handle(conn, NULL);

    use_in_every_way(q);
    ck_assert_int_eq(PQtransactionStatus(conn), PQTRANS_IDLE);
    ck_assert(!PQisnonblocking(conn));

    sql_on(conn, "begin");
    PQsetnonblocking(conn, 1);
    use_in_every_way(q);
    ck_assert_int_eq(PQtransactionStatus(conn), PQTRANS_INTRANS);
    ck_assert(PQisnonblocking(conn));
    ck_assert_str_eq(sql_on(conn, "show client_encoding"), "LATIN1");
    sql_on(conn, "commit");

    pgjobq_close(q);
    ck_assert_str_eq(sql_on(conn, "%s", session), before);
    ck_assert_int_eq(notices, 0);
    assert_jobs("2");
    assert_sql("é", "select queue from pgjobq.paused_queues");
}

DB_TEST(borrowed_connection_that_is_not_ready_is_left_alone)
{
    PGconn *conn = db_connect("");
    pgjobq *q = attach_handle(conn, NULL);

    PQenterPipelineMode(conn);
    assert_refused(q, dispatch(q), "pipeline mode");
    ck_assert(PQexitPipelineMode(conn));

    PQsendQuery(conn, "begin; select 1 / 0");
    assert_refused(q, dispatch(q), "busy");
    for (PGresult *result; (result = PQgetResult(conn));)
        PQclear(result);

    assert_fails(q, dispatch(q), PGJOBQ_ABORTED, "roll it back");
    ck_assert_str_eq(pgjobq_sqlstate(q), "25P02");
    sql_on(conn, "rollback");

    terminate_backend(conn);
    assert_fails(q, dispatch(q), PGJOBQ_UNREACHABLE, "borrowed connection");
    assert_jobs("0");
    pgjobq_close(q);
}

DB_TEST(callers_single_row_mode_does_not_disturb_a_dispatch)
{
    pgjobq *q = attach_handle(db(), NULL);
    PQsendQuery(db(), "select 1");
    PQsetSingleRowMode(db());
    for (PGresult *result; (result = PQgetResult(db()));)
        PQclear(result);
    assert_ok(q, dispatch(q));
    ck_assert_str_eq(PQerrorMessage(db()), "");
    pgjobq_close(q);
}

DB_TEST(missing_schema_says_what_to_run_and_whether_the_transaction_lives)
{
    sql("drop schema pgjobq cascade");
    pgjobq *q = open_handle(NULL, NULL);
    assert_refused(q, dispatch(q),
                   "database \"test\" has no pgjobq schema; run \"pgjobq migrate\"");

    sql("create schema pgjobq");
    sql_on(pgjobq_conn(q), "begin");
    assert_fails(q, dispatch(q), PGJOBQ_ABORTED, "run \"pgjobq migrate\"");
    ck_assert_str_eq(pgjobq_sqlstate(q), "42883");

    sql_on(pgjobq_conn(q), "rollback");
    assert_ok(q, pgjobq_migrate(q));
    assert_ok(q, dispatch(q));
    ck_assert_str_eq(pgjobq_error(q), "");
    pgjobq_close(q);
}

DB_TEST(owned_handle_reconnects_after_a_restart_and_keeps_its_pgconn)
{
    pgjobq *q = open_handle(NULL, NULL);
    PGconn *conn = pgjobq_conn(q);
    assert_ok(q, dispatch(q));

    server_stop();
    assert_fails(q, dispatch(q), PGJOBQ_UNREACHABLE, "failed");
    server_start();
    assert_ok(q, dispatch(q));
    terminate_backend(conn);
    assert_ok(q, dispatch(q));

    ck_assert_ptr_eq(pgjobq_conn(q), conn);
    assert_jobs("3");
    pgjobq_close(q);
}

DB_TEST(lost_transaction_does_not_go_on_outside_it)
{
    pgjobq *q = open_handle(NULL, NULL);
    PGconn *conn = pgjobq_conn(q);
    sql_on(conn, "begin");
    assert_ok(q, dispatch(q));
    terminate_backend(conn);
    assert_fails(q, dispatch(q), PGJOBQ_UNREACHABLE, "your transaction");
    assert_fails(q, dispatch(q), PGJOBQ_UNREACHABLE, "your transaction");

    sql_on(pgjobq_conn(q), "begin");
    terminate_backend(conn);
    PQclear(PQexec(conn, "select 'the caller is the first to notice'"));
    assert_fails(q, dispatch(q), PGJOBQ_UNREACHABLE, "your transaction");
    assert_jobs("0");
    pgjobq_close(q);
}

DB_TEST(unanswered_dispatch_is_not_resent)
{
    pgjobq *q = open_handle(NULL, NULL), *hasty;
    pgjobq_open(&hasty, NULL, PGJOBQ_OPTIONS(.timeout_ms = 200));
    await(pgjobq_conn(hasty)); /* connecting has as little time */
    int backend = PQbackendPID(pgjobq_conn(hasty));

    sql_on(pgjobq_conn(q), "begin; lock table pgjobq.jobs");
    assert_fails(hasty, pgjobq_dispatch(hasty, "unanswered", NULL, NULL, NULL), PGJOBQ_NO_ANSWER,
                 "200 ms");
    sql("select pg_terminate_backend(%d, 30000)", backend);
    sql_on(pgjobq_conn(q), "commit");

    await(dispatch(hasty) == PGJOBQ_OK);
    assert_sql("job", "select distinct type from pgjobq.jobs");
    pgjobq_close(hasty);
    pgjobq_close(q);
}

DB_TEST(owned_handle_survives_discard_all)
{
    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, dispatch(q));
    sql_on(pgjobq_conn(q), "discard all");
    assert_ok(q, dispatch(q));
    assert_jobs("2");
    pgjobq_close(q);
}

DB_TEST(read_only_server_can_be_read_and_is_not_clung_to)
{
    sql("alter database test set default_transaction_read_only = on");
    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_failed(q, NULL, NULL, NULL));
    assert_refused(q, dispatch(q), "read-only");

    sql("alter database test reset default_transaction_read_only");
    assert_ok(q, dispatch(q));
    pgjobq_close(q);
}

DB_TEST(read_only_host_among_several_is_passed_over)
{
    sql("alter database test set default_transaction_read_only = on");
    pgjobq *q;
    const char *twice = formatted("host=%s,%s", getenv("PGHOST"), getenv("PGHOST"));
    assert_fails(q, pgjobq_open(&q, conninfo_with(twice), NULL), PGJOBQ_UNREACHABLE, "read-only");
    pgjobq_close(q);
}

DB_TEST(named_connection_comes_from_the_service_file)
{
    write_file("services", "[reports]\ndbname=test\napplication_name=reports\n");
    setenv("PGSERVICEFILE", "services", 1);
    pgjobq *q = open_handle("service=reports", NULL);
    ck_assert_str_eq(sql_on(pgjobq_conn(q), "show application_name"), "reports");
    pgjobq_close(q);
}
