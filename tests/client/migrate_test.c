#include "client.h"

#include <pthread.h>

static const char install_time[] = "select xmin from pg_proc where oid = 'pgjobq.retry'::regproc";

static void assert_usable(pgjobq *q)
{
    assert_ok(q, pgjobq_migrate_check(q));
    assert_ok(q, pgjobq_dispatch(q, "job", NULL, PGJOBQ_JOB(.backoff = "1s", .tries = 2), NULL));
}

DB_TEST(plain_role_fills_its_empty_schema_whatever_the_defaults)
{
    sql("drop schema pgjobq cascade; create role ann login; create schema pgjobq authorization ann;"
        "alter role ann set default_transaction_isolation = serializable;"
        "alter role ann set search_path = '';");
    pgjobq *q = attach_handle(db_connect("user=ann client_encoding=LATIN1"), NULL);
    sql_on(pgjobq_conn(q), "set standard_conforming_strings = off");
    assert_refused(q, pgjobq_migrate_check(q), "has no pgjobq schema; run \"pgjobq migrate\"");
    assert_ok(q, pgjobq_migrate(q));
    ck_assert_str_eq(sql_on(pgjobq_conn(q), "reset standard_conforming_strings; show lock_timeout"),
                     "0");
    assert_usable(q);
    pgjobq_close(q);

    /* A superuser's upgrade must leave the next one possible for the owner. */
    sql("update pgjobq.migrations set checksum = null; drop function pgjobq.restart");
    q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_migrate(q));
    assert_sql("ann",
               "select proowner::regrole from pg_proc where oid = 'pgjobq.restart'::regproc");
    pgjobq_close(q);
}

static void *migrate(void *q)
{
    return pgjobq_migrate(q) == PGJOBQ_OK ? q : NULL;
}

DB_TEST(several_hosts_migrate_at_once)
{
    pgjobq *hosts[3];
    pthread_t threads[COUNT(hosts)];
    sql("drop schema pgjobq cascade;"
        "select pg_advisory_lock(hashtext('pgjobq'), hashtext('migrate'))");
    for (int i = 0; i < COUNT(hosts); i++)
        pthread_create(&threads[i], NULL, migrate, hosts[i] = open_handle(NULL, NULL));
    await_sql("3", "select count(*) from pg_locks where not granted");
    sql("select pg_advisory_unlock_all()");

    for (int i = 0; i < COUNT(hosts); i++) {
        void *migrated;
        pthread_join(threads[i], &migrated);
        ck_assert_msg(migrated, "%s", pgjobq_error(hosts[i]));
        assert_usable(hosts[i]);
        pgjobq_close(hosts[i]);
    }
}

DB_TEST(current_or_newer_schema_is_not_touched)
{
    const char *const changes[] = {
        "select", "update pgjobq.migrations set release = '{999,0}', checksum = 'other'",
        "insert into pgjobq.migrations (version) values (999)"};
    pgjobq *q = open_handle(NULL, NULL);
    assert_ok(q, pgjobq_migrate(q));
    const char *installed = sql(install_time);
    for (int i = 0; i < COUNT(changes); i++) {
        sql("%s", changes[i]);
        assert_ok(q, pgjobq_migrate(q));
        assert_usable(q);
        assert_sql(installed, install_time);
    }
    pgjobq_close(q);
}

DB_TEST(older_functions_are_replaced_once_a_lock_is_free)
{
    pgjobq *q = open_handle(NULL, NULL);
    sql("update pgjobq.migrations set release = '{0,0,1}'; drop function pgjobq.restart");
    assert_refused(q, pgjobq_migrate_check(q), "functions of an older pgjobq");

    PGconn *reader = db_connect("");
    sql_on(reader, "begin; select from pgjobq.queue_stats");
    pthread_t thread;
    void *migrated;
    pthread_create(&thread, NULL, migrate, q);
    await_sql("1", "select count(*) from pg_locks where not granted");
    await_sql("0", "select count(*) from pg_locks where not granted");
    sql_on(reader, "commit");
    pthread_join(thread, &migrated);

    ck_assert_msg(migrated, "%s", pgjobq_error(q));
    assert_ok(q, pgjobq_restart(q));
    pgjobq_close(q);
}

static int run_script(int from)
{
    write_file("migrate.sql", kept(pgjobq_migrate_sql(from)));
    return run("psql -Xq -v ON_ERROR_STOP=1 -f migrate.sql")->status;
}

DB_TEST(printed_script_runs_in_psql_on_its_own_version_only)
{
    sql("drop schema pgjobq cascade");
    ck_assert_int_eq(run_script(0), 0);
    ck_assert_int_ne(run_script(0), 0);
    int latest = (int)sql_int("select max(version) from pgjobq.migrations");
    ck_assert_int_eq(run_script(latest), 0);
    ck_assert_ptr_null(pgjobq_migrate_sql(latest + 1));
    ck_assert_ptr_null(pgjobq_migrate_sql(-1));

    pgjobq *q = open_handle(NULL, NULL);
    assert_usable(q);
    pgjobq_close(q);

    sql("update pgjobq.migrations set release = '{999}'");
    ck_assert_int_ne(run_script(latest), 0);
}

DB_TEST(older_schema_is_upgraded_with_its_jobs)
{
    sql("drop schema pgjobq cascade");
    char *script = kept(pgjobq_migrate_sql(0));
    sql("%.*s commit", (int)(strstr(script, "-- migrations/002") - script), script);
    sql("insert into pgjobq.jobs (type) values ('old')");

    pgjobq *q = open_handle(NULL, NULL);
    assert_refused(q, pgjobq_migrate_check(q), "has version 1 of the pgjobq schema");
    sql_on(pgjobq_conn(q), "begin");
    assert_refused(q, pgjobq_migrate(q), "a transaction of its own");
    sql_on(pgjobq_conn(q), "commit");

    assert_ok(q, pgjobq_migrate(q));
    assert_usable(q);
    assert_sql("old\njob", "select type from pgjobq.jobs order by id");
    pgjobq_close(q);
}

DB_TEST(database_in_another_encoding_is_refused)
{
    sql("create database latin template template0 encoding 'LATIN1' locale 'C'");
    pgjobq *q = open_handle(conninfo_with("dbname=latin"), NULL);
    assert_refused(q, pgjobq_migrate(q), "is encoded as LATIN1");
    pgjobq_close(q);
}
