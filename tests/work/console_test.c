/* What an operator sees: usage, the log, and process titles. */
#include "support/support.h"

#include <fcntl.h>
#include <regex.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TIME "[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\\.[0-9]{3}Z"
#define TOOK "[0-9]+\\.[0-9]{2}m?s"

static void assert_matches(const char *text, const char *pattern)
{
    regex_t regex;
    ck_assert_int_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    int status = regexec(&regex, text, 0, NULL, 0);
    regfree(&regex);
    ck_assert_msg(status == 0, "\"%.1500s\" does not match %s", text, pattern);
}

static const struct {
    const char *flags;
    int status;
    const char *cause;
} mistakes[] = {
    {"", 2, "--load, --exec or --sql"},
    {"--exec=t=true --concurency=2", 2, "--concurrency"},
    {"--exec=t=true stray", 2, "stray"},
    {"--exec=t=true --concurrency=0", 2, "--concurrency"},
    {"--exec=t=true --concurrency=2000000000", 2, "concurrency"},
    {"--exec=t=true --tries=-1", 2, "--tries"},
    {"--exec=t=true --timeout=soon", 2, "soon"},
    {"--exec=t=true --backoff=1,,2", 2, "--backoff"},
    {"--exec=t=true --lease=0", 2, "--lease"},
    {"--exec=t=true --queue=", 2, "queue"},
    {"--exec=t=true --queue=$(seq -s x 100)", 2, "128"},
    {"--exec=t=true --watch", 2, "--load"},
    {"--exec=true", 2, "TYPE=COMMAND"},
    {"--exec==true", 2, "TYPE=COMMAND"},
    {"--sql='t= '", 2, "TYPE=STATEMENT"},
    {"--exec=t=true --sql='t=select 1'", 2, "twice"},
    {"--exec=t=true --once --db=host=$PWD/nowhere", 1, "nowhere"},
    {"--exec=t=true --stop-when-empty --db=host=$PWD/elsewhere", 1, "elsewhere"},
};

TEST_EACH(mistake_gets_one_line_and_its_status, mistakes)
{
    struct program *worker = run("pgjobq-work %s", mistakes[_i].flags);
    ck_assert_int_eq(worker->status, mistakes[_i].status);
    assert_matches(worker->err, "^pgjobq-work: [^\n]+\n$");
    assert_contains(worker->err, mistakes[_i].cause);
    ck_assert_str_eq(worker->out, "");
}

DB_TEST(missing_schema_says_what_to_run)
{
    sql("drop schema pgjobq cascade");
    struct program *worker = run("pgjobq-work --exec=t=true --once");
    ck_assert_int_eq(worker->status, 1);
    assert_matches(worker->err, "^[^\n]*pgjobq migrate[^\n]*\n$");
}

TEST(help_and_manual_list_the_same_flags)
{
    const char *list = "grep -oE -e '--[a-z][a-z-]+' | sort -u";
    ck_assert_str_eq(run_ok("pgjobq-work --help | %s", list),
                     run_ok("<\"$SOURCE_DIR/man/pgjobq-work.1.md\" %s", list));
    assert_contains(run_ok("pgjobq-work --version"), pgjobq_version());
}

static void dispatch_each_outcome(void)
{
    sql("select pgjobq.dispatch('job', tagged('secret', action), tries => 2, backoff => '1h',"
        " queue => 'q') from unnest('{ok, error oops, fail no, release 60000, snooze "
        "1500}'::text[])"
        " as action");
}

DB_TEST(log_has_one_line_for_each_outcome)
{
    dispatch_each_outcome();
    assert_matches(work("--queue=q"),
                   "^" TIME " q job id=1 try=1 " TOOK " DONE\n" TIME " q job id=2 try=1 " TOOK
                   " RETRY next in 3[0-9]{3}\\.[0-9]{2}s: oops\n" TIME " q job id=3 try=1 " TOOK
                   " FAILED: no\n" TIME " q job id=4 try=1 " TOOK " RELEASED next in 60.00s\n" TIME
                   " q job id=5 try=1 " TOOK " SNOOZED next in 1.50s\n$");
}

/* The server is the judge of what is JSON. */
static const char *json_lines(const char *log)
{
    return formatted("(select line::jsonb from string_to_table(rtrim(%s, e'\\n'), e'\\n') as line)"
                     " as log (line)",
                     literal(log));
}

