/* The code and commands in the README and the tutorial, taken from the pages themselves. */
#include "support/support.h"

static const char *follow(const char *page)
{
    /* supervisor gives workers their own process groups, so a failed test would leave them. */
    write_file("pgjobq-work",
               "#!/bin/sh\n"
               "exec setpriv --pdeathsig KILL \"$BUILD_DIR/.libs/pgjobq-work\" \"$@\"");
    return run_ok("chmod +x pgjobq-work && env -u PGJOBQ_DB PATH=\"$PWD:$PATH\""
                  " PKG_CONFIG_PATH=\"$BUILD_DIR/tests/docs:$PKG_CONFIG_PATH\""
                  " \"$SOURCE_DIR/tests/docs/follow\" \"$SOURCE_DIR/%s\"",
                  page);
}

DB_TEST(readme_runs_its_job)
{
    sql("drop schema pgjobq cascade");
    assert_contains(follow("README"), "Hello, world\n");
    assert_sql("", "select id from pgjobq.job_status");
}

DB_TEST(tutorial_leads_to_a_supervised_worker)
{
    const char *out = follow("man/pgjobq-tutorial.7.md");

    assert_contains(out, "{\"name\": \"Ada\"}\n");
    assert_contains(out, "no_worker");
    assert_contains(out, "RETRY");
    assert_contains(out, "FAILED: ERROR:  relation \"invoices\" does not exist");
    assert_contains(read_file("worker.log"), "DONE");
    ck_assert_str_eq(sql_on(db_connect("dbname=shop"), "select count(*), sum(cents) from invoices"),
                     "101|7049");
}
