/* pgjobq-work: runs a forked worker, and another in its place whenever --watch reloads. */
#include "clock.h"
#include "command.h"
#include "common/report.h"
#include "handlers.h"
#include "log.h"
#include "settings.h"
#include "signals.h"
#include "systemd.h"
#include "title.h"
#include "watch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char program_name[] = "pgjobq-work";

/* The life of one worker. */
struct shift {
    const struct settings *settings;
    int64_t started_ms;
    int64_t runs;
    bool stopping;
    bool reloading;
};

/* Else a connection could get one of these numbers, and the log with it. */
static void fill_standard_descriptors(void)
{
    int fd;

    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    close(fd);
}

/* Returns whether the worker may go on taking jobs. */
static bool on_tick(struct shift *shift)
{
    bool keeps_up = log_flush();

    if (shift->settings->watch && !shift->stopping && watch_has_news())
        shift->reloading = true;
    if (shift->reloading || log_error())
        stop_gently();
    return keeps_up;
}

static int on_event(const pgjobq_event *event, void *data)
{
    struct shift *shift = data;
    pgjobq_event logged = *event;

    switch (event->kind) {
    case PGJOBQ_WORKER_TICK:
        return !on_tick(shift);
    case PGJOBQ_JOB_STARTED:
        shift->runs++;
        break;
    case PGJOBQ_WORKER_READY:
        systemd_notify("READY=1");
        break;
    case PGJOBQ_WORKER_STOPPING:
        shift->stopping = true;
        if (shift->reloading)
            logged.message = "a module has changed";
        else
            systemd_notify("STOPPING=1");
        break;
    default:
        break;
    }
    log_event(&logged);
    return 0;
}

static int run_shift(struct shift *shift, const pgjobq_registry *registry,
                     pgjobq_worker_options options, char *error, size_t error_size)
{
    pgjobq_worker *worker;
    int status = EXIT_FAULT;

    options.on_event = on_event;
    options.data = shift;
    int started = pgjobq_worker_start(&worker, shift->settings->db, registry, &options);
    if (started == PGJOBQ_OK) {
        signals_aim_at(worker);
        status = pgjobq_worker_wait(worker) < 0 ? EXIT_FAULT : EXIT_OK;
        signals_aim_at(NULL);
    } else if (started == PGJOBQ_REFUSED) {
        status = EXIT_USAGE;
    }
    snprintf(error, error_size, "%s", pgjobq_worker_error(worker));
    pgjobq_worker_free(worker);
    return status;
}

/* Takes `used` off a limit, of which 0 means none. Returns whether any of it is left. */
static bool spend(int64_t *limit, int64_t used)
{
    return *limit == 0 || (*limit -= used) > 0;
}

static bool wants_next_shift(const struct shift *shift, pgjobq_worker_options *options)
{
    return shift->reloading && !was_signalled() && !log_error() &&
           !(options->once && shift->runs > 0) && spend(&options->max_jobs, shift->runs) &&
           spend(&options->max_time_ms, now_ms() - shift->started_ms);
}

static void reload(struct handlers *handlers, const struct settings *settings)
{
    struct handlers fresh;

    log_flush();
    watch_files(&settings->modules);
    if (handlers_load_warily(&fresh, settings) == EXIT_OK) {
        handlers_free(handlers);
        *handlers = fresh;
    } else {
        log_warning("%s; going on with the last good build", fresh.error);
        handlers_free(&fresh);
    }
}

static int work(struct handlers *handlers, const struct settings *settings)
{
    pgjobq_worker_options options = settings->worker;

    for (;;) {
        struct shift shift = {.settings = settings, .started_ms = now_ms()};
        int status =
            run_shift(&shift, handlers->registry, options, handlers->error, sizeof handlers->error);
        if (status != EXIT_OK || !wants_next_shift(&shift, &options))
            return status;
        reload(handlers, settings);
    }
}

/* A reader such as a pager may take its time, unless a signal says to be gone. */
static int finish(int status, const char *error)
{
    while (!log_drain() && !was_signalled())
        continue;
    if (status != EXIT_OK)
        return report(status, "%s", error);
    if (log_error())
        return report(EXIT_FAULT, "cannot write the log to standard output: %s",
                      strerror(log_error()));
    return EXIT_OK;
}

int main(int argc, char **argv)
{
    static struct handlers handlers;

    (void)argc;
    fill_standard_descriptors();
    title_dispatcher(argv);
    const struct settings *settings = read_settings(argv);
    systemd_adopt_socket();
    log_open(settings);
    if (settings->json)
        divert_command_output();

    watch_files(&settings->modules);
    int status = handlers_load(&handlers, settings);
    if (status != EXIT_OK)
        return report(status, "%s", handlers.error);
    signals_install();
    return finish(work(&handlers, settings), handlers.error);
}