DB_TEST(json_log_has_one_object_for_each_outcome)
{
    dispatch_each_outcome();
    const char *log = work("--queue=q --json");
    assert_sql("q|job|1|1|done||\nq|job|2|1|retry|oops|1\nq|job|3|1|failed|no|\n"
               "q|job|4|1|released||0\nq|job|5|1|snoozed||0",
               "select line->>'queue', line->>'type', line->'id', line->'try', line->>'result',"
               " line->>'error', (line->'delay')::int / 3600 from %s"
               " where now() - (line->>'time')::timestamptz between '0' and '1 min'"
               " and (line->'duration')::float8 between 0 and 30",
               json_lines(log));
    ck_assert_ptr_null(strstr(log, "secret"));
}

DB_TEST(job_that_lasts_is_logged_as_running)
{
    sql("select pgjobq.dispatch('job', script('wait go'))");
    struct program *worker = start_worker("--once");
    await_output(worker, "RUNNING");
    write_file("go", "");
    finish(worker);
    assert_matches(worker->out, "^[^\n]* id=1 [^\n]* RUNNING\n[^\n]* [0-9.]+s DONE\n$");
}

DB_TEST(text_of_users_stays_text_in_the_log)
{
    const char *name = "a\033[2J\"%s\nb";
    const char *dispatch =
        formatted("select pgjobq.dispatch(%s, '{}', queue => %s)", literal(name), literal(name));
    const char *command =
        "pgjobq-work --once --queue=\"$NAME\" --exec=\"$NAME\"='printf %s \"$NAME\" >&2; false'";
    setenv("NAME", name, 1);

    sql("%s", dispatch);
    assert_matches(run_ok("%s", command), "^([^\033\n]* a\\\\u001b\\[2J\"%s\\\\nb){3}\n$");
    sql("%s", dispatch);
    assert_sql(formatted("%s|%s|%s", name, name, name),
               "select line->>'queue', line->>'type', split_part(line->>'error', ': ', 2) from %s",
               json_lines(run_ok("%s --json", command)));
}

static const struct {
    const char *environment, *flags;
    bool coloured;
} terminals[] = {
    {"NO_COLOR= TERM=xterm", "", true},
    {"NO_COLOR=1 TERM=xterm", "", false},
    {"NO_COLOR= TERM=dumb", "", false},
    {"NO_COLOR= TERM=xterm", "--json", false},
};

DB_TEST_EACH(log_is_coloured_on_a_terminal, terminals)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    char shown[512] = "";
    ck_assert(master >= 0 && unlockpt(master) == 0);

    sql("select pgjobq.dispatch('t', '{}')");
    run_ok("%s pgjobq-work --once --exec=t=true %s >%s", terminals[_i].environment,
           terminals[_i].flags, ptsname(master));
    ck_assert_int_gt(read(master, shown, sizeof shown - 1), 0);
    ck_assert_int_eq(strchr(shown, '\033') != NULL, terminals[_i].coloured);
}

DB_TEST(quiet_leaves_only_warnings)
{
    sql("select pgjobq.dispatch('job', script('error'))");
    struct program *worker = start_worker("--quiet");
    await_sql("1", "select count(*) from pgjobq.failed_jobs");
    server_stop();
    await_output(worker, "\n");
    assert_matches(worker->err, "^(" TIME " pgjobq-work: warning: [^\n]+\n)+$");
    ck_assert_str_eq(worker->out, "");
}

DB_TEST(state_of_the_worker_is_json_too)
{
    struct program *worker = start_worker("--json");
    await_output(worker, "ready");
    kill(worker->pid, SIGTERM);
    finish(worker);
    assert_sql("ready\nstopping", "select line->>'worker' from %s", json_lines(worker->err));
}

DB_TEST(what_a_handler_prints_is_not_lost)
{
    sql("select pgjobq.dispatch('job', script('print hello'))");
    ck_assert_str_eq(work("--quiet"), "hello\n");
}

DB_TEST(worker_runs_without_standard_streams)
{
    sql("select pgjobq.dispatch('job', '{}') from generate_series(1, 100)");
    work("<&- >&- 2>&-");
    assert_sql("100|0", "select count(*), (select count(*) from pgjobq.jobs) from runs");
}

