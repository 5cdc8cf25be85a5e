/* The worker as a guest in a service. */
#include "client.h"

#include <dirent.h>
#include <locale.h>
#include <malloc.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static pgjobq_registry *registry;
static atomic_int events[PGJOBQ_WORKER_TICK + 1];

static int count_event(const pgjobq_event *event, void *data)
{
    (void)data;
    events[event->kind]++;
    return 0;
}

static pgjobq_worker *start_embedded(const pgjobq_worker_options *given)
{
    pgjobq_worker_options options = *given;
    options.on_event = count_event;
    if (!registry)
        registry = scripted_registry();

    pgjobq_worker *worker;
    ck_assert_msg(pgjobq_worker_start(&worker, NULL, registry, &options) == PGJOBQ_OK, "%s",
                  pgjobq_worker_error(worker));
    return worker;
}

static void finish_embedded(pgjobq_worker *worker)
{
    ck_assert_msg(pgjobq_worker_wait(worker) == PGJOBQ_OK, "%s", pgjobq_worker_error(worker));
    pgjobq_worker_free(worker);
}

static bool has_stopped(const pgjobq_worker *worker)
{
    return poll(&(struct pollfd){.fd = pgjobq_worker_fd(worker), .events = POLLIN}, 1, 0) == 1;
}

DB_TEST(threads_of_this_process_run_each_job_once)
{
    sql("select pgjobq.dispatch_many('job', array_fill('{}'::jsonb, '{2000}'));"
        "select pgjobq.dispatch_many('transactional', array_fill('{}'::jsonb, '{50}'))");
    finish_embedded(start_embedded(PGJOBQ_WORKER(.concurrency = 4, .stop_when_empty = true)));
    assert_sql("2050|2050", "select count(*), count(distinct job_id) from runs where pid = %d",
               getpid());
    assert_sql("0", "select count(*) from pgjobq.jobs");
    ck_assert_int_eq(events[PGJOBQ_JOB_DONE], 2050);
}

DB_TEST(events_tell_of_each_start_and_end)
{
    sql("select pgjobq.dispatch('job', script('snooze', 'release', 'error', 'ok'), tries => 3),"
        " pgjobq.dispatch('job', script('fail'))");
    pgjobq_worker *worker = start_embedded(PGJOBQ_WORKER());
    await(events[PGJOBQ_JOB_DONE] == 1 && events[PGJOBQ_JOB_FAILED] == 1);
    pgjobq_worker_stop(worker);
    finish_embedded(worker);

    const pgjobq_event_kind once[] = {PGJOBQ_WORKER_READY,    PGJOBQ_JOB_SNOOZED,
                                      PGJOBQ_JOB_RELEASED,    PGJOBQ_JOB_RETRIED,
                                      PGJOBQ_WORKER_STOPPING, PGJOBQ_WORKER_STOPPED};
    for (int i = 0; i < COUNT(once); i++)
        ck_assert_msg(events[once[i]] == 1, "%d events of kind %d", events[once[i]], once[i]);
    ck_assert_int_eq(events[PGJOBQ_JOB_STARTED], 5);
}

static pgjobq_worker *signalled;

static void stop_signalled(int signal_number)
{
    (void)signal_number;
    pgjobq_worker_stop(signalled);
}

DB_TEST(stop_from_a_signal_handler_lets_the_job_finish_and_then_wakes_the_descriptor)
{
    sql("select pgjobq.dispatch('job', script('wait go')), pgjobq.dispatch('job')");
    signalled = start_embedded(PGJOBQ_WORKER());
    await_sql("1", "select count(*) from runs");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stop_signalled}, NULL);
    raise(SIGUSR1);

    await(events[PGJOBQ_WORKER_STOPPING]);
    ck_assert(!has_stopped(signalled));
    write_file("go", "");
    await(has_stopped(signalled));
    finish_embedded(signalled);
    assert_sql("2|0", "select id, attempts from pgjobq.jobs");
}

