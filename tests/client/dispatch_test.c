#include "client.h"

#include <pthread.h>

DB_TEST(job_exists_only_if_its_transaction_commits)
{
    PGconn *conn = db_connect("");
    pgjobq *q = attach_handle(conn, NULL);
    int64_t id;

    sql_on(conn, "begin");
    assert_ok(q, pgjobq_dispatch(q, "undone", NULL, NULL, NULL));
    sql_on(conn, "rollback; begin");
    assert_ok(q, pgjobq_dispatch(q, "job", NULL, NULL, &id));
    assert_sql("0", "select count(*) from pgjobq.jobs");
    sql_on(conn, "commit");
    assert_sql(formatted("%ld|default|job|{}", (long)id),
               "select id, queue, type, payload from pgjobq.jobs");
    pgjobq_close(q);
}

DB_TEST(options_mean_what_they_do_in_sql)
{
    sql("alter database test set datestyle = 'SQL, DMY';"
        "select pgjobq.set_limiter('api', concurrency => 1);"
        "select pgjobq.dispatch('job', queue => 'high', run_at => '2100-01-02 00:00Z', tries => 0,"
        " backoff => '1s,1m', retry_for => '1.5 s', retry_until => '2100-01-03 00:00Z',"
        " max_exceptions => 3, timeout => '0', fail_on_timeout => true, overlap_key => 'o',"
        " limiter => 'api', limiter_key => 'k', keep_for => '90 days')");
    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_dispatch(
                     q, "job", NULL,
                     PGJOBQ_JOB(.queue = "high", .run_at = 4102531200, .tries = PGJOBQ_UNLIMITED,
                                .backoff = "1s,1m", .retry_for_ms = 1500, .retry_until = 4102617600,
                                .max_exceptions = 3, .timeout_ms = PGJOBQ_UNLIMITED,
                                .fail_on_timeout = true, .overlap_key = "o", .limiter = "api",
                                .limiter_key = "k", .keep_for_ms = INT64_C(90) * 86400000),
                     NULL));
    assert_sql("2", "select count(*) from pgjobq.jobs group by queue, available_at, options");

    assert_ok(q, pgjobq_dispatch(q, "later", NULL, PGJOBQ_JOB(.delay_ms = 600000), NULL));
    assert_sql("t", "select available_at - created_at between '10 min' and '11 min'"
                    " from pgjobq.jobs where type = 'later'");
    pgjobq_close(q);
}

DB_TEST(refusals_leave_the_transaction_usable)
{
    const struct {
        const char *type, *payload;
        const pgjobq_job_options *options;
        const char *message;
    } cases[] = {
        {"job", "{oops}", NULL, "payload: invalid JSON at byte 2"},
        {"job", "[NaN]", NULL, "byte 2"},
        {"job", "\"\\u0000\"", NULL, "byte 2"},
        {"job", "\"\\ud800\"", NULL, "byte 2"},
        {"job", "\"\xff\"", NULL, "byte 2"},
        {"job", repeated("[", 257), NULL, "limit of 256"},
        {"job", repeated(" ", PGJOBQ_MAX_PAYLOAD + 1), NULL, "limit of 16 MiB"},
        {"", NULL, NULL, "type is empty; a name has 1 to 128 bytes"},
        {NULL, NULL, NULL, "type is empty"},
        {"\xe9", NULL, NULL, "type is not valid UTF-8"},
        {"job", NULL, PGJOBQ_JOB(.queue = repeated("q", 129)), "queue is too long"},
        {"job", NULL, PGJOBQ_JOB(.delay_ms = -1), "delay is -1"},
        {"job", NULL, PGJOBQ_JOB(.keep_for_ms = INT64_MAX), "100 years"},
        {"job", NULL, PGJOBQ_JOB(.run_at = 1700000000000), "seconds since 1970"},
        {"job", NULL, PGJOBQ_JOB(.tries = -2), "tries is -2"},
        {"job", NULL, PGJOBQ_JOB(.backoff = "soon"), "backoff \"soon\""},
        {"job", NULL, PGJOBQ_JOB(.delay_ms = 1, .run_at = 1), "not both"},
        {"job", NULL, PGJOBQ_JOB(.unique_key = "a", .debounce_key = "b"), "not both"},
        {"job", NULL, PGJOBQ_JOB(.debounce_max_ms = 1), "needs a debounce_key"},
        {"job", NULL, PGJOBQ_JOB(.overlap_ordered = true), "needs an overlap_key"},
        {"job", NULL, PGJOBQ_JOB(.limiter_key = "k"), "needs a limiter"},
        {"job", NULL, PGJOBQ_JOB(.limiter = "misspelt"), "misspelt"},
        {"job", NULL, PGJOBQ_JOB(.batch_id = 404), "404"},
        {"job", NULL, &(pgjobq_job_options){.queue = "no size"}, "PGJOBQ_ macro"},
    };
    pgjobq *q = attach_handle(db(), NULL);
    sql("begin");
    for (int i = 0; i < COUNT(cases); i++) {
        int64_t id = 1;
        assert_refused(q,
                       pgjobq_dispatch(q, cases[i].type, cases[i].payload, cases[i].options, &id),
                       cases[i].message);
        ck_assert_int_eq(id, 0);
        assert_sql("0", "select count(*) from pgjobq.jobs");
    }
    pgjobq_close(q);
}

