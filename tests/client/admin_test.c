#include "client.h"

struct rows {
    int count, stop_at;
    const char *last;
};

static int note_row(json_object *row, void *data)
{
    struct rows *rows = data;
    rows->last = formatted("%s", json_text(row));
    return ++rows->count == rows->stop_at;
}

static const char *last_row(pgjobq *q, const char *query, const char *param)
{
    struct rows rows = {0};
    assert_ok(q, pgjobq_select(q, query, &param, 1, note_row, &rows));
    return rows.last;
}

DB_TEST(selected_values_arrive_intact)
{
    const char *deep = formatted("%s%s", repeated("[", 256), repeated("]", 256));
    pgjobq *q = attach_handle(db_connect("client_encoding=LATIN1"), NULL);
    ck_assert_str_eq(last_row(q, "select $1::bigint as n;\n", "9223372036854775807"),
                     "{\"n\":9223372036854775807}");
    ck_assert_str_eq(last_row(q, "select $1::jsonb as n", "1e21"),
                     "{\"n\":1000000000000000000000.0}");
    ck_assert_str_eq(last_row(q, "select $1::jsonb as j", deep), formatted("{\"j\":%s}", deep));
    ck_assert_str_eq(last_row(q, "select $1::text as selected, length($1) -- note", "é😀"),
                     "{\"selected\":\"é😀\",\"length\":2}");
    ck_assert_str_eq(last_row(q, "select $1::text as t", NULL), "{\"t\":null}");
    pgjobq_close(q);
}

DB_TEST(select_streams_and_stops_when_told)
{
    const char *endless = "select generate_series(1, 1000000000000) as n";
    struct rows rows = {.stop_at = 2500};
    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_select(q, endless, NULL, 0, note_row, &rows));
    ck_assert_str_eq(rows.last, "{\"n\":2500}");
    ck_assert_int_eq(PQtransactionStatus(pgjobq_conn(q)), PQTRANS_IDLE);
    pgjobq_close(q);
}

static int use_handle(json_object *row, void *q)
{
    (void)row;
    assert_refused(q, pgjobq_pause(q, "default"), "busy");
    return 0;
}

DB_TEST(select_survives_misuse_and_a_lost_connection)
{
    const char *suicide = "select pg_terminate_backend(pg_backend_pid()), pg_sleep(30)";
    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_select(q, "values (1), (2)", NULL, 0, use_handle, q));
    assert_refused(q, pgjobq_select(q, "selekt", NULL, 0, NULL, NULL), "syntax error");
    ck_assert_int_eq(pgjobq_select(q, suicide, NULL, 0, NULL, NULL), PGJOBQ_NO_ANSWER);
    assert_ok(q, pgjobq_select(q, "select 1", NULL, 0, NULL, NULL));
    pgjobq_close(q);
}

/* Job n failed n days ago, on queue "odd" or "even". */
static pgjobq *with_failed_jobs(int count)
{
    sql("insert into pgjobq.failed_jobs"
        " (id, created_at, failed_at, attempts, queue, type, payload, error)"
        " select n, now(), now() - n * interval '24 h', 1, (array['even', 'odd'])[n %% 2 + 1],"
        " 'job', '{}', 'boom' from generate_series(1, %d) n",
        count);
    return open_handle(NULL, NULL);
}

static void assert_listed(pgjobq *q, const pgjobq_filter *filter, int count, int last_id)
{
    struct rows rows = {0};
    assert_ok(q, pgjobq_failed(q, filter, note_row, &rows));
    ck_assert_int_eq(rows.count, count);
    assert_contains(rows.last, formatted("{\"id\":%d,", last_id));
}

#define DAYS(n) (INT64_C(86400000) * (n))

DB_TEST(failed_jobs_are_listed_by_filter_across_pages)
{
    pgjobq *q = with_failed_jobs(2000);
    assert_listed(q, NULL, 2000, 1);
    assert_listed(q, PGJOBQ_FILTER(.limit = 1001), 1001, 1000);
    assert_listed(q, PGJOBQ_FILTER(.queue = "even", .before_id = 10), 4, 2);
    assert_listed(q, PGJOBQ_FILTER(.older_than_ms = DAYS(100), .newer_than_ms = DAYS(103)), 3, 100);
    pgjobq_close(q);
}

#define assert_counts(q, call, expected)                                                           \
    do {                                                                                           \
        int64_t count;                                                                             \
        assert_ok(q, call);                                                                        \
        ck_assert_int_eq(count, expected);                                                         \
    } while (0)

DB_TEST(each_call_counts_the_jobs_that_it_affects)
{
    pgjobq *q = with_failed_jobs(20);
    assert_counts(q, pgjobq_retry(q, (int64_t[]){1, 2}, 2, &count), 2);
    assert_counts(q, pgjobq_forget(q, (int64_t[]){3}, 1, &count), 1);
    assert_counts(q, pgjobq_forget(q, NULL, 0, &count), 0);
    assert_counts(q, pgjobq_prune(q, DAYS(18), &count), 3);
    assert_counts(q, pgjobq_flush(q, PGJOBQ_FILTER(.queue = "odd"), &count), 7);
    assert_counts(q, pgjobq_retry_all(q, NULL, &count), 7);
    assert_counts(q, pgjobq_cancel(q, (int64_t[]){2}, 1, &count), 1);
    assert_counts(q, pgjobq_clear(q, PGJOBQ_FILTER(.queue = "even"), &count), 7);
    assert_sql("1", "select id from pgjobq.jobs");
    pgjobq_close(q);
}

DB_TEST(doubtful_call_changes_nothing)
{
    pgjobq *q = with_failed_jobs(3);
    assert_refused(q, pgjobq_forget(q, (int64_t[]){1, 404}, 2, NULL), "404");
    assert_refused(q, pgjobq_flush(q, PGJOBQ_FILTER(.limit = 1), NULL), "pgjobq_failed() only");
    assert_refused(q, pgjobq_flush(q, PGJOBQ_FILTER(.queue = ""), NULL), "queue is empty");
    assert_refused(q, pgjobq_prune(q, -1, NULL), "older_than is -1");
    assert_sql("3", "select count(*) from pgjobq.failed_jobs");
    pgjobq_close(q);
}

DB_TEST(queues_and_workers_are_steered)
{
    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_pause(q, "a"));
    assert_ok(q, pgjobq_pause(q, "b"));
    assert_ok(q, pgjobq_resume(q, "a"));
    assert_sql("b", "select queue from pgjobq.paused_queues");
    assert_ok(q, pgjobq_restart(q));
    assert_sql("t", "select isfinite(at) from pgjobq.milestones where name = 'restart'");
    pgjobq_close(q);
}

DB_TEST(role_without_access_is_told_how_to_get_it)
{
    sql("create role ann login");
    pgjobq *owner = open_handle(NULL, NULL), *ann = open_handle(conninfo_with("user=ann"), NULL);
    assert_refused(ann, pgjobq_dispatch(ann, "job", NULL, NULL, NULL), "pgjobq grant");
    assert_ok(owner, pgjobq_grant_access(owner, "ann", "producer"));
    assert_ok(ann, pgjobq_dispatch(ann, "job", NULL, NULL, NULL));
    assert_ok(ann, pgjobq_migrate_check(ann));
    pgjobq_close(owner);
    pgjobq_close(ann);
}