DB_TEST(timeout_raises_stopping_and_the_job_stays_reserved_until_it_returns)
{
    sql("select pgjobq.dispatch('hasty', script('wait_stopping; progress 50; wait go; error'))");
    pgjobq_worker *worker = start_embedded(PGJOBQ_WORKER(.once = true));
    await_sql("50|t", "select progress, reserved_by is not null from pgjobq.jobs");
    write_file("go", "");
    finish_embedded(worker);
    assert_contains(sql("select error from pgjobq.failed_jobs"), "time");
}

static const char *host_state(void)
{
    const char *state = setlocale(LC_ALL, NULL);
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < SIGRTMIN - 2; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        state = formatted("%s %jx/%d", state, (uintmax_t)action.sa_handler,
                          sigismember(&blocked, number));
    }
    return state;
}

DB_TEST(hosts_signals_locale_streams_and_children_are_left_alone)
{
    sql("select pgjobq.dispatch('job', script('sql do $$ begin raise warning ''x''; end $$')),"
        " pgjobq.dispatch('job', script('error'))");
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
    ck_assert(freopen("output", "w", stdout) && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0);
    const char *before = host_state();

    pgjobq_worker *worker = start_embedded(PGJOBQ_WORKER());
    await_sql("0", "select count(*) from pgjobq.jobs");
    const char *during = host_state();
    pgjobq_worker_free(worker);

    fflush(stdout);
    ck_assert(dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0);
    ck_assert_str_eq(read_file("output"), "");
    ck_assert_str_eq(during, before);
    int status;
    ck_assert(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
}

DB_TEST(signal_that_the_host_blocks_is_not_taken_by_a_worker_thread)
{
    pgjobq_worker *worker = start_embedded(PGJOBQ_WORKER(.concurrency = 2));
    await(events[PGJOBQ_WORKER_READY]);
    sigset_t usr1;
    int number;
    sigemptyset(&usr1);
    sigaddset(&usr1, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &usr1, NULL);
    kill(getpid(), SIGUSR1);
    ck_assert(sigwait(&usr1, &number) == 0 && number == SIGUSR1);
    pgjobq_worker_free(worker);
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    ck_assert_ptr_nonnull(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int use_connection(pgjobq_job *job, void *data)
{
    (void)data;
    return pgjobq_job_payload(job) && pgjobq_job_conn(job) ? PGJOBQ_OK : PGJOBQ_REFUSED;
}

/* Some are stopped at once, wherever they have got to. */
static void start_and_stop(int times)
{
    for (int i = 0; i < times; i++) {
        pgjobq_worker *worker = start_embedded(PGJOBQ_WORKER(.concurrency = 2, .max_jobs = 1));
        if (i % 4 == 0)
            ck_assert_int_eq(pgjobq_worker_wait(worker), PGJOBQ_OK);
        pgjobq_worker_free(worker);
    }
}

DB_TEST(hundred_starts_and_stops_leak_nothing)
{
    mallopt(M_ARENA_MAX, 1);
    registry = pgjobq_registry_new();
    pgjobq_register(registry, "job", use_connection, NULL);
    sql("select pgjobq.dispatch_many('job', array_fill('{}'::jsonb, '{200}'))");
    start_and_stop(8);
    int descriptors = count_entries("/proc/self/fd"), threads = count_entries("/proc/self/task");
    size_t heap = mallinfo2().uordblks;

    start_and_stop(100);
    ck_assert_int_eq(count_entries("/proc/self/fd"), descriptors);
    await(count_entries("/proc/self/task") <= threads);
    /* The slack is for malloc's caches. Under AddressSanitizer every byte is accounted for. */
    ck_assert_uint_lt(mallinfo2().uordblks, heap + 32768);
}

DB_TEST(bad_options_and_an_absent_server_are_reported)
{
    pgjobq_worker *worker;
    registry = scripted_registry();
    ck_assert_int_lt(pgjobq_worker_start(&worker, NULL, registry, PGJOBQ_WORKER(.backoff = "x")),
                     0);
    assert_contains(pgjobq_worker_error(worker), "backoff");
    pgjobq_worker_free(worker);

    server_stop();
    worker = start_embedded(PGJOBQ_WORKER(.once = true));
    ck_assert_int_lt(pgjobq_worker_wait(worker), 0);
    assert_contains(pgjobq_worker_error(worker), "connection");
    pgjobq_worker_free(worker);
}
