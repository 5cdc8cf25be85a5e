/* Seeded tests: random lives of random nestings, and random damage to a chain's JSON. Callbacks go
 * to no worker here, so each release of one leaves its row. */
#include "batch/batches.h"

static unsigned seed;

static int below(int n)
{
    return rand_r(&seed) % n;
}

#define PICK(array) (array)[below(COUNT(array))]

/* A job's payload has its own tag, and that of the nearest job that must end before it starts. */
static const char *random_link(int depth, int *after)
{
    static int last_tag;
    int tag = ++last_tag, kind = depth == 0 ? 0 : below(4);
    if (kind < 2 && depth < 3) {
        const char *job = formatted("{\"type\":\"job\",\"payload\":[%d,%d]}", tag, *after);
        *after = tag;
        return job;
    }

    bool is_batch = kind % 2;
    const char *links = "";
    int before = *after;
    for (int n = is_batch ? below(5) : 1 + below(4); n > 0; n--) {
        if (is_batch)
            *after = before;
        links = formatted("%s%s%s", links, random_link(depth - 1, after), n > 1 ? "," : "");
    }
    if (!is_batch)
        return formatted("{\"chain\":[%s],\"on_failure\":\"oops\",\"payload\":%d}", links, tag);
    return formatted("{\"batch\":[%s],\"payload\":%d,\"allow_failures\":%s,\"on_finish\":\"end\","
                     "\"on_success\":\"yes\",\"on_failure\":\"no\",\"on_progress\":\"more\"}",
                     links, tag, below(2) ? "true" : "false");
}

#define READY "pgjobq.jobs where type = 'job' and waits_for is null"
#define ANY_JOB "pgjobq.jobs where type = 'job'"

static const struct {
    int weight;
    const char *statement; /* $1 has the ids of one or two of the rows */
    const char *rows;
} events[] = {
    {24, "select pgjobq.end_jobs($1, 'succeeded')", READY},
    {5, "select pgjobq.end_jobs($1, 'failed', '{boom,boom}')", READY},
    {3, "select pgjobq.retry($1)", "pgjobq.failed_jobs where not cancelled"},
    {2, "select pgjobq.retry($1)", "pgjobq.failed_jobs where cancelled"},
    {2, "select pgjobq.batch_retry($1[1])", "pgjobq.batches where failed_jobs > 0"},
    {2, "select pgjobq.cancel($1)", ANY_JOB},
    {1, "select pgjobq.batch_cancel($1[1])", "pgjobq.batches"},
    {1, "select pgjobq.forget($1)", "pgjobq.failed_jobs"},
    {1, "select pgjobq.dispatch('job', batch_id => $1[1])", "pgjobq.unfinished_batches"},
    {1, "delete from pgjobq.jobs where id = any ($1)", ANY_JOB},
};

static void random_event(void)
{
    int total = 0, e = 0;
    for (int i = 0; i < COUNT(events); i++)
        total += events[i].weight;
    for (int lot = below(total); lot >= events[e].weight; e++)
        lot -= events[e].weight;

    const char *ids = sql("select array(select id from %s order by md5(id || '%d') limit %d)",
                          events[e].rows, below(1000), 1 + below(2));
    if (strcmp(ids, "{}") == 0)
        return;
    PGresult *result = PQexecParams(db(), events[e].statement, 1, (Oid[]){1016 /* bigint[] */},
                                    &ids, NULL, NULL, 0);
    /* The one refusal to expect is that of a retry which would be out of turn. */
    if (*PQresultErrorMessage(result))
        assert_contains(PQresultErrorMessage(result), "retry that first");
    PQclear(result);
}

static const char miscounted[] =
    "select id from pgjobq.batches b"
    " where least(pending_jobs, succeeded_jobs, failed_jobs, skipped_jobs) < 0"
    " or total_jobs <> pending_jobs + succeeded_jobs + failed_jobs + skipped_jobs"
    " or pending_jobs <> (select count(*) from pgjobq.jobs where batch_id = b.id)"
    "  + (select count(*) from pgjobq.batches where parent_id = b.id and finished_at is null)"
    " or failed_jobs < (select count(*) from pgjobq.failed_jobs"
    "                   where batch_id = b.id and not cancelled)";
static const char out_of_turn[] =
    "select j.id from pgjobq.jobs j join pgjobq.jobs earlier on "
    "earlier.payload -> 0 = j.payload -> 1"
    " where j.waits_for is null and (earlier.batch_id is null or earlier.batch_id = j.batch_id)";
