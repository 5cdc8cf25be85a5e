/* The public face of a worker, which may be used from any thread. */
#include "worker/dispatcher.h"
#include "worker/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct pgjobq_worker {
    struct settings settings;
    struct dispatcher *dispatcher;
    int stop, stopped; /* eventfds */
    pthread_t thread;
    bool running; /* started, and not yet waited for */
    int status;
    struct error error;
};

static void *run(void *argument)
{
    pgjobq_worker *worker = argument;
    worker->status = pjq_dispatcher_run(worker->dispatcher, worker->stop, &worker->error);
    eventfd_write(worker->stopped, 1);
    return NULL;
}

static int start(pgjobq_worker *worker)
{
    if (worker->stop < 0 || worker->stopped < 0)
        return pjq_fail(&worker->error, PGJOBQ_ABORTED, "cannot set up the worker: %m");
    worker->dispatcher = pjq_dispatcher_new(&worker->settings, &worker->error);
    if (!worker->dispatcher)
        return PGJOBQ_ABORTED;
    int failure = worker->settings.forked ? 0 : pjq_start_thread(&worker->thread, run, worker);
    if (failure) {
        errno = failure;
        return pjq_fail(&worker->error, PGJOBQ_ABORTED, "cannot start a thread: %m");
    }
    worker->running = true;
    return PGJOBQ_OK;
}

int pgjobq_worker_start(pgjobq_worker **result, const char *conninfo,
                        const pgjobq_registry *registry, const pgjobq_worker_options *options)
{
    pgjobq_worker *worker = *result = calloc(1, sizeof *worker);
    if (!worker)
        return PGJOBQ_ABORTED;
    worker->stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    worker->stopped = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    int status = pjq_settings_read(&worker->settings, conninfo, registry, options, &worker->error);
    if (status == PGJOBQ_OK)
        status = start(worker);
    if (status != PGJOBQ_OK) {
        worker->status = status;
        eventfd_write(worker->stopped, 1);
    }
    return status;
}

void pgjobq_worker_stop(pgjobq_worker *worker)
{
    int saved_errno = errno;
    if (worker)
        eventfd_write(worker->stop, 1);
    errno = saved_errno;
}

int pgjobq_worker_wait(pgjobq_worker *worker)
{
    if (!worker)
        return PGJOBQ_ABORTED;
    if (worker->running && worker->settings.forked)
        run(worker);
    else if (worker->running)
        pthread_join(worker->thread, NULL);
    worker->running = false;
    return worker->status;
}

int pgjobq_worker_fd(const pgjobq_worker *worker)
{
    return worker ? worker->stopped : -1;
}

const char *pgjobq_worker_error(const pgjobq_worker *worker)
{
    return worker ? worker->error.text : "out of memory";
}

void pgjobq_worker_free(pgjobq_worker *worker)
{
    if (!worker)
        return;
    /* A forked worker that nobody has waited for has not begun. */
    if (worker->running && !worker->settings.forked) {
        eventfd_write(worker->stop, STOP_GENTLY);
        pgjobq_worker_wait(worker);
    }
    pjq_dispatcher_free(worker->dispatcher);
    pjq_settings_free(&worker->settings);
    close(worker->stop);
    close(worker->stopped);
    free(worker);
}
