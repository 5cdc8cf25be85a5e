#include "batch/batches.h"

/* Takes JSON with ' for ", to keep the tests readable. */
static const char *call_of(const char *json)
{
    return formatted("select pgjobq.chain(translate($j$%s$j$, '''', '\"')::jsonb)", json);
}

static void chain(const char *json)
{
    sql("%s", call_of(json));
}

#define FAILS(type) "{'type': '" type "', 'payload': {'do': 'error boom'}}"
#define MEND_AND_RETRY "update pgjobq.failed_jobs set payload = '{}'; select pgjobq.retry_all()"
#define LEFTOVERS                                                                                  \
    "select (select count(*) from pgjobq.jobs), (select count(*) from pgjobq.shelved_jobs),"       \
    " (select count(*) from pgjobq.chain_callbacks)"

DB_TEST(links_run_one_after_another_with_their_own_options)
{
    chain("{'queue': 'q', 'on_failure': 'on_failure', 'chain': ["
          "{'type': 'a', 'payload': {'do': ['error', 'sleep 30']}, 'tries': 2},"
          "{'type': 'b', 'options': {'queue': 'other'}}, 'c']}");
    assert_sql("waiting", "select state from pgjobq.job_status where id = 2");
    work("--concurrency=3 --queue=other,q");
    assert_sql("a|q\na|q\nb|other\nc|q", "select type, queue from runs order by started_at");
    assert_sql("0|0|0", LEFTOVERS);
}

DB_TEST(failed_link_takes_its_followers_and_retry_brings_them_back)
{
    chain("{'chain': ['a', " FAILS("b") ", 'c'], 'on_failure': 'on_failure', 'payload': 7}");
    work("--concurrency=2");
    assert_sql("a b on_failure", TYPES_RUN);
    assert_sql("t", "select payload = '{\"job_id\": 2, \"type\": \"b\", \"queue\": \"default\","
                    " \"error\": \"boom\", \"payload\": 7}' from runs where type = 'on_failure'");
    sql("select pgjobq.retry_all()");
    work("--concurrency=2");
    sql(MEND_AND_RETRY);
    work("--concurrency=2");
    assert_sql("a b on_failure b b c", TYPES_RUN);
}

DB_TEST(link_after_a_batch_starts_after_its_last_member)
{
    chain("['a', {'batch': ['b', {'type': 'b', 'payload': {'do': 'sleep 50'}}, 'b']}, 'c']");
    assert_sql("waiting", "select state from pgjobq.batch_status");
    work("--concurrency=4");
    assert_sql("a b b b c", TYPES_RUN);
    assert_sql("t", "select max(ended_at) <= max(started_at) filter (where type = 'c') from"
                    " (select type, started_at, case type when 'b' then ended_at end as ended_at"
                    " from runs) r");
}

DB_TEST(batch_of_chains_skips_the_rest_of_a_chain_that_fails)
{
    chain("{'batch': [[" FAILS("a") ", 'b', 'b'], ['a', 'c']], 'allow_failures': true}");
    work("--concurrency=1");
    assert_sql("a a c", TYPES_RUN);
    assert_sql("5|0|2|1|2|t", COUNTS_OF(1));
    sql(MEND_AND_RETRY);
    assert_sql("5|3|2|0|0|f", COUNTS_OF(1));
    work("--concurrency=1");
    assert_sql("5|0|5|0|0|t", COUNTS_OF(1));
}

DB_TEST(failed_batch_stops_its_chain_until_it_is_retried)
{
    chain("{'chain': [{'batch': ['a', " FAILS("b") "]}, 'c'], 'on_failure': 'on_failure'}");
    work("--concurrency=1");
    assert_sql("a b on_failure", TYPES_RUN);
    sql(MEND_AND_RETRY);
    work("--concurrency=1");
    assert_sql("a b on_failure b c", TYPES_RUN);
}

DB_TEST(failure_that_a_batch_allows_does_not_stop_its_chain)
{
    chain("{'chain': [{'batch': [" FAILS("b") "], 'allow_failures': true}, 'c'],"
                                              " 'on_failure': 'on_failure'}");
    work("--concurrency=1");
    assert_sql("b c", TYPES_RUN);
}