DB_TEST(largest_payload_is_the_same_in_c_sql_and_the_shell)
{
    const char *head = "{\"a\":[1,2],\"b \\\\\":\"\\\", ";
    pgjobq *q;
    ck_assert_int_eq(pgjobq_open(&q, NULL, NULL), PGJOBQ_OK);
    for (size_t over = 0; over <= 1; over++) {
        const char *payload =
            formatted("%s%s\"}", head, repeated("x", PGJOBQ_MAX_PAYLOAD - strlen(head) - 2 + over));
        write_file("payload", payload);
        ck_assert_int_eq(pgjobq_dispatch(q, "job", payload, NULL, NULL), over ? PGJOBQ_REFUSED : 0);
        ck_assert_int_eq(run("pgjobq dispatch job - <payload")->status != 0, over);
        if (over)
            assert_contains(sql_error("select pgjobq.dispatch('job', '%s')", payload), "16 MiB");
        else
            sql("select pgjobq.dispatch('job', '%s')", payload);
    }
    assert_sql("3", "select count(*) from pgjobq.jobs");
    pgjobq_close(q);
}

DB_TEST(hostile_text_stays_text)
{
    const char *name = "'; drop table x; -- %s $1 \\ {\"}, \033[2J";
    json_object *payload = json_object_new_string(name);
    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_dispatch_json(q, name, payload, PGJOBQ_JOB(.queue = name), NULL));
    assert_sql(formatted("%s|%s|%s", name, name, name),
               "select type, queue, payload #>> '{}' from pgjobq.jobs");
    json_object_put(payload);
    pgjobq_close(q);
}

DB_TEST(json_objects_go_as_json_c_reads_them)
{
    json_object *not_a_number = json_object_new_double(strtod("NaN", NULL));
    pgjobq *q = open_handle(NULL, NULL);
    assert_refused(q, pgjobq_dispatch_json(q, "job", not_a_number, NULL, NULL), "NaN");
    assert_ok(q, pgjobq_dispatch_json(q, "job", NULL, NULL, NULL));
    assert_sql("null", "select payload from pgjobq.jobs");
    json_object_put(not_a_number);
    pgjobq_close(q);
}

enum { MANY = 10005 }; /* more than one statement's worth */

static const char **numbered_payloads(void)
{
    const char **payloads = kept(calloc(MANY, sizeof *payloads));
    for (int i = 0; i < MANY; i++)
        payloads[i] = formatted("%d", i);
    return payloads;
}

DB_TEST(many_jobs_keep_their_order_and_give_their_ids)
{
    int64_t *ids = kept(calloc(MANY, sizeof *ids));
    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_dispatch_many(q, "job", NULL, 0, NULL, NULL));
    assert_ok(q, pgjobq_dispatch_many(q, "job", numbered_payloads(), MANY, NULL, ids));
    for (int i = 0; i < MANY; i++)
        ck_assert(ids[i] == ids[0] + i);
    assert_sql("10005", "select count(*) from pgjobq.jobs where id - payload::int = %ld",
               (long)ids[0]);
    pgjobq_close(q);
}

DB_TEST(many_jobs_are_all_or_nothing)
{
    const char **payloads = numbered_payloads();
    pgjobq *q = open_handle(NULL, NULL);
    sql("alter table pgjobq.jobs add constraint not_the_last check (payload <> '10004')");
    assert_refused(q, pgjobq_dispatch_many(q, "job", payloads, MANY, NULL, NULL), "not_the_last");

    sql_on(pgjobq_conn(q), "begin");
    assert_refused(q, pgjobq_dispatch_many(q, "job", payloads, MANY, NULL, NULL), "not_the_last");
    payloads[MANY - 1] = "oops";
    assert_refused(q, pgjobq_dispatch_many(q, "job", payloads, MANY, NULL, NULL), "job 10005 of");
    sql_on(pgjobq_conn(q), "commit");
    assert_sql("0", "select count(*) from pgjobq.jobs");
    pgjobq_close(q);
}

DB_TEST(held_key_gives_the_holders_id)
{
    const char *payloads[] = {"1", "2", "3"}, *keys[] = {"a", "b", "a"};
    int64_t ids[3], id;
    pgjobq *q = open_handle(NULL, NULL);
    ck_assert_int_eq(pgjobq_dispatch_unique(q, "job", payloads, keys, 3, NULL, ids),
                     PGJOBQ_DUPLICATE);
    ck_assert_int_eq(pgjobq_dispatch(q, "job", NULL, PGJOBQ_JOB(.unique_key = "b"), &id),
                     PGJOBQ_DUPLICATE);
    ck_assert(ids[0] == ids[2] && ids[1] == id);
    assert_sql("1\n2", "select payload from pgjobq.jobs order by id");
    pgjobq_close(q);
}

