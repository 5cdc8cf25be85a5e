/* Stopping a worker, by hand and under a process manager. */
#include "support/support.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct program *start_in_mid_job(const char *type, const char *action, const char *flags)
{
    sql("select pgjobq.dispatch('%s', script('%s'))", type, action);
    sql("select pgjobq.dispatch('other', '{}')");
    struct program *worker = start_worker("%s", flags);
    await_sql("1", "select count(*) from runs");
    return worker;
}

static void assert_only_the_first_job_finishes(struct program *worker)
{
    await_output(worker, "stopping");
    write_file("go", "");
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("job|t", "select type, ended_at is not null from runs");
    assert_sql("other|0", "select type, attempts from pgjobq.jobs");
    assert_sql("0", "select count(*) from pgjobq.workers");
}

static const struct {
    int sign, signal;
} requests[] = {{1, SIGTERM}, {-1, SIGTERM}, {1, SIGINT}, {-1, SIGINT}};

DB_TEST_EACH(signal_to_worker_or_group_lets_the_job_finish, requests)
{
    struct program *worker = start_in_mid_job("job", "wait go", "");
    kill(requests[_i].sign * worker->pid, requests[_i].signal);
    assert_only_the_first_job_finishes(worker);
}

DB_TEST(runner_ignores_term_and_int)
{
    struct program *worker = start_in_mid_job("job", "wait go", "");
    kill((pid_t)sql_int("select pid from runs"), SIGTERM);
    kill((pid_t)sql_int("select pid from runs"), SIGINT);
    kill(worker->pid, SIGTERM);
    assert_only_the_first_job_finishes(worker);
}

DB_TEST(double_term_from_timeout_counts_as_one)
{
    sql("select pgjobq.dispatch('job', script('wait go')), pgjobq.dispatch('other', '{}')");
    struct program *worker = start("timeout --preserve-status 1h pgjobq-work --load=$TEST_MODULE");
    await_sql("1", "select count(*) from runs");
    kill(worker->pid, SIGALRM);
    assert_only_the_first_job_finishes(worker);
}

DB_TEST(max_time_lets_the_job_finish)
{
    assert_only_the_first_job_finishes(start_in_mid_job("job", "wait go", "--max-time=1.5"));
}

DB_TEST(max_time_ends_an_idle_worker)
{
    double began = seconds_now();
    run_ok("pgjobq-work --load=$TEST_MODULE --max-time=200ms --sleep=60");
    ck_assert_double_ge(seconds_now() - began, 0.2);
}

DB_TEST(restart_stops_running_workers_but_not_later_ones)
{
    struct program *worker = start_in_mid_job("job", "wait go", "");
    run_ok("pgjobq restart");
    assert_only_the_first_job_finishes(worker);

    worker = start_worker("--lease=1");
    await_output(worker, "DONE");
    await_sql("t", "select heartbeat_at > started_at from pgjobq.workers");
    sql("select pgjobq.dispatch('a', '{}')");
    await_output(worker, "default a ");
    ck_assert_ptr_null(strstr(worker->err, "stopping"));
}

DB_TEST(handler_learns_that_the_worker_is_stopping)
{
    struct program *worker = start_in_mid_job("job", "wait_stopping", "");
    kill(worker->pid, SIGTERM);
    assert_only_the_first_job_finishes(worker);
}

static void assert_job_is_handed_back(struct program *worker)
{
    ck_assert_int_eq(finish(worker), 0);
    assert_contains(worker->out, "INTERRUPTED");
    assert_sql("0||t", "select attempts, reserved_by, available_at <= now() from pgjobq.jobs"
                       " where type = 'job'");
}

static const char *const graces[] = {"--grace=100ms", "--grace=0"};

DB_TEST_EACH(end_of_grace_hands_the_job_back_unspent, graces)
{
    struct program *worker = start_in_mid_job("job", "hang", graces[_i]);
    kill(worker->pid, SIGTERM);
    assert_job_is_handed_back(worker);
}

DB_TEST(second_signal_hands_the_job_back_unspent)
{
    struct program *worker = start_in_mid_job("job", "hang", "");
    kill(worker->pid, SIGTERM);
    await_output(worker, "stopping");
    kill(worker->pid, SIGINT);
    assert_job_is_handed_back(worker);
}

DB_TEST(at_most_once_job_fails_when_cut_short)
{
    struct program *worker = start_in_mid_job("at_most_once", "hang", "--grace=0 --tries=3");
    kill(worker->pid, SIGTERM);
    ck_assert_int_eq(finish(worker), 0);
    assert_sql("at_most_once", "select type from pgjobq.failed_jobs");
}