DB_TEST(batch_that_never_started_finishes_without_callbacks_and_a_retry_starts_it)
{
    chain("[" FAILS("a") ", {'batch': ['b', 'b'], 'on_finish': 'on_finish'}]");
    work("--concurrency=1");
    assert_sql("2|0|0|0|2|t", COUNTS_OF(1));
    assert_sql("0", "select pgjobq.batch_prune('0')");
    sql(MEND_AND_RETRY);
    work("--concurrency=1");
    assert_sql("a a b b on_finish", TYPES_RUN);
}

DB_TEST(nested_batch_is_one_member_and_shares_its_parents_cancel_and_retry)
{
    chain("{'batch': [{'batch': ['a', 'a']}, {'batch': ['b']}, 'c']}");
    assert_sql("3|3|0|0|0|f", COUNTS_OF(1));
    sql(END_JOBS("3", "failed"));
    assert_sql("3|0|0|1|2|t", COUNTS_OF(1));
    assert_sql("2|0|0|0|2|t", COUNTS_OF(2));
    assert_sql("1", "select pgjobq.batch_retry(1)");
    assert_sql("3|1|0|0|2|f", COUNTS_OF(1));
    assert_sql("b", TYPES_READY);
}

DB_TEST(empty_batches_pass_the_turn_on)
{
    chain("[{'batch': []}, 'a', {'batch': [{'batch': []}], 'on_success': 'b'}, 'c']");
    work("--concurrency=1");
    assert_sql("a b c", "select string_agg(type, ' ' order by type) from runs");
}

DB_TEST(chain_joins_an_existing_batch)
{
    sql("select pgjobq.batch_open()");
    chain("{'chain': ['a', {'batch': ['b', 'b']}, 'c'], 'batch_id': 1}");
    assert_sql("3|3|0|0|0|f", COUNTS_OF(1));
}

DB_TEST(delay_of_a_link_counts_from_its_release)
{
    chain("['a', {'type': 'b', 'delay': '1h'}]");
    sql("update pgjobq.jobs set available_at = available_at - interval '2 hours'");
    sql(END_JOBS("1", "succeeded"));
    assert_sql("t", "select available_at > now() + interval '59 min' from pgjobq.jobs");
}

DB_TEST(links_keep_their_limits_through_a_failure)
{
    sql("select pgjobq.set_limiter('one', concurrency => 1)");
    const char *limited = "{'type': 'b', 'payload': {'do': 'sleep 20'}, 'limiter': 'one'}";
    chain(formatted("[" FAILS("a") ", {'batch': [%s, %s, %s]}]", limited, limited, limited));
    work("--concurrency=3");
    sql(MEND_AND_RETRY);
    work("--concurrency=3");
    assert_sql("3|0", "select count(*), count(*) filter (where started_at < previous) from"
                      " (select started_at, lag(ended_at) over (order by started_at) as previous"
                      " from runs where type = 'b') r");
}

static const char *const removals[] = {
    END_JOBS("1", "failed") "; select pgjobq.forget('{1}')",
    END_JOBS("1", "failed") "; delete from pgjobq.failed_jobs",
    END_JOBS("1", "failed") "; truncate pgjobq.failed_jobs",
    "select pgjobq.clear(type => 'a')",
    "delete from pgjobq.jobs where id = 1",
};

DB_TEST_EACH(followers_of_a_job_that_is_gone_never_run, removals)
{
    chain("['a', {'batch': ['b']}, {'chain': ['c'], 'on_failure': 'on_failure'}]");
    sql("%s", removals[_i]);
    sql("select pgjobq.sweep()");
    assert_sql("0|0|0", LEFTOVERS);
    assert_sql("1|0|0|0|1|t", COUNTS_OF(1));
}

DB_TEST(link_that_was_cancelled_and_is_retried_keeps_its_turn)
{
    chain("['a', {'batch': ['b']}, 'c']");
    sql("select pgjobq.cancel('{3}')");
    sql("select pgjobq.cancel('{2}')");
    sql("select pgjobq.cancel('{1}')");
    assert_contains(sql_error("select pgjobq.retry('{2}')"), "job 2 comes after job 1");
    for (int id = 1; id <= 3; id++)
        sql("select pgjobq.retry('{%d}')", id);
    assert_sql("a", TYPES_READY);
    work("--concurrency=3");
    assert_sql("a b c", TYPES_RUN);
}

