/* Each level of access can do its own work, and no more. */
#include "support/support.h"

static const char *const levels[] = {"producer", "worker", "reader", "admin"};

/* `allowed` has the initials of the levels. */
static const struct {
    const char *allowed, *statement;
} actions[] = {
    {"pwa", "select pgjobq.dispatch('job', '{}', unique_key => 'k', limiter => 'l')"},
    {"pwa", "select pgjobq.dispatch_many('job', '{1,2}')"},
    {"pwa", "select pgjobq.chain('[{\"type\": \"a\"}, {\"type\": \"b\"}]')"},
    {"pwa", "select pgjobq.dispatch('job', '{}', batch_id => b), pgjobq.batch_seal(b)"
            " from pgjobq.batch_open('b') b"},
    {"pwra", "select total_jobs, progress from pgjobq.batches"},
    {"pwra", "select from pgjobq.migrations"},
    {"wa", "select pgjobq.hold_limiter('l', '1 s')"},
    {"ra", "select payload from pgjobq.jobs"},
    {"ra", "select error from pgjobq.failed_jobs"},
    {"ra", "select pgjobq.list_failed(), pgjobq.search_jobs('job'), pgjobq.throughput()"},
    {"a", "select pgjobq.retry_all(), pgjobq.retry('{}'), pgjobq.cancel('{}')"},
    {"a", "select pgjobq.flush(), pgjobq.prune(), pgjobq.forget('{}'), pgjobq.clear()"},
    {"a", "select pgjobq.pause('q'), pgjobq.resume('q'), pgjobq.restart()"},
    {"a", "select pgjobq.set_limiter('m', concurrency => 1), pgjobq.remove_limiter('m')"},
    {"a",
     "select pgjobq.schedule('s', '1h', 'a'), pgjobq.run_schedule('s'), pgjobq.unschedule('s')"},
    {"", "select pgjobq.grant_access('ann', 'admin')"},
    {"", "select pgjobq.end_jobs('{}', 'succeeded')"},
    {"", "delete from pgjobq.jobs"},
    {"pwra", "select * from pgjobq.batch_status"},
    {"", "update pgjobq.failed_jobs set error = ''"},
    {"", "create table pgjobq.mine ()"},
};

static void add_ann(const char *level)
{
    sql("create role ann login; select pgjobq.grant_access('ann', '%s')", level);
}

DB_TEST_EACH(level_does_its_own_work_and_no_more, levels)
{
    add_ann(levels[_i]);
    sql("select pgjobq.set_limiter('l', concurrency => 1)");
    PGconn *ann = db_connect("user=ann");

    sql("set role ann");
    for (int i = 0; i < COUNT(actions); i++) {
        if (strchr(actions[i].allowed, levels[_i][0]))
            sql_on(ann, "%s", actions[i].statement);
        else
            assert_contains(sql_error("%s", actions[i].statement), "42501");
    }
    assert_sql(strcmp(levels[_i], "worker") == 0 ? "t" : "f",
               "select bool_or(has_function_privilege(oid, 'execute')) from pg_proc"
               " where proname in ('claim', 'settle', 'heartbeat')");
}

DB_TEST(reader_reads_every_view)
{
    add_ann("reader");
    sql("set role ann; do $$ declare v text; begin"
        " for v in select viewname from pg_views where schemaname = 'pgjobq' loop"
        " execute format('select count(t.*) from pgjobq.%%I t', v); end loop; end $$");
    assert_sql("ann|reader", "select * from pgjobq.access");
}

