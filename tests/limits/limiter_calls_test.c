/* Limiters from C. */
#include "limits/scenario.h"

#define SETTINGS "select concurrency, rate, per, max_errors, hold_for from pgjobq.limiter_status"

DB_TEST(limiter_is_set_replaced_held_and_removed)
{
    pgjobq *q;
    ck_assert_int_eq(pgjobq_open(&q, NULL, NULL), PGJOBQ_OK);
    ck_assert_int_eq(
        pgjobq_set_limiter(q, "it's", PGJOBQ_LIMITER(.concurrency = 3, .rate = 9, .per_ms = 250)),
        PGJOBQ_OK);
    assert_sql("3|9|00:00:00.25||", SETTINGS);
    pgjobq_set_limiter(q, "it's",
                       PGJOBQ_LIMITER(.concurrency = PGJOBQ_UNLIMITED, .rate = 5, .max_errors = 2));
    assert_sql("|5|00:00:01|2|00:01:00", SETTINGS);
    ck_assert_int_eq(pgjobq_hold_limiter(q, "it's", "tenant", 60000), PGJOBQ_OK);
    assert_sql("|1", "select held_until, held_keys from pgjobq.limiter_status");
    ck_assert_int_eq(pgjobq_remove_limiter(q, "it's"), PGJOBQ_OK);
    assert_sql("", SETTINGS);
    pgjobq_close(q);
}

DB_TEST(refusals_leave_the_transaction_usable)
{
    pgjobq *q;
    sql("begin");
    pgjobq_attach(&q, db(), NULL);
    ck_assert_int_eq(pgjobq_set_limiter(q, "api", PGJOBQ_LIMITER(.rate = -2)), PGJOBQ_REFUSED);
    assert_contains(pgjobq_error(q), "rate must be");
    ck_assert_int_eq(pgjobq_set_limiter(q, NULL, NULL), PGJOBQ_REFUSED);
    ck_assert_int_eq(pgjobq_hold_limiter(q, "api", NULL, 1000), PGJOBQ_REFUSED);
    ck_assert_int_eq(pgjobq_dispatch(q, "job", NULL, PGJOBQ_JOB(.limiter = "api"), NULL),
                     PGJOBQ_REFUSED);
    assert_contains(pgjobq_error(q), "there is no limiter \"api\"");
    assert_sql("0", JOBS_LEFT);
    pgjobq_close(q);
}

static int back_off(pgjobq_job *job, void *data)
{
    (void)data;
    return pgjobq_job_hold_limiter(job, 3600 * 1000);
}

static const bool transactional[] = {false, true};

DB_TEST_EACH(handler_holds_its_own_key_and_spends_no_try, transactional)
{
    pgjobq_registry *registry = scripted_registry();
    pgjobq_worker *worker;
    pgjobq_register(registry, "told", back_off, PGJOBQ_TYPE(.transactional = transactional[_i]));
    sql("select pgjobq.set_limiter('api')");
    sql("select pgjobq.dispatch('told', limiter => 'api', limiter_key => 'busy')");
    sql("select pgjobq.dispatch('told')");
    dispatch("busy", "ok", "limiter => 'api', limiter_key => 'busy'");
    dispatch("free", "ok", "limiter => 'api', limiter_key => 'free'");
    ck_assert_int_eq(pgjobq_worker_start(&worker, NULL, registry, NULL), PGJOBQ_OK);
    await_sql("delayed\ndelayed\nlimited", "select state from pgjobq.job_status order by id");
    assert_sql("free", TAGS_RUN);
    assert_sql("0", "select max(attempts) from pgjobq.jobs");
    pgjobq_worker_free(worker);
    pgjobq_registry_free(registry);
}

TEST(hold_without_a_database_is_a_snooze)
{
    pgjobq_registry *registry = pgjobq_registry_new();
    pgjobq_outcome outcome;
    pgjobq_register(registry, "told", back_off, NULL);
    ck_assert_int_eq(pgjobq_run(registry, "told", NULL, NULL, &outcome), PGJOBQ_RUN_SNOOZE);
    ck_assert_int_eq(outcome.delay_ms, 3600 * 1000);
    pgjobq_registry_free(registry);
}