DB_TEST(link_behind_a_failed_job_is_cancelled_with_what_follows_it)
{
    chain("['job', 'a', 'b', {'batch': ['c']}, 'other']");
    sql(END_JOBS("1", "failed"));
    assert_sql("1", "select pgjobq.cancel('{3}')");
    assert_sql("failed|cancelled", "select state, reason from pgjobq.job_status where id = 3");
    assert_sql("1", "select pgjobq.retry_all()");
    work("--quiet");
    assert_sql("job a", TYPES_RUN);
    assert_sql("1|0|0|0|1|t", COUNTS_OF(1));

    sql("select pgjobq.retry('{3}')");
    work("--quiet");
    assert_sql("job a b c other", TYPES_RUN);
}

DB_TEST(batch_behind_a_failed_job_stays_cancelled_when_that_is_retried)
{
    chain("['job', 'a', {'batch': ['b', {'batch': ['b']}], 'allow_failures': true}, 'c']");
    sql(END_JOBS("1", "failed"));
    sql("select pgjobq.batch_cancel(1)");
    sql("select pgjobq.retry('{1}')");
    work("--quiet");
    assert_sql("job a", TYPES_RUN);
    assert_sql("cancelled\ncancelled", "select state from pgjobq.batch_status");
    assert_sql("0", "select count(*) from pgjobq.jobs");
}

DB_TEST(long_chain_fails_and_comes_back_whole)
{
    sql("select pgjobq.chain(to_jsonb(array_fill('a'::text, '{10000}')))");
    sql(END_JOBS("1", "failed"));
    assert_sql("0|9999|0", LEFTOVERS);
    sql("select pgjobq.retry('{1}')");
    assert_sql("9999", "select count(*) from pgjobq.jobs where waits_for = 'job ' || id - 1");
}

DB_TEST(chains_and_batches_carry_on_after_dump_and_restore)
{
    chain("[" FAILS("a") ", {'batch': ['b', 'b'], 'on_success': 'on_success'}]");
    work("--concurrency=1");
    chain("[{'batch': ['c']}, 'other']");
    run_ok("pg_dump --schema=pgjobq >dump.sql && psql -Xqc 'drop schema pgjobq cascade' &&"
           " psql -Xq -v ON_ERROR_STOP=1 -f dump.sql");
    sql(MEND_AND_RETRY);
    work("--concurrency=1");
    assert_sql("a a b b c on_success other",
               "select string_agg(type, ' ' order by type) from runs");
}

static const struct {
    const char *json, *error;
} malformed[] = {
    {"[]", "at $: a chain needs at least one link"},
    {"null", "at $: a link is an object, an array or a job type, not a JSON null"},
    {"['a', 7]", "at $[1]: a link is an object"},
    {"['a', {'payload': 1}]", "at $[1]: a link needs one of"},
    {"[{'type': 7}]", "at $[0]: \"type\" must be a string, not a JSON number"},
    {"['']", "at $[0]: type is empty"},
    {"['a', {'batch': [[{'type': 'b', 'tris': 3}]]}]", "$[1].batch[0][0]: there is no job option"},
    {"[{'type': 'a', 'delay': 'soon'}]", "at $[0]: delay \"soon\" is not a duration"},
    {"[{'type': 'a', 'options': 1}]", "\"options\" must be an object"},
    {"[{'type': 'a', 'unique_key': 'k'}]", "a link cannot have a unique_key"},
    {"['a', {'type': 'b', 'limiter': 'nope'}]", "55000: chain refused at $[1]"},
    {"{'chain': 'a'}", "at $: \"chain\" must be an array"},
    {"{'chain': ['a'], 'batch': ['b']}", "a chain has no key \"batch\""},
    {"{'chain': ['a'], 'on_success': 'b'}", "a chain has no key \"on_success\""},
    {"{'batch': [], 'allow_failures': 'yes'}", "\"allow_failures\" must be true or false"},
    {"{'chain': ['a'], 'batch_id': 99}", "at $.chain[0]: there is no batch 99"},
    {"{'batch': [], 'batch_id': 99}", "at $: there is no batch 99"},
    {"{'batch': [{'type': 'a', 'batch_id': 99}]}", "cannot have another batch_id"},
};

DB_TEST(malformed_chain_is_refused_with_its_place)
{
    for (int i = 0; i < COUNT(malformed); i++)
        assert_contains(sql_error("%s", call_of(malformed[i].json)), malformed[i].error);
    const char *deep = formatted("%s'a'%s", repeated("[", 33), repeated("]", 33));
    assert_contains(sql_error("%s", call_of(deep)), "nest at most 32 deep");
    assert_sql("0|0|0", LEFTOVERS);
}