TEST(worker_that_waits_for_its_database_stops_on_term)
{
    struct program *worker = start_worker("--db=host=$PWD/nowhere");
    await_output(worker, "warning");
    kill(worker->pid, SIGTERM);
    ck_assert_int_eq(finish(worker), 0);
}

static const char *next_datagram(int fd)
{
    char text[64] = "";
    await(recv(fd, text, sizeof text - 1, MSG_DONTWAIT) > 0);
    return formatted("%s", text);
}

static const char *const socket_prefixes[] = {"", "@"};

DB_TEST_EACH(systemd_is_told_of_readiness_and_stopping, socket_prefixes)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *name = formatted("%s%s/notify", socket_prefixes[_i], (char *)kept(getcwd(NULL, 0)));
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
    address.sun_path[0] = *name == '@' ? '\0' : *name;
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name));
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, size), 0);

    sql("select pgjobq.dispatch('t', '{}')");
    struct program *worker =
        start("env NOTIFY_SOCKET=%s pgjobq-work --exec='t=test -z \"$NOTIFY_SOCKET\"'", name);
    ck_assert_str_eq(next_datagram(fd), "READY=1");
    assert_sql("1", "select count(*) from pgjobq.workers");
    await_output(worker, "DONE");
    kill(worker->pid, SIGTERM);
    ck_assert_str_eq(next_datagram(fd), "STOPPING=1");
}

DB_TEST(shipped_crontab_line_runs_one_worker_at_a_time)
{
    run_ok("sed -n \"s|--db=[^ ]*||; s|/srv/app/jobs.so|$TEST_MODULE|; s|^[* ]\\{10\\}||p\""
           " \"$SOURCE_DIR/examples/deploy/crontab\" >line");
    sql("select pgjobq.dispatch('job', script('wait go')), pgjobq.dispatch('other', '{}')");
    struct program *first = start("env HOME=. sh line");
    await_sql("1", "select count(*) from runs");
    ck_assert_int_eq(run("HOME=. sh line")->status, 1);
    write_file("go", "");
    ck_assert_int_eq(finish(first), 0);
    ck_assert_str_eq(formatted("%s%s", first->out, first->err), "");
    assert_sql("2|1", "select count(*), count(distinct worker) from runs");
}

/* Only what its header tells the reader to set is changed, and the place of the logs. */
static struct program *start_supervisord(const char *stopasgroup)
{
    run_ok("sed \"s|/srv/app/jobs.so|$TEST_MODULE|; /^user=/d; /^environment=/d;"
           " s|/var/log/supervisor|$PWD|; s|^stopasgroup=.*|stopasgroup=%s|\""
           " \"$SOURCE_DIR/examples/deploy/supervisor.conf\" >program.conf",
           stopasgroup);
    write_file("supervisord.conf",
               "[supervisord]\nnodaemon=true\nlogfile=%(here)s/log\npidfile=%(here)s/pid\n"
               "childlogdir=%(here)s\n"
               "[unix_http_server]\nfile=%(here)s/socket\n"
               "[supervisorctl]\nserverurl=unix://%(here)s/socket\n"
               "[rpcinterface:supervisor]\n"
               "supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n"
               "[include]\nfiles=program.conf\n");
    /* Workers have process groups of their own, so a failed test would leave them behind. */
    run_ok("sed -i 's|^command=|&setpriv --pdeathsig KILL |' program.conf");
    return start("supervisord -c \"$PWD/supervisord.conf\"");
}

static const char *const booleans[] = {"false", "true"};

DB_TEST_EACH(shipped_supervisor_file_survives_kill_restart_and_stop, booleans)
{
    struct program *supervisord = start_supervisord(booleans[_i]);
    await_sql("4", "select count(distinct name) from pgjobq.workers");

    pid_t killed = (pid_t)sql_int("select pid from pgjobq.workers where name = 'worker-01'");
    kill(killed, SIGKILL);
    await_sql("4", "select count(distinct name) from pgjobq.workers where pid <> %d", killed);

    int64_t newest = sql_int("select max(id) from pgjobq.workers");
    run_ok("pgjobq restart");
    await_sql("4", "select count(*) from pgjobq.workers where id > %jd", (intmax_t)newest);

    sql("select pgjobq.dispatch('job', script('wait_stopping; sleep 200'))");
    await_sql("1", "select count(*) from runs");
    run_ok("supervisorctl -c \"$PWD/supervisord.conf\" stop all");
    assert_sql("1|1", "select count(*), count(ended_at) from runs");
    assert_sql("", "select id from pgjobq.jobs union all select id from pgjobq.failed_jobs");
    assert_sql("0", "select count(*) from pgjobq.workers where pid <> %d", killed);
    kill(supervisord->pid, SIGTERM);
    ck_assert_int_eq(finish(supervisord), 0);
}
