/* A job costs the server as much whatever the statistics say, and whatever else is in the table.
 * Costs are counted in rows and index entries read, which no other load on the machine changes. */
#include "faults/faults.h"

enum { JOBS = 1500, BYSTANDERS = 100000 };

/* A session hands in its counts as it ends. */
static int64_t entries_read(void)
{
    await_sql("1", "select count(*) from pg_stat_activity where datname = current_database()");
    return sql_int("select seq_tup_read + (select sum(idx_tup_read) from pg_stat_user_indexes i"
                   " where i.relid = t.relid)::bigint"
                   " from pg_stat_user_tables t where relid = 'pgjobq.jobs'::regclass");
}

static const struct {
    const char *bystanders, *flags;
} cases[] = {
    {"'job', 'default', now() + interval '1 day'", ""},
    {"'job', 'default', now() + interval '1 day'", "--no-shortcut"},
    {"'job', 'elsewhere', now() - interval '1 day'", "--no-shortcut"},
    {"'job', 'default', now() + interval '1 ms'", "--no-shortcut"},
    {"'unknown', 'default', now() - interval '1 day'", "--no-shortcut"},
};

DB_TEST_EACH(plans_made_on_an_empty_table_do_not_scan_a_full_one, cases)
{
    sql("alter table pgjobq.jobs set (autovacuum_enabled = off)");
    sql("vacuum analyze");
    struct program *worker =
        start_worker("--concurrency=4 --max-jobs=%d %s", JOBS + 20, cases[_i].flags);
    add_jobs(20, "job", "ok");
    await_sql("20", "select count(*) from runs");

    sql("insert into pgjobq.jobs (type, queue, available_at, announce)"
        " select %s, null::boolean from generate_series(1, %d);"
        "insert into pgjobq.jobs (type) select 'job' from generate_series(1, %d)",
        cases[_i].bystanders, BYSTANDERS, JOBS);
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("t", "select count(*) = %d from runs", JOBS + 20);

    /* Reading the bystanders for each claim would take JOBS / 4 passes. Foreign jobs at the head
     * are read a few times, since a worker keeps looking there for late commits. */
    int64_t passes = strstr(cases[_i].bystanders, "unknown") ? 40 : 3;
    ck_assert_int_lt(entries_read(), passes * BYSTANDERS + 100 * JOBS);
}

/* Each fills a table, and then looks up 100 of its rows by id. */
static const struct {
    const char *table, *filling, *lookups;
} lookups[] = {
    {"pgjobq.failed_jobs",
     "(id, created_at, attempts, queue, type, payload, error)"
     " select n, now(), 1, 'default', 'job', '{}', 'boom'",
     "pgjobq.retry(array(select generate_series(1::bigint, 100)))"},
    {"pgjobq.batches", "(id, name) select n, 'import'",
     "pgjobq.batch_cancel(n) from generate_series(1, 100) n"},
};

DB_TEST_EACH(a_table_that_was_vacuumed_empty_is_still_searched_by_its_key, lookups)
{
    const char *table = lookups[_i].table;
    /* So few that all its indexes are equally deep, and look equally cheap. */
    const char *fill =
        formatted("insert into %s %s from generate_series(1, 30000) n", table, lookups[_i].filling);
    sql("alter table %s set (autovacuum_enabled = off); %s; delete from %s", table, fill, table);
    sql("vacuum (truncate off) %s", table);
    sql("%s", fill);

    const char *pages_read = formatted("select sum(pg_stat_get_xact_blocks_fetched(indexrelid))"
                                       " from pg_index where indrelid = '%s'::regclass",
                                       table);
    sql("begin");
    int64_t before = sql_int("%s", pages_read);
    sql("select %s", lookups[_i].lookups);
    ck_assert_int_lt(sql_int("%s", pages_read) - before, 100L * 100);
}