DB_TEST(worker_role_runs_jobs_that_use_every_feature)
{
    add_ann("worker");
    sql("select pgjobq.set_limiter('l', concurrency => 1), pgjobq.batch_open('b', on_finish => "
        "'c'),"
        " pgjobq.dispatch('a', script('dispatch b'), batch_id => 1, limiter => 'l'),"
        " pgjobq.dispatch('transactional', script('checkpoint 1; progress 5'), keep_for => '1h'),"
        " pgjobq.dispatch('hooked', script('error', 'fail'), tries => 2), pgjobq.batch_seal(1),"
        " pgjobq.schedule('s', '1h', 'other'); update pgjobq.schedules set next_run_at = now()");
    struct program *worker =
        start_worker("--db=%s", literal(formatted("%s user=ann", getenv("PGJOBQ_DB"))));
    await_sql("a,b,c,hooked,hooked.on_failed,other,transactional",
              "select string_agg(distinct type, ',') from runs");
    await_sql("0", "select count(*) from pgjobq.jobs");
    kill(worker->pid, SIGTERM);
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("hooked", "select type from pgjobq.failed_jobs");
    ck_assert_ptr_null(strstr(worker->err, "permission"));
}

DB_TEST(public_has_nothing)
{
    assert_sql("f", "select has_schema_privilege('public', 'pgjobq', 'usage, create')");
    assert_sql("", "select proname from pg_proc where pronamespace = 'pgjobq'::regnamespace"
                   " and has_function_privilege('public', oid, 'execute')");
}

DB_TEST(every_granted_function_exists_and_every_entry_point_is_granted_and_pinned)
{
    sql("create view granted as select unnest(pgjobq.functions_of_level(level)) as name"
        " from unnest('{producer,worker,reader,admin}'::text[]) level;"
        "create view own as select * from pg_proc where pronamespace = 'pgjobq'::regnamespace");
    assert_sql("", "select name from granted except select proname from own");
    assert_sql("", "select proname from own where prosecdef and prorettype <> 'trigger'::regtype"
                   " except select name from granted");
    assert_sql("", "select proname from own where prosecdef"
                   " and ('search_path=pg_catalog, pg_temp' = any (proconfig)) is not true");
}

DB_TEST(access_follows_a_renamed_role_to_new_functions_and_ends_with_a_dropped_one)
{
    add_ann("producer");
    sql("create role gone; select pgjobq.grant_access('gone', 'admin');"
        "drop owned by gone; drop role gone; create role gone;"
        "alter role ann rename to \"Ann \"\"B\"\"; --\";"
        "create function pgjobq.dispatch(int) returns int language sql as 'select 1';"
        "select pgjobq.apply_grants()");
    assert_sql("Ann \"B\"; --|producer", "select * from pgjobq.access");
    assert_sql("t|f", "select has_function_privilege('Ann \"B\"; --', f, 'execute'),"
                      " has_function_privilege('gone', f, 'execute')"
                      " from (values ('pgjobq.dispatch(int)')) t (f)");
}

DB_TEST(owner_who_is_no_superuser_grants_and_a_restore_keeps_it)
{
    sql("create role ann login; create role dba login");
    sql("create database first owner dba");
    sql("create database second owner dba");
    run_ok("pgjobq migrate --db='dbname=first user=dba'");
    sql_on(db_connect("dbname=first user=dba"), "select pgjobq.grant_access('ann', 'producer')");
    run_ok("pg_dump -U dba first | psql -U dba -v ON_ERROR_STOP=1 second");
    run_ok("pgjobq migrate --db='dbname=second user=dba'");
    ck_assert_str_eq(sql_on(db_connect("dbname=second user=dba"), "table pgjobq.access"),
                     "ann|producer");
    ck_assert_str_eq(
        sql_on(db_connect("dbname=second user=ann"), "select pgjobq.dispatch('a', '1')"), "1");
}

DB_TEST(revoke_leaves_nothing_and_bad_arguments_are_named)
{
    add_ann("admin");
    assert_contains(sql_error("select pgjobq.grant_access('ann', 'boss')"),
                    "22023: level \"boss\"");
    assert_contains(sql_error("select pgjobq.grant_access('public', 'reader')"), "P0002: role");
    sql("select pgjobq.revoke_access('ann'), pgjobq.apply_grants(); drop role ann");
    assert_sql("", "select * from pgjobq.access");
}
