/* The main() of every suite. */
#include "support/database.h"
#include "support/program.h"
#include "support/server.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Long enough for a wait to miss its own deadline first, which says more. */
enum { TEST_TIMEOUT = 4 * DEADLINE };

static struct test *tests;
static char suite_folder[] = "/tmp/pgjobq-test.XXXXXX";

void register_test(struct test *test)
{
    struct test **place = &tests;
    while (*place && (*place)->check.line <= test->check.line)
        place = &(*place)->next;
    test->next = *place;
    *place = test;
}

static void prepend_path(const char *variable, const char *folders)
{
    const char *rest = getenv(variable);
    setenv(variable, rest && *rest ? formatted("%s:%s", folders, rest) : folders, 1);
}

/* No variable of the user's may lead a test to a server that it did not start. */
static void forget_servers(void)
{
    for (char **entry = environ; *entry;) {
        if (strncmp(*entry, "PG", 2) == 0 && (*entry)[2] != '_') {
            unsetenv(kept(strndup(*entry, strcspn(*entry, "="))));
            entry = environ;
        } else {
            entry++;
        }
    }
    setenv("PGHOST", "/nonexistent", 1);
}

static void set_environment(void)
{
    forget_servers();
    /* libtool keeps the real programs in .libs, behind wrapper scripts. */
    prepend_path("PATH", BUILD_DIR "/.libs:" SOURCE_DIR "/tests/support");
    prepend_path("LD_LIBRARY_PATH", BUILD_DIR "/.libs");
    setenv("SOURCE_DIR", SOURCE_DIR, 1);
    setenv("BUILD_DIR", BUILD_DIR, 1);
    setenv("TEST_MODULE", BUILD_DIR "/tests/support/.libs/scripted.so", 1);
}

static void begin_test(void)
{
    test_is_at(__FILE__, __LINE__);
    char *folder = kept(strdup(formatted("%s/XXXXXX", suite_folder)));
    if (!mkdtemp(folder) || chdir(folder) != 0)
        fail_test("cannot enter %s: %m", folder);
    setenv("TEST_RUNS", formatted("%s/.runs", folder), 0);
}

static void end_test(void)
{
    kill_programs();
    db_disconnect();
}

static void add_test(Suite *suite, const struct test *test)
{
    TCase *tcase = tcase_create(test->check.name);
    tcase_set_timeout(tcase, TEST_TIMEOUT);
    tcase_add_checked_fixture(tcase, begin_test, end_test);
    if (test->uses_database)
        tcase_add_checked_fixture(tcase, server_prepare_test, NULL);
    tcase_add_loop_test(tcase, &test->check, 0, test->rounds);
    suite_add_tcase(suite, tcase);
}

int main(int argc, char **argv)
{
    set_environment();

    Suite *suite = suite_create(program_invocation_short_name);
    bool uses_database = false;
    for (const struct test *test = tests; test; test = test->next) {
        if (argc < 2 || strstr(test->check.name, argv[1])) {
            add_test(suite, test);
            uses_database |= test->uses_database;
        }
    }

    if (uses_database)
        server_create();
    if (!mkdtemp(suite_folder))
        fail_test("cannot create %s: %m", suite_folder);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);

    if (uses_database)
        server_destroy();
    run_ok("rm -rf %s", suite_folder);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
