#include "signals.h"

#include "clock.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum { ECHO_MS = 50 };

/* Outside the handler these are written only while `stop_signals` are blocked. */
static pgjobq_worker *volatile target;
static volatile sig_atomic_t target_is_stopping, signalled;
static sigset_t stop_signals;

/* timeout(1) leads the process group, and sends one request twice: to its child, then to all. */
static bool is_echo(const siginfo_t *info)
{
    static int64_t previous_ms;
    int64_t elapsed_ms = now_ms() - previous_ms;

    previous_ms += elapsed_ms;
    return info->si_pid == getpgrp() && elapsed_ms < ECHO_MS;
}

static void stop_target_once(void)
{
    if (target && !target_is_stopping) {
        target_is_stopping = true;
        pgjobq_worker_stop(target);
    }
}

static void on_stop_signal(int signal_number, siginfo_t *info, void *context)
{
    int saved_errno = errno;

    (void)signal_number;
    (void)context;
    if (!is_echo(info) && signalled && target)
        pgjobq_worker_stop(target);
    signalled = true;
    stop_target_once();
    errno = saved_errno;
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that jobs start. */
static void do_nothing(int signal_number)
{
    (void)signal_number;
}

void signals_install(void)
{
    sigset_t none;

    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    struct sigaction stop = {
        .sa_sigaction = on_stop_signal, .sa_mask = stop_signals, .sa_flags = SA_SIGINFO};
    struct sigaction carry_on = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGPIPE, &carry_on, NULL);
    sigaction(SIGXFSZ, &carry_on, NULL);

    /* Whoever started this process may have left these otherwise. */
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void signals_aim_at(pgjobq_worker *worker)
{
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    target = worker;
    target_is_stopping = false;
    if (signalled)
        stop_target_once();
    sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
}

void stop_gently(void)
{
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    stop_target_once();
    sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
}

bool was_signalled(void)
{
    return signalled;
}
