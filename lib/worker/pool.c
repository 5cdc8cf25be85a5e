#include "worker/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int pjq_pool_open(struct pool *pool, const struct settings *settings, struct slots *slots,
                  struct error *error)
{
    *pool = (struct pool){.settings = settings, .notes = {-1, -1}};
    pool->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pool->members = calloc((size_t)settings->concurrency, sizeof *pool->members);
    if (pool->bell < 0 || !pool->members || pipe2(pool->notes, O_CLOEXEC) != 0 ||
        fcntl(pool->notes[0], F_SETFL, O_NONBLOCK) != 0)
        return pjq_fail(error, PGJOBQ_ABORTED, "cannot set up runners: %m");

    for (int i = 0; i < settings->concurrency; i++)
        pool->members[i] =
            (struct member){.runner = {settings, slots, i, pool->bell, pool->notes[1]},
                            .ended = -1,
                            .lifeline = -1};
    return PGJOBQ_OK;
}

static void close_if_open(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void pjq_pool_close(struct pool *pool)
{
    if (!pool->settings)
        return;
    close_if_open(&pool->bell);
    close_if_open(&pool->notes[0]);
    close_if_open(&pool->notes[1]);
    free(pool->members);
}

int pjq_start_thread(pthread_t *thread, void *(*entry)(void *), void *argument)
{
    /* Faults stay unblocked, or they would bypass the host's crash handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(thread, NULL, entry, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static void announce_end(void *member)
{
    eventfd_write(((struct member *)member)->ended, 1);
}

static void *thread_main(void *member)
{
    pthread_cleanup_push(announce_end, member);
    pjq_runner_main(&((struct member *)member)->runner);
    pthread_cleanup_pop(1);
    return NULL;
}

static int start_thread(struct member *member)
{
    member->ended = eventfd(0, EFD_CLOEXEC);
    return member->ended < 0 ? errno : pjq_start_thread(&member->thread, thread_main, member);
}

/* When the dispatcher's end of this pipe closes, the kernel kills the runner's whole group, even
 * if it blocks every signal. PR_SET_PDEATHSIG would spare the runner's children. */
static bool hold_lifeline(int lifeline)
{
    return setpgid(0, 0) == 0 && fcntl(lifeline, F_SETOWN, -getpid()) == 0 &&
           fcntl(lifeline, F_SETSIG, SIGKILL) == 0 && fcntl(lifeline, F_SETFL, O_ASYNC) == 0;
}

static _Noreturn void process_main(struct pool *pool, struct member *member, int lifeline,
                                   const int sockets[2])
{
    if (!hold_lifeline(lifeline))
        _exit(EXIT_FAILURE);
    for (int i = 0; i < pool->settings->concurrency; i++) {
        close_if_open(&pool->members[i].lifeline);
        close_if_open(&pool->members[i].ended);
    }
    close(sockets[0]);
    close(sockets[1]);

    sigset_t none;
    sigemptyset(&none);
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGTTOU, SIG_IGN); /* it is a background group now, yet may print */
    sigprocmask(SIG_SETMASK, &none, NULL);
    pjq_runner_main(&member->runner);
    fflush(NULL);
    _exit(EXIT_SUCCESS);
}

static int start_process(struct pool *pool, struct member *member, const int sockets[2])
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0)
        return errno;
    member->lifeline = lifeline[1];

    sigset_t all, before;
    sigfillset(&all);
    fflush(NULL);
    sigprocmask(SIG_SETMASK, &all, &before);
    member->pid = fork();
    if (member->pid == 0)
        process_main(pool, member, lifeline[0], sockets);
    if (member->pid > 0) {
        setpgid(member->pid, member->pid);
        member->ended = (int)syscall(SYS_pidfd_open, member->pid, 0);
    }
    int failure = member->ended < 0 ? errno : 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(lifeline[0]);

    if (failure && member->pid > 0) {
        kill(-member->pid, SIGKILL);
        waitpid(member->pid, NULL, 0);
    }
    return failure;
}

int pjq_pool_start(struct pool *pool, int number, const int sockets[2], struct error *error)
{
    struct member *member = &pool->members[number];
    int failure =
        pool->settings->forked ? start_process(pool, member, sockets) : start_thread(member);
    if (failure) {
        close_if_open(&member->ended);
        close_if_open(&member->lifeline);
        errno = failure;
        return pjq_fail(error, PGJOBQ_ABORTED, "cannot start a runner: %m");
    }
    member->state = MEMBER_STARTING;
    return PGJOBQ_OK;
}

void pjq_pool_kill(struct pool *pool, int number)
{
    const struct member *member = &pool->members[number];
    if (pool->settings->forked && member->state != MEMBER_ABSENT) {
        kill(-member->pid, SIGKILL);
        kill(member->pid, SIGKILL); /* a handler may have left its group */
    }
}

static void reap_process(pid_t pid, char *how, size_t size)
{
    int status = 0;
    waitpid(pid, &status, 0);
    if (WIFEXITED(status)) {
        snprintf(how, size, "exited with status %d", WEXITSTATUS(status));
        return;
    }
    const char *name = sigabbrev_np(WTERMSIG(status));
    snprintf(how, size, "was killed by signal %d (SIG%s, %s)", WTERMSIG(status), name ? name : "RT",
             strsignal(WTERMSIG(status)));
}

void pjq_pool_reap(struct pool *pool, int number, char *how, size_t size)
{
    struct member *member = &pool->members[number];
    if (pool->settings->forked) {
        pjq_pool_kill(pool, number); /* its children, while its zombie still holds the group's id */
        reap_process(member->pid, how, size);
    } else {
        pthread_join(member->thread, NULL);
        snprintf(how, size, "ended its thread");
    }
    close_if_open(&member->ended);
    close_if_open(&member->lifeline);
    member->state = MEMBER_ABSENT;
}
