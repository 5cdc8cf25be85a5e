/* Works every kind of job (load.sql) under faults drawn at random, and then checks the promises
 * against the handlers' own records (check.sql). `make soak` runs it. */
#include "faults/faults.h"

#include <stdio.h>
#include <unistd.h>

enum { WORKERS = 3, RUNNERS = 4, LEASE_SECONDS = 3 };

#define FAULT_GAP 2.0
#define LOAD_GAP 0.25
#define PAST_LEASE (LEASE_SECONDS + 1.5)

struct worker {
    struct proxy proxy;
    struct program *program;
    const struct fault *fault; /* the one that it is under */
    double heals_at;
    pid_t runner; /* the one that the fault hit */
};

struct fault {
    const char *name;
    void (*strike)(struct worker *);
    void (*heal)(struct worker *);
    double lasts;
    bool hits_all;
    const char *may_repeat; /* see check.sql */
};

static struct worker workers[WORKERS];
static bool shortcut;
static int loads;

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 10) : otherwise;
}

static void launch(struct worker *worker)
{
    worker->program =
        start_worker("%s --queue=default,other --concurrency=%d --lease=%d --tries=5 --quiet %s",
                     worker->proxy.db, RUNNERS, LEASE_SECONDS, shortcut ? "" : "--no-shortcut");
}

/* Returns how many there are. */
static int find_runners(const struct worker *worker, pid_t runners[RUNNERS])
{
    const char *pids = run("pgrep -P %d", worker->program->pid)->out;
    int count = 0;
    for (char *end; count < RUNNERS && (runners[count] = (pid_t)strtol(pids, &end, 10)); pids = end)
        count++;
    return count;
}

static void signal_a_runner(struct worker *worker, int signal_number)
{
    pid_t runners[RUNNERS];
    await(find_runners(worker, runners) == RUNNERS);
    worker->runner = runners[random() % RUNNERS];
    kill(worker->runner, signal_number);
}

static void signal_runners(const struct worker *worker, int signal_number)
{
    pid_t runners[RUNNERS];
    for (int i = find_runners(worker, runners); i-- > 0;)
        kill(runners[i], signal_number);
}

static void kill_runner(struct worker *worker)
{
    signal_a_runner(worker, SIGKILL);
}

static void stop_runner(struct worker *worker)
{
    signal_a_runner(worker, SIGSTOP);
}

static void kill_dispatcher(struct worker *worker)
{
    kill(worker->program->pid, SIGKILL);
    finish(worker->program);
    launch(worker);
}

static void stop_dispatcher(struct worker *worker)
{
    kill(worker->program->pid, SIGSTOP);
}

static void stop_worker(struct worker *worker)
{
    stop_dispatcher(worker);
    signal_runners(worker, SIGSTOP);
}

static void thaw(struct worker *worker)
{
    signal_runners(worker, SIGCONT);
    kill(worker->program->pid, SIGCONT);
}

static void stall(struct worker *worker)
{
    kill(worker->proxy.program->pid, PROXY_STALL);
}

static void resume(struct worker *worker)
{
    kill(worker->proxy.program->pid, PROXY_RESUME);
}

static void lose_commit_reply(struct worker *worker)
{
    kill(worker->proxy.program->pid, PROXY_LOSE_COMMIT);
}

static void terminate_backends(struct worker *unused __attribute__((unused)))
{
    sql(TERMINATE_WORKERS);
}

static void crash_server(struct worker *unused __attribute__((unused)))
{
    server_crash();
    server_start();
}

static void update_rows(struct worker *unused __attribute__((unused)))
{
    sql("select update_waiting_jobs()");
}

static void delete_rows(struct worker *unused __attribute__((unused)))
{
    sql("select delete_some_jobs()");
}

static const struct fault faults[] = {
    {"KILL of a runner", kill_runner, NULL, 0, false, "its runner"},
    {"STOP of a runner", stop_runner, thaw, PAST_LEASE, false, "nothing"},
    {"KILL of a dispatcher", kill_dispatcher, NULL, 0, false, "all"},
    {"STOP of a dispatcher, briefly", stop_dispatcher, thaw, 0.5, false, "nothing"},
    {"STOP of a dispatcher, past its lease", stop_dispatcher, thaw, PAST_LEASE, false, "all"},
    {"STOP of a whole worker, past its lease", stop_worker, thaw, PAST_LEASE, false, "all"},
    {"stalled connections", stall, resume, PAST_LEASE, false, "uncommitted"},
    {"lost reply to a commit", lose_commit_reply, NULL, 0.5, false, "uncommitted"},
    {"terminated backends", terminate_backends, NULL, 0, true, "uncommitted"},
    {"server crash", crash_server, NULL, 0, true, "uncommitted"},
    {"UPDATE by a DBA", update_rows, NULL, 0, true, "nothing"},
    {"DELETE by a DBA", delete_rows, NULL, 0, true, "nothing"},
};

