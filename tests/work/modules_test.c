/* --load and --watch. */
#include "support/support.h"

static void compile(const char *file, const char *source, const char *flags)
{
    write_file("source.c", source);
    run_ok("cc -shared -fPIC -I\"$SOURCE_DIR/include\" $(pkg-config --cflags libpq json-c)"
           " source.c -o %s %s",
           file, flags);
}

/* Its handler for `type` fails each job with `word`, an expression, as the error. */
static const char *module_source(const char *type, const char *word, const char *init)
{
    return formatted("#include <pgjobq.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
                     "const char *elsewhere(void);\n"
                     "int handle(pgjobq_job *job, void *data) {\n"
                     "    while (access(\"hold\", F_OK) == 0) usleep(1000);\n"
                     "    return pgjobq_job_fail(job, \"%%s\", %s);\n"
                     "}\n"
                     "int pgjobq_module_init(pgjobq_registry *registry) {\n"
                     "    %s; return pgjobq_register(registry, \"%s\", handle, NULL);\n"
                     "}\n",
                     word, init, type);
}

static void build(const char *file, const char *word, const char *init)
{
    compile(file, module_source("t", formatted("\"%s\"", word), init), "");
}

static void assert_answer(const char *type, const char *word)
{
    int64_t id = sql_int("select pgjobq.dispatch('%s', '{}')", type);
    await_sql(word, "select error from pgjobq.failed_jobs where id = %jd", (intmax_t)id);
}

static void assert_refused(const char *flags, const char *cause)
{
    struct program *worker = run("pgjobq-work %s", flags);
    ck_assert_int_eq(worker->status, 1);
    assert_contains(worker->err, "pgjobq-work: cannot load \"m.so\": ");
    assert_contains(worker->err, cause);
    ck_assert_str_eq(strchr(worker->err, '\n'), "\n");
}

static const struct {
    const char *making, *cause;
} bad_files[] = {
    {"true", "No such file"},
    {"mkdir m.so", "not a regular file"},
    {"mkfifo m.so", "not a regular file"},
    {"touch m.so", "not a shared object"},
    {"seq 1000 >m.so", "not a shared object"},
    {"head -c 5000 $TEST_MODULE >m.so", "incomplete"},
};

TEST_EACH(file_that_is_no_module_is_refused, bad_files)
{
    run_ok("%s", bad_files[_i].making);
    assert_refused("--load=m.so", bad_files[_i].cause);
}

TEST(module_without_init_is_refused)
{
    compile("m.so", "int something;", "");
    assert_refused("--load=m.so", "does not define pgjobq_module_init");
}

TEST(module_that_lacks_a_symbol_is_refused_at_the_start)
{
    compile("m.so", module_source("t", "elsewhere()", ""), "");
    assert_refused("--load=m.so", "./m.so: undefined symbol: elsewhere");
}

TEST(module_whose_init_fails_is_refused)
{
    build("m.so", "", "if (getenv(\"REFUSE\")) return 5");
    assert_refused("--load=m.so --exec=t=true", "\"t\" is registered twice");
    setenv("REFUSE", "", 1);
    assert_refused("--load=m.so", "pgjobq_module_init returned 5");
}

DB_TEST(modules_keep_their_own_symbols_and_start_once)
{
    compile("one.so",
            module_source("t1", "\"one\"", "json_object_to_fd(1, json_object_new_int(7), 0)"), "");
    compile("two.so", module_source("t2", "\"two\"", ""), "");
    struct program *worker =
        start("pgjobq-work --load=one.so --load ./two.so --concurrency=3 --quiet");
    assert_answer("t1", "one");
    assert_answer("t2", "two");
    ck_assert(is_running(worker));
    ck_assert_str_eq(worker->out, "7");
}

DB_TEST(module_finds_a_library_beside_it)
{
    run_ok("mkdir app");
    compile("app/libword.so", "const char *elsewhere(void) { return \"beside\"; }", "");
    compile("app/m.so", module_source("t", "elsewhere()", ""), "-Lapp -lword -Wl,-rpath,'$ORIGIN'");
    start("pgjobq-work --load=app/m.so");
    assert_answer("t", "beside");
}

DB_TEST(code_stays_fixed_when_the_file_is_overwritten_in_place)
{
    build("m.so", "old", "");
    build("new.so", "new", "");
    start("pgjobq-work --load=m.so --memory=1"); /* a new runner for each job */
    assert_answer("t", "old");
    run_ok(": >m.so");
    assert_answer("t", "old");
    run_ok("cat new.so >m.so");
    assert_answer("t", "old");
}

static struct program *start_watching(const char *flags)
{
    build("m.so", "old", "");
    struct program *worker = start("pgjobq-work --load=m.so --watch --sleep=50ms %s", flags);
    assert_answer("t", "old");
    return worker;
}

DB_TEST(watch_finishes_the_running_job_and_then_reloads)
{
    struct program *worker = start_watching("--max-jobs=3");
    write_file("hold", "");
    sql("select pgjobq.dispatch('t', '{}')");
    await_sql("1", "select count(reserved_by) from pgjobq.jobs");
    build("m.so", "new", "");
    await_output(worker, "a module has changed");
    sql("select pgjobq.dispatch('t', '{}'), pgjobq.dispatch('t', '{}')");
    run_ok("rm hold");
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("old\nold\nnew", "select error from pgjobq.failed_jobs order by id");
}

DB_TEST(term_during_a_reload_is_still_the_first_signal)
{
    struct program *worker = start_watching("");
    write_file("hold", "");
    sql("select pgjobq.dispatch('t', '{}')");
    await_sql("1", "select count(reserved_by) from pgjobq.jobs");
    run_ok("touch m.so");
    await_output(worker, "a module has changed");
    kill(worker->pid, SIGTERM);
    await_output(worker, "RUNNING");
    run_ok("rm hold");
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("old\nold", "select error from pgjobq.failed_jobs");
}

static const struct {
    const char *init, *damage, *warning;
} broken_builds[] = {
    {"", "truncate --size=5000 broken.so", "incomplete"},
    {"abort()", "true", "crashes"},
    {"_exit(0)", "true", "exits"},
    {"return -1", "true", "returned -1"},
};

DB_TEST(watch_keeps_the_last_good_build_through_broken_ones)
{
    struct program *worker = start_watching("");
    for (int i = 0; i < COUNT(broken_builds); i++) {
        build("broken.so", "broken", broken_builds[i].init);
        run_ok("%s && cat broken.so >m.so", broken_builds[i].damage);
        await_output(worker, broken_builds[i].warning);
        assert_answer("t", "old");
    }
    compile("m.so", module_source("added", "\"mended\"", ""), "");
    assert_answer("added", "mended");
    ck_assert(is_running(worker));
}

DB_TEST(watch_replaces_a_module_that_cannot_be_unloaded)
{
    compile("m.so", module_source("t0", "\"t0\"", ""), "-Wl,-z,nodelete");
    start("pgjobq-work --load=m.so --watch --sleep=50ms");
    assert_answer("t0", "t0");
    for (int i = 1; i <= 2; i++) {
        const char *type = formatted("t%d", i);
        compile("m.so", module_source(type, formatted("\"%s\"", type), ""), "-Wl,-z,nodelete");
        assert_answer(type, type);
    }
}