enum {
    BACKLOG = 30000 /* whose log is many times what a pipe holds */
};

static int reader;

static struct program *start_with_full_pipe(const char *flags)
{
    int waiting = 0;

    sql("select count(*) from pgjobq.dispatch_many('job', array_fill('{}'::jsonb, array[%d]))",
        BACKLOG);
    run_ok("mkfifo pipe");
    reader = open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct program *worker = start_worker("%s >pipe", flags);
    await(ioctl(reader, FIONREAD, &waiting) == 0 && waiting > 32768);
    return worker;
}

DB_TEST(stalled_log_holds_jobs_back_and_loses_no_line)
{
    sql("select pgjobq.dispatch('job', script('hang'), timeout => '1 s')");
    struct program *worker = start_with_full_pipe("--stop-when-empty --concurrency=2");
    await_sql("1", "select count(*) from pgjobq.failed_jobs");
    ck_assert_int_gt(sql_int("select count(*) from pgjobq.jobs"), 0);
    ck_assert_str_eq(
        run_ok("awk '/^flags/ {print substr($2, length($2) - 3)}' /proc/%d/fdinfo/1", worker->pid),
        "0001\n"); /* O_WRONLY without O_NONBLOCK */

    ck_assert_str_eq(run_ok("grep -c 'try=1 .* DONE$' pipe"), formatted("%d\n", BACKLOG));
    ck_assert_int_eq(finish(worker), 0);
}

DB_TEST(stalled_log_does_not_keep_the_worker_from_stopping)
{
    struct program *worker = start_with_full_pipe("");
    kill(worker->pid, SIGTERM);
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("0", "select count(*) from pgjobq.workers");
}

DB_TEST(closed_log_stops_the_worker_cleanly)
{
    struct program *worker = start_with_full_pipe("");
    close(reader);
    ck_assert_int_eq(finish(worker), 1);
    assert_contains(worker->err, "cannot write the log to standard output: Broken pipe");
    ck_assert_int_eq(sql_int("select count(*) + (select count(*) from runs) from pgjobq.jobs"),
                     BACKLOG);
    assert_sql("0", "select count(reserved_by) from pgjobq.jobs");
}

DB_TEST(titles_tell_dispatcher_from_runners_and_hide_the_password)
{
    sql("select pgjobq.dispatch('t', '{}')");
    struct program *worker = start(
        "env PGJOBQ_DB=host=/nonexistent pgjobq-work --db \"$PGJOBQ_DB\" --name=ann"
        " --listen-db=\"$PGJOBQ_DB\" --exec='t=ps -o comm=,args= $PPID >runner' --queue=x,default");
    await_output(worker, "DONE");
    assert_matches(run_ok("ps -ww -o comm=,args= %d", worker->pid),
                   "^pgjobq-work +pgjobq-work: dispatcher --name=ann --exec=[^-]*-o[^-]*"
                   "--queue=x,default *\n$");
    assert_matches(read_file("runner"), "^pgjobq-runner +pgjobq-work: runner *\n$");
    ck_assert_str_eq(run_ok("pgrep -x -g %d pgjobq-work", worker->pid),
                     formatted("%d\n", worker->pid));
    assert_sql(formatted("ann|%d|{x,default}|{t}", worker->pid),
               "select name, pid, queues, types from pgjobq.workers");
}

DB_TEST(title_longer_than_the_command_line_leaves_the_environment_whole)
{
    sql("select pgjobq.dispatch('t', '{}')");
    assert_contains(run_ok("env -i FIRST=intact PATH=\"$PATH\" LD_LIBRARY_PATH=\"$LD_LIBRARY_PATH\""
                           " PGJOBQ_DB=\"$PGJOBQ_DB\" pgjobq-work --once --exec='t=echo $FIRST'"),
                    "intact\n");
}

DB_TEST(listen_db_is_where_the_worker_listens)
{
    await_output(start_worker("--listen-db=\"$PGJOBQ_DB application_name=ear"
                              " options=-clog_statement=all\""),
                 "ready");
    assert_contains(read_file(formatted("%s/log", getenv("PGHOST"))), "listen pgjobq");
    assert_sql("1", "select count(*) from pg_stat_activity where application_name = 'ear'");
}