static void *dispatch_rival(void *q)
{
    int status = pgjobq_dispatch(q, "job", NULL, PGJOBQ_JOB(.unique_key = "k"), NULL);
    return status == PGJOBQ_DUPLICATE ? q : NULL;
}

DB_TEST(rival_for_a_key_is_a_duplicate_even_where_the_default_is_serializable)
{
    sql("alter database test set default_transaction_isolation = serializable");
    pgjobq *q = open_handle(NULL, NULL);
    PGconn *holder = db_connect("");
    sql_on(holder, "begin; select pgjobq.dispatch('job', unique_key => 'k')");

    pthread_t thread;
    void *duplicate;
    pthread_create(&thread, NULL, dispatch_rival, q);
    await_sql("1", "select count(*) from pg_locks where not granted");
    sql_on(holder, "commit");
    pthread_join(thread, &duplicate);
    ck_assert_msg(duplicate, "%s", pgjobq_error(q));
    pgjobq_close(q);
}

DB_TEST(no_notify_allows_two_phase_commit)
{
    pgjobq *q = attach_handle(db(), NULL);
    sql("begin");
    assert_ok(q, pgjobq_dispatch(q, "job", NULL, PGJOBQ_JOB(.no_notify = true), NULL));
    sql("prepare transaction 'both'");
    sql("commit prepared 'both'");
    assert_sql("1", "select count(*) from pgjobq.jobs");
    pgjobq_close(q);
}

DB_TEST(program_built_with_shorter_options_still_runs)
{
    struct older_options {
        size_t size;
        const char *queue;
    } *options = kept(malloc(sizeof *options));
    *options = (struct older_options){sizeof *options, "high"};

    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_dispatch(q, "job", NULL, (const void *)options, NULL));
    assert_sql("high|", "select queue, options from pgjobq.jobs");
    pgjobq_close(q);
}

static pgjobq_registry *routes(void)
{
    pgjobq_registry *registry = pgjobq_registry_new();
    pgjobq_register(registry, "mail", NULL, PGJOBQ_TYPE(.queue = "mail"));
    pgjobq_register(registry, "report", NULL,
                    PGJOBQ_TYPE(.queue = "slow", .connection = conninfo_with("dbname=reports")));
    pgjobq_register(registry, "muted", NULL, PGJOBQ_TYPE(.connection = "null:"));
    return registry;
}

DB_TEST(types_go_to_their_own_queue_and_connection)
{
    pgjobq_registry *registry = routes();
    pgjobq *q = open_handle(NULL, PGJOBQ_OPTIONS(.registry = registry));
    assert_fails(q, pgjobq_dispatch(q, "report", NULL, NULL, NULL), PGJOBQ_UNREACHABLE, "reports");
    sql("create database reports template migrated");

    assert_ok(q, pgjobq_dispatch(q, "mail", NULL, NULL, NULL));
    assert_ok(q, pgjobq_dispatch(q, "mail", NULL, PGJOBQ_JOB(.queue = "urgent"), NULL));
    assert_ok(q, pgjobq_dispatch(q, "report", NULL, NULL, NULL));
    assert_ok(q, pgjobq_dispatch(q, "muted", NULL, NULL, NULL));
    assert_sql("mail\nurgent", "select queue from pgjobq.jobs order by id");
    ck_assert_str_eq(sql_on(db_connect("dbname=reports"), "select queue from pgjobq.jobs"), "slow");
    ck_assert_int_eq(json_object_array_length(pgjobq_discarded(q)), 1);
    pgjobq_close(q);
    pgjobq_registry_free(registry);
}

DB_TEST(route_that_would_outlive_a_rollback_is_refused)
{
    pgjobq_registry *registry = routes();
    pgjobq *borrowed = attach_handle(db(), PGJOBQ_OPTIONS(.registry = registry));
    pgjobq *owned = open_handle(NULL, PGJOBQ_OPTIONS(.registry = registry));
    sql_on(pgjobq_conn(owned), "begin");

    assert_refused(borrowed, pgjobq_dispatch(borrowed, "report", NULL, NULL, NULL), "rollback");
    assert_refused(owned, pgjobq_dispatch(owned, "report", NULL, NULL, NULL), "rollback");
    assert_ok(borrowed, pgjobq_dispatch(borrowed, "mail", NULL, NULL, NULL));
    assert_sql("mail", "select queue from pgjobq.jobs");
    pgjobq_close(borrowed);
    pgjobq_close(owned);
    pgjobq_registry_free(registry);
}
