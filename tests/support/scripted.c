#include "support/scripted.h"

#include "support/record.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static void sleep_ms(double ms)
{
    int64_t ns = (int64_t)(ms * 1e6);
    struct timespec left = {ns / 1000000000, ns % 1000000000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

static _Noreturn void hang(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (;;)
        pause();
}

static void spawn(struct run *run)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(120); /* so that a failing test leaves nothing behind for long */
        signal(SIGTERM, SIG_IGN);
        for (;;)
            pause();
    }
    record_child(run, child);
}

static bool kill_worker(const struct run *run)
{
    return run->worker > 0 && kill(run->worker, SIGKILL) == 0;
}

/* Leaves no core file, and goes past a sanitizer's handler. */
static void crash(int signal_number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static int grow(pgjobq_job *job, size_t mb)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    if (mmap(NULL, mb << 20, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
        return pgjobq_job_error(job, "cannot grow by %zu MB", mb);
    return PGJOBQ_OK;
}

static int execute(pgjobq_job *job, const char *statement)
{
    PGconn *conn = pgjobq_job_conn(job);
    if (!conn)
        return PGJOBQ_UNREACHABLE;
    char id[24];
    snprintf(id, sizeof id, "%" PRId64, pgjobq_job_id(job));
    PQclear(PQexecParams(conn, statement, strstr(statement, "$1") ? 1 : 0, NULL,
                         (const char *[]){id}, NULL, NULL, 0));
    return *PQerrorMessage(conn) ? pgjobq_job_error(job, "%s", PQerrorMessage(conn)) : PGJOBQ_OK;
}

static int dispatch(const struct run *run, const char *type)
{
    pgjobq *q = pgjobq_job_client(run->job);
    if (!q)
        return PGJOBQ_UNREACHABLE;
    json_object *payload = json_object_new_object();
    json_object_object_add(payload, "tag", run->tag ? json_object_new_string(run->tag) : NULL);
    int status = pgjobq_dispatch_json(q, type, payload, NULL, NULL);
    json_object_put(payload);
    return status < 0 ? pgjobq_job_error(run->job, "%s", pgjobq_error(q)) : PGJOBQ_OK;
}

struct step {
    const char *verb;
    const char *text; /* what follows the verb */
    double number;    /* what that starts with */
    const char *note; /* what follows the number */
};

static bool is(const struct step *step, const char *verb)
{
    return strcmp(step->verb, verb) == 0;
}

/* Steps that act on the process. False if `step` is none of them. */
static bool take_process_step(struct run *run, const struct step *step)
{
    if (is(step, "sleep"))
        sleep_ms(step->number);
    else if (is(step, "wait"))
        while (access(step->text, F_OK) != 0)
            sleep_ms(2);
    else if (is(step, "wait_stopping"))
        while (!pgjobq_job_stopping(run->job))
            sleep_ms(2);
    else if (is(step, "hang") || (is(step, "kill_worker") && kill_worker(run)))
        hang();
    else if (is(step, "spawn"))
        spawn(run);
    else if (is(step, "segfault"))
        crash(SIGSEGV);
    else if (is(step, "abort"))
        crash(SIGABRT);
    else if (is(step, "exit"))
        exit((int)step->number);
    else if (is(step, "print"))
        puts(step->text);
    else if (is(step, "progress"))
        pgjobq_job_progress(run->job, (int)step->number, *step->note ? step->note : NULL);
    else
        return is(step, "ok");
    return true;
}

static int take_step(struct run *run, const struct step *step)
{
    pgjobq_job *job = run->job;
    if (take_process_step(run, step))
        return PGJOBQ_OK;
    if (is(step, "error"))
        return pgjobq_job_error(job, "%s", *step->text ? step->text : "scripted error");
    if (is(step, "fail"))
        return pgjobq_job_fail(job, "%s", *step->text ? step->text : "scripted failure");
    if (is(step, "release"))
        return pgjobq_job_release(job, (int64_t)step->number);
    if (is(step, "snooze"))
        return pgjobq_job_snooze(job, (int64_t)step->number);
    if (is(step, "return"))
        return (int)step->number;
    if (is(step, "huge_error"))
        return pgjobq_job_error(job, "huge%010000000d", 0);
    if (is(step, "broken_error"))
        return pgjobq_job_error(job, "before \xff\xc3( \xed\xa0\x80 after \xe2\x82");
    if (is(step, "nul_error"))
        return pgjobq_job_error(job, "before%cafter", 0);
    if (is(step, "grow"))
        return grow(job, (size_t)step->number);
    if (is(step, "sql"))
        return execute(job, step->text);
    if (is(step, "dispatch"))
        return dispatch(run, step->text);
    if (is(step, "checkpoint"))
        return pgjobq_job_save_checkpoint(job, step->text);
    if (is(step, "result"))
        return pgjobq_job_result(job, step->text);
    return pgjobq_job_fail(job, "the script cannot \"%s\"", step->verb);
}

/* Takes steps until one of them gives something other than PGJOBQ_OK. */
static int take_action(struct run *run, const char *action)
{
    char *steps = strdupa(action);
    int status = PGJOBQ_OK;
    while (steps && status == PGJOBQ_OK) {
        char *text = strsep(&steps, ";");
        text += strspn(text, " ");
        struct step step = {.verb = strsep(&text, " ")};
        step.text = text ? text : "";
        step.number = strtod(step.text, &text);
        step.note = text + strspn(text, " ");
        status = take_step(run, &step);
    }
    return status;
}

static json_object *member(pgjobq_job *job, const char *key)
{
    json_object *value = NULL;
    json_object_object_get_ex(pgjobq_job_payload(job), key, &value);
    return value;
}

static const char *choose_action(pgjobq_job *job)
{
    json_object *action = member(job, "do");
    if (json_object_is_type(action, json_type_array)) {
        size_t earlier = count_runs(pgjobq_job_id(job));
        size_t last = json_object_array_length(action) - 1;
        action = json_object_array_get_idx(action, earlier < last ? earlier : last);
    }
    return action ? json_object_get_string(action) : "ok";
}

int scripted_handler(pgjobq_job *job, void *data)
{
    (void)data;
    const char *action = choose_action(job);
    struct run run = record_start(job, json_object_get_string(member(job, "tag")));
    int status = take_action(&run, action);
    record_end(&run);
    return status;
}

int pgjobq_module_init(pgjobq_registry *registry)
{
    const struct {
        const char *name;
        const pgjobq_type_options *options;
    } types[] = {
        {"job", NULL},
        {"other", NULL},
        {"a", NULL},
        {"b", NULL},
        {"c", NULL},
        {"on_success", NULL},
        {"on_failure", NULL},
        {"on_finish", NULL},
        {"on_progress", NULL},
        {"hooked", PGJOBQ_TYPE(.on_failed = scripted_handler)},
        {"transactional", PGJOBQ_TYPE(.transactional = true)},
        {"at_most_once", PGJOBQ_TYPE(.at_most_once = true)},
        {"tries2", PGJOBQ_TYPE(.tries = 2)},
        {"tries5", PGJOBQ_TYPE(.tries = 5)},
        {"hasty", PGJOBQ_TYPE(.timeout_ms = 200)},
    };
    int status = PGJOBQ_OK;
    for (size_t i = 0; i < sizeof types / sizeof *types && status == PGJOBQ_OK; i++)
        status = pgjobq_register(registry, types[i].name, scripted_handler, types[i].options);
    return status;
}

pgjobq_registry *scripted_registry(void)
{
    pgjobq_registry *registry = pgjobq_registry_new();
    if (!registry || pgjobq_module_init(registry) != PGJOBQ_OK)
        abort();
    return registry;
}
