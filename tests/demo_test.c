#include "support/support.h"

DB_TEST(demo_adds_up_the_countries)
{
    sql("drop schema pgjobq cascade");
    const char *out = run_ok("cd \"$BUILD_DIR/examples/demo\" && PATH=$PWD:$PATH"
                             " \"$SOURCE_DIR/examples/demo/demo.sh\" .libs/population.so");
    assert_contains(out, "Australia |    7060000");
    assert_sql("Australia|7060000\nCanada|14200000", "select * from countries order by name");
    assert_sql("the payload names no country", "select error from pgjobq.failed_jobs");
    assert_sql("0", "select count(*) from pgjobq.jobs");
}

TEST(bootstrap_refuses_an_unknown_verb)
{
    struct program *bootstrap = run("\"$SOURCE_DIR/bootstrap\" dmeo");
    ck_assert_int_eq(bootstrap->status, 2);
    assert_contains(bootstrap->err, "Usage: ./bootstrap demo|test");
}
