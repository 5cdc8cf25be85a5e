/* All that a test needs. A suite is one file of tests, with no main() and no list:
 *
 *     #include "support/support.h"
 *
 *     DB_TEST(failed_job_is_kept)
 *     {
 *         sql("select pgjobq.dispatch('job', script('error boom'))");
 *         work("--tries=2");
 *         assert_sql("2", "select count(*) from runs");
 *         assert_sql("job|boom", "select type, error from pgjobq.failed_jobs");
 *     }
 *
 * `make check` runs all suites, `make check TESTS=tests/NAME_test` one, and `tests/NAME_test WORD`
 * the tests whose name contains WORD. CK_FORK=no keeps a test in one process, for a debugger.
 *
 * Each test is a process of its own, in an empty folder. The programs just built are first on its
 * PATH, and $SOURCE_DIR and $BUILD_DIR name the two trees. A helper that cannot do what it is asked
 * fails the test, and strings that helpers return last until the test ends. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include "support/database.h"
#include "support/program.h"
#include "support/scripted.h"
#include "support/server.h"
#include "support/test.h"

#include <pgjobq.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Failures in helpers are reported at the test's own line. */
#define HERE(call) (test_is_at(__FILE__, __LINE__), call)
#define assert_contains(...) HERE(assert_contains(__VA_ARGS__))
#define sql(...) HERE(sql(__VA_ARGS__))
#define sql_on(...) HERE(sql_on(__VA_ARGS__))
#define sql_int(...) HERE(sql_int(__VA_ARGS__))
#define sql_error(...) HERE(sql_error(__VA_ARGS__))
#define assert_sql(...) HERE(assert_sql(__VA_ARGS__))
#define await_sql(...) HERE(await_sql(__VA_ARGS__))
#define run(...) HERE(run(__VA_ARGS__))
#define run_ok(...) HERE(run_ok(__VA_ARGS__))
#define work(...) HERE(work(__VA_ARGS__))
#define finish(...) HERE(finish(__VA_ARGS__))
#define await_output(...) HERE(await_output(__VA_ARGS__))

#endif