static const char released_twice[] = "select type, payload -> 'payload' from pgjobq.jobs"
                                     " where type <> 'job' group by 1, 2 having count(*) > 1";
static const char never_released[] =
    "select id from pgjobq.batches b where waits_for is null and on_finish is not null"
    " and not exists (select from pgjobq.jobs"
    "                 where type = 'end' and (payload -> 'batch_id')::bigint = b.id)";

static void assert_everything_can_end(void)
{
    do
        sql("select pgjobq.sweep_batches()");
    while (sql_int("select pgjobq.end_jobs(array(select id from " READY "), 'succeeded')") > 0);
    assert_sql("", "select id from pgjobq.jobs where waits_for is not null");
    assert_sql("", "select id from pgjobq.batches where finished_at is null or pending_jobs <> 0");
    assert_sql("", "select batch_id from pgjobq.batch_changes");
}

static const unsigned seeds[] = {1, 2, 3, 4};

DB_TEST_EACH(random_lives_keep_the_counts_the_order_and_the_callbacks, seeds)
{
    seed = seeds[_i];
    for (int life = 0; life < 5; life++) {
        sql("select pgjobq.chain('%s')", random_link(4, &(int){0}));
        for (int step = 0; step < 50; step++) {
            random_event();
            sql("select pgjobq.sweep_batches()");
            assert_sql("", miscounted);
            assert_sql("", out_of_turn);
        }
        assert_everything_can_end();
    }
    assert_sql("", released_twice);
    assert_sql("", never_released);
}

static const char *const keys[] = {"type",     "payload", "chain",   "batch",          "options",
                                   "batch_id", "delay",   "run_at",  "allow_failures", "on_failure",
                                   "queue",    "name",    "limiter", "place",          "tries"};
static const char *const values[] = {"null",
                                     "true",
                                     "0",
                                     "-1",
                                     "1.5",
                                     "1e30",
                                     "\"\"",
                                     "\"job\"",
                                     "\"1\"",
                                     "\"%s'\\\\\"",
                                     "[]",
                                     "[[]]",
                                     "[\"job\"]",
                                     "{}",
                                     "{\"batch\":[]}",
                                     "{\"type\":null}",
                                     "{\"tries\":2}"};

static void mutate(json_object *json)
{
    if (json_object_is_type(json, json_type_array)) {
        size_t i = (size_t)below((int)json_object_array_length(json) + 1);
        json_object *element = json_object_array_get_idx(json, i);
        if (json_object_is_type(element, json_type_object) && below(4))
            mutate(element);
        else
            json_object_array_put_idx(json, i, json_tokener_parse(PICK(values)));
        return;
    }

    json_object *links;
    if (!json_object_object_get_ex(json, "chain", &links))
        json_object_object_get_ex(json, "batch", &links);
    if (json_object_is_type(links, json_type_array) && below(3))
        mutate(links);
    else if (below(5))
        json_object_object_add(json, PICK(keys), json_tokener_parse(PICK(values)));
    else
        json_object_object_del(json, PICK(keys));
}

DB_TEST(damaged_chain_is_refused_with_a_place_or_else_runs_to_its_end)
{
    pgjobq *q;
    int accepted = 0, rounds = 1000;
    seed = 1;
    pgjobq_attach(&q, db(), NULL);
    sql("begin");
    for (int round = 0; round < rounds; round++) {
        json_object *json = json_tokener_parse(random_link(3, &(int){0}));
        for (int n = below(2); n >= 0; n--)
            mutate(json);
        char *text = kept(strdup(json_object_to_json_string(json)));
        json_object_put(json);
        if (below(10) == 0)
            text[below((int)strlen(text))] = (char)(1 + below(255));

        int status = pgjobq_dispatch_chain_json(q, text, NULL);
        const char *error = pgjobq_error(q);
        ck_assert_msg(status == PGJOBQ_OK ||
                          (status == PGJOBQ_REFUSED && (strstr(error, "chain refused at $") ||
                                                        strstr(error, "chain: ") == error)),
                      "%s: %.2000s", error, text);
        accepted += status == PGJOBQ_OK;
    }
    sql("commit");
    ck_assert(accepted > rounds / 10 && accepted < rounds * 9 / 10);
    sql("update pgjobq.jobs set type = 'job'");
    assert_everything_can_end();
    pgjobq_close(q);
}
