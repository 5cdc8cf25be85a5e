#include "command.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TAIL_SIZE = 4096, /* fits in a job's error of 8 KiB */
    READ_SIZE = 16384
};

/* The end of a command's standard error. */
struct tail {
    char text[TAIL_SIZE + READ_SIZE];
    size_t length;
};

static int output_fd = STDOUT_FILENO;

void divert_command_output(void)
{
    output_fd = STDERR_FILENO;
}

/* A file rather than a pipe, so that the command may read it late, in part or never. */
static int open_payload(const char *payload)
{
    int fd = memfd_create("payload", MFD_CLOEXEC);
    size_t length = strlen(payload);

    if (fd >= 0 && pwrite(fd, payload, length, 0) != (ssize_t)length) {
        close(fd);
        return -1;
    }
    return fd;
}

/* setenv() would keep every value that it was ever given. */
static void export_job(const pgjobq_job *job)
{
    static char id[64], attempt[64];

    snprintf(id, sizeof id, "PGJOBQ_JOB_ID=%" PRId64, pgjobq_job_id(job));
    snprintf(attempt, sizeof attempt, "PGJOBQ_ATTEMPT=%d", pgjobq_job_attempts(job));
    putenv(id);
    putenv(attempt);
}

/* The shell stays in the runner's process group, so that it dies with it. Returns an errno. */
static int spawn_shell(pid_t *pid, char *command, int input, int errors)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all, none;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    char *argv[] = {(char[]){"sh"}, (char[]){"-c"}, command, NULL};
    int error = posix_spawn(pid, "/bin/sh", &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static ssize_t read_into_tail(struct tail *tail, int fd)
{
    ssize_t count = TEMP_FAILURE_RETRY(read(fd, tail->text + tail->length, READ_SIZE));
    size_t total = tail->length + (size_t)MAX(count, 0);

    tail->length = MIN(total, TAIL_SIZE);
    memmove(tail->text, tail->text + total - tail->length, tail->length);
    return count;
}

/* Reads until the shell exits, not until the pipe ends: a background child may hold that open. */
static void collect_errors(struct tail *tail, int errors, pid_t pid)
{
    struct pollfd readable = {.fd = errors, .events = POLLIN};
    struct pollfd exited = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    struct pollfd fds[] = {readable, exited};
    int unread = 0;

    while (TEMP_FAILURE_RETRY(poll(fds, 2, -1)) > 0 && !fds[1].revents)
        if (read_into_tail(tail, errors) <= 0)
            break;
    close(exited.fd);
    for (ioctl(errors, FIONREAD, &unread); unread > 0; unread -= READ_SIZE)
        read_into_tail(tail, errors);
}

static const char *tail_text(struct tail *tail)
{
    char *start = tail->text, *end = start + tail->length;

    for (char *nul = start; (nul = memchr(nul, '\0', (size_t)(end - nul)));)
        *nul = ' ';
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    while ((*start & 0xc0) == 0x80) /* the rest of a character that was cut */
        start++;
    return start;
}

static int await_shell(pgjobq_job *job, pid_t pid, int errors)
{
    struct tail tail;
    int status;

    tail.length = 0;
    collect_errors(&tail, errors, pid);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return pgjobq_job_error(job, "cannot wait for the command: %s", strerror(errno));
    if (status == 0)
        return PGJOBQ_OK;

    const char *text = tail_text(&tail), *colon = *text ? ": " : "";
    if (WIFEXITED(status))
        return pgjobq_job_error(job, "the command exited with status %d%s%s", WEXITSTATUS(status),
                                colon, text);
    const char *name = sigabbrev_np(WTERMSIG(status));
    return pgjobq_job_error(job, "the command was killed by signal %d (SIG%s)%s%s",
                            WTERMSIG(status), name ? name : "RT", colon, text);
}

int run_command(pgjobq_job *job, void *command)
{
    int input = open_payload(pgjobq_job_payload_text(job)), errors[2] = {-1, -1};
    pid_t pid = 0;

    export_job(job);
    int error = input < 0 || pipe2(errors, O_CLOEXEC) < 0
                    ? errno
                    : spawn_shell(&pid, command, input, errors[1]);
    close(input);
    close(errors[1]);
    int status = pid > 0 ? await_shell(job, pid, errors[0])
                         : pgjobq_job_error(job, "cannot start the command: %s", strerror(error));
    close(errors[0]);
    return status;
}
