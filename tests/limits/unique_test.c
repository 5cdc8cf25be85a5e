/* One job per type and unique_key. */
#include "support/support.h"

#define DISPATCH "select pgjobq.dispatch('job', script('%s'), unique_key => 'k'%s)"

static int64_t dispatch(const char *action, const char *options)
{
    return sql_int(DISPATCH, action, options);
}

static void await_blocked(int sessions)
{
    await(sql_int("select count(*) from pg_stat_activity where wait_event_type = 'Lock'") ==
          sessions);
}

/* The first value that a statement sent with PQsendQuery() gives. */
static const char *answer(PGconn *conn)
{
    PGresult *result = PQgetResult(conn);
    ck_assert_msg(PQresultStatus(result) == PGRES_TUPLES_OK, "%s", PQresultErrorMessage(result));
    const char *value = formatted("%s", PQgetvalue(result, 0, 0));
    PQclear(result);
    ck_assert_ptr_null(PQgetResult(conn));
    return value;
}

DB_TEST(eight_callers_at_once_get_one_job)
{
    const char *call = "select id || ' ' || duplicate from "
                       "pgjobq.try_dispatch('job', '{1}', '{\"unique_key\": \"k\"}', null)";
    PGconn *first = db_connect(""), *rivals[7];
    int64_t id = strtoll(sql_on(first, "begin; %s", call), NULL, 10);
    for (int i = 0; i < COUNT(rivals); i++)
        PQsendQuery(rivals[i] = db_connect(""), call);
    await_blocked(COUNT(rivals));
    sql_on(first, "commit");
    for (int i = 0; i < COUNT(rivals); i++)
        ck_assert_str_eq(answer(rivals[i]), formatted("%jd true", (intmax_t)id));
    assert_sql("1", "select count(*) from pgjobq.jobs");
}

DB_TEST(duplicate_gets_the_existing_id_in_c)
{
    pgjobq *q;
    int64_t first, second;
    ck_assert_int_eq(pgjobq_attach(&q, db(), NULL), PGJOBQ_OK);
    const pgjobq_job_options *options = PGJOBQ_JOB(.unique_key = "k");
    ck_assert_int_eq(pgjobq_dispatch(q, "job", "1", options, &first), PGJOBQ_OK);
    ck_assert_int_eq(pgjobq_dispatch(q, "job", "2", options, &second), PGJOBQ_DUPLICATE);
    ck_assert_int_eq(first, second);
    ck_assert_int_eq(pgjobq_dispatch(q, "other", "3", options, NULL), PGJOBQ_OK);
    assert_sql("1\n3", "select payload from pgjobq.jobs order by id");
    pgjobq_close(q);
}

DB_TEST(key_goes_to_the_waiting_caller_on_rollback)
{
    PGconn *first = db_connect(""), *rival = db_connect("");
    sql_on(first, "begin; " DISPATCH, "lost", "");
    PQsendQuery(rival, formatted(DISPATCH, "kept", ""));
    await_blocked(1);
    sql_on(first, "rollback");
    assert_sql(answer(rival), "select id from pgjobq.jobs where payload = script('kept')");
}

DB_TEST(key_is_free_after_success_failure_and_clear)
{
    int64_t succeeded = dispatch("ok", "");
    work("--quiet");
    int64_t failed = dispatch("error", "");
    work("--quiet");
    int64_t cleared = dispatch("ok", "");
    sql("select pgjobq.clear('default')");
    ck_assert(succeeded < failed && failed < cleared && cleared < dispatch("ok", ""));
}

DB_TEST(key_is_held_during_a_run_and_between_retries)
{
    int64_t id = dispatch("wait go; error", ", tries => 2, backoff => '1h'");
    start_worker("--quiet");
    await_sql("1", "select count(*) from runs");
    ck_assert_int_eq(dispatch("ok", ""), id);
    write_file("go", "");
    await_sql("1", "select errors from pgjobq.jobs");
    ck_assert_int_eq(dispatch("ok", ""), id);
}

DB_TEST(key_until_started_is_free_during_the_run)
{
    int64_t id = dispatch("wait go", ", unique_until_started => true");
    ck_assert_int_eq(dispatch("ok", ", unique_until_started => true"), id);
    start_worker("--quiet");
    await_sql("1", "select count(*) from runs");
    ck_assert_int_gt(dispatch("ok", ", unique_until_started => true"), id);
}

DB_TEST(retry_takes_the_key_again)
{
    int64_t id = sql_int("select pgjobq.dispatch_many('job', array[script('error')], "
                         "unique_keys => '{k}')");
    work("--quiet");
    sql("select pgjobq.retry_all()");
    ck_assert_int_eq(dispatch("ok", ""), id);
}

DB_TEST(bulk_dispatch_keeps_order_and_the_first_of_each_key)
{
    dispatch("ok", "");
    assert_sql("2\n1\n4\n2", "select pgjobq.dispatch_many('job', '{10,11,12,13}', "
                             "unique_keys => '{z,k,a,z}')");
    assert_sql("2|10\n4|12", "select id, payload from pgjobq.jobs where id > 1 order by id");
}

DB_TEST(overlapping_bulk_calls_do_not_deadlock)
{
    const char *call = "select array_agg(id order by id) from pgjobq.dispatch_many('job', "
                       "'{1,2,3}', unique_keys => '%s') as id";
    PGconn *middle = db_connect(""), *up = db_connect(""), *down = db_connect("");
    sql_on(middle, "begin; " DISPATCH, "ok", "");
    PQsendQuery(up, formatted(call, "{a,k,z}"));
    PQsendQuery(down, formatted(call, "{z,k,a}"));
    await_blocked(2);
    sql_on(middle, "commit");
    ck_assert_str_eq(answer(up), answer(down));
    assert_sql("3", "select count(*) from pgjobq.jobs");
}

DB_TEST(holder_that_ends_during_a_bulk_call_is_replaced)
{
    PGconn *last = db_connect(""), *bulk = db_connect("");
    dispatch("ok", "");
    sql_on(last, "begin; select pgjobq.dispatch('job', '0', unique_key => 'z')");
    PQsendQuery(bulk, "select count(id) from pgjobq.dispatch_many('job', '{1,2,3}', "
                      "unique_keys => '{a,k,z}') as id");
    await_blocked(1);
    sql("delete from pgjobq.jobs");
    sql_on(last, "commit");
    ck_assert_str_eq(answer(bulk), "3");
    assert_sql("0\n1\n2", "select payload from pgjobq.jobs order by payload");
}

DB_TEST(open_duplicate_dispatch_does_not_hold_up_the_job)
{
    dispatch("ok", "");
    sql_on(db_connect(""), "begin; " DISPATCH, "ok", "");
    work("--quiet");
    assert_sql("0", "select count(*) from pgjobq.jobs");
}

DB_TEST(bulk_dispatch_wakes_workers_whichever_keys_were_free)
{
    sql("select pgjobq.dispatch('job', unique_key => 'a')");
    PGconn *listener = db_connect("");
    sql_on(listener, "listen pgjobq");
    sql("select pgjobq.dispatch_many('job', '{1,2,3}', unique_keys => '{a,b,c}')");
    sql_on(listener, "select");
    PGnotify *notice = PQnotifies(listener);
    ck_assert_ptr_nonnull(notice);
    PQfreemem(notice);
}