/* Each kind comes once in each turn through a shuffled deck, so that a short run has them all. */
static const struct fault *draw_fault(void)
{
    static int deck[COUNT(faults)], left;
    if (left == 0)
        for (; left < COUNT(faults); left++)
            deck[left] = left;
    int place = (int)(random() % left), drawn = deck[place];
    deck[place] = deck[--left];
    return &faults[drawn];
}

static void tend_workers(void)
{
    for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
        if (!is_running(worker->program))
            fail_test("a worker ended with status %d: %s", worker->program->status,
                      worker->program->err);
        if (worker->fault && seconds_now() >= worker->heals_at) {
            if (worker->fault->heal)
                worker->fault->heal(worker);
            sql("update faults set ended_at = clock_timestamp() where id ="
                " (select max(id) from faults where worker = %d)",
                worker->program->pid);
            worker->fault = NULL;
        }
    }
}

static void pass_time(double until, bool with_load)
{
    static double load_at;
    do {
        if (with_load && seconds_now() >= load_at) {
            load_at = seconds_now() + LOAD_GAP;
            sql("select setseed(%f), add_load(%d)", (double)random() / RAND_MAX, ++loads);
            sql("begin; select pgjobq.dispatch('job', tagged('rolled back')); rollback");
            sql("select inspect()");
        }
        tend_workers();
        usleep(10000);
    } while (seconds_now() < until);
}

static struct worker *draw_sound_worker(void)
{
    for (long first = random();; pass_time(0, true))
        for (int i = 0; i < WORKERS; i++)
            if (!workers[(first + i) % WORKERS].fault)
                return &workers[(first + i) % WORKERS];
}

static void cause_fault(void)
{
    const struct fault *fault = draw_fault();
    struct worker *worker = draw_sound_worker();
    pid_t pid = worker->program->pid;

    /* Rounds are short, so a fault meets one only if it is aimed. */
    sql("select add_burst()");
    usleep((useconds_t)(random() % 60000));
    const char *began = sql("select clock_timestamp()");
    worker->runner = 0;
    fault->strike(worker);
    sql("insert into faults (kind, may_repeat, worker, runner, began_at, ended_at)"
        " values ('%s', '%s', nullif(%d, 0), %d, '%s', clock_timestamp())",
        fault->name, fault->may_repeat, fault->hits_all ? 0 : pid, worker->runner, began);
    if (fault->lasts > 0) {
        worker->fault = fault;
        worker->heals_at = seconds_now() + fault->lasts;
    }
}

static void drain_and_stop(void)
{
    sql("select pgjobq.unschedule('each second')");
    double began = seconds_now();
    for (int i = 0; i < WORKERS; i++)
        pass_time(workers[i].heals_at + 0.1, false);
    while (sql_int("select count(*) from pgjobq.jobs") > 0 && seconds_now() < began + 2 * DEADLINE)
        pass_time(seconds_now() + 0.1, false);
    for (int i = 0; i < WORKERS; i++) {
        kill(workers[i].program->pid, SIGTERM);
        ck_assert_int_eq(finish(workers[i].program), 0);
    }
}

static void run_file(const char *name)
{
    sql("%s", read_file(formatted("%s/tests/soak/%s", getenv("SOURCE_DIR"), name)));
}

DB_TEST(promises_hold_under_faults)
{
    long seed = setting("SOAK_SEED", 1), seconds = setting("SOAK_SECONDS", 30);
    shortcut = setting("SOAK_SHORTCUT", 1);
    printf("Seed %ld, %ld s, shortcut %s\n", seed, seconds, shortcut ? "on" : "off");
    fflush(stdout);
    srandom((unsigned)seed);
    run_file("load.sql");
    for (int i = 0; i < WORKERS; i++) {
        workers[i].proxy = start_proxy("");
        launch(&workers[i]);
    }

    double began = seconds_now();
    for (int n = 1; n * FAULT_GAP <= (double)seconds; n++) {
        pass_time(began + n * FAULT_GAP, true);
        cause_fault();
        pass_time(seconds_now() + FAULT_GAP / 2, true);
    }
    drain_and_stop();

    sql("set soak.shortcut = %d; set soak.loads = %d", shortcut, loads);
    run_file("check.sql");
    fputs(run_ok(
              "psql -Xq -c 'table report' -c 'table totals' -c '\\a' -c 'table breaches limit 20'"),
          stdout);
    fflush(stdout);
    assert_sql("", "select rule, count(*) from breaches group by rule");
}
