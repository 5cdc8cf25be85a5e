/* Running programs. Commands are printf formats for /bin/sh. Each has a process group of its own,
 * so kill(program->pid, ...) signals the program and kill(-program->pid, ...) its group. Whatever
 * still runs when the test ends is killed, and a sanitizer's report on stderr fails the test. */
#ifndef SUPPORT_PROGRAM_H
#define SUPPORT_PROGRAM_H

#include "support/test.h"

#include <sys/types.h>

struct program {
    pid_t pid;
    int status;      /* its exit status, 128 + the signal that ended it, or -1 while it runs */
    const char *out; /* what it had written when last waited for or looked at */
    const char *err;
};

/* Runs any shell command to its end. */
struct program *run(const char *format, ...) PRINTF(1);
/* The same, but it must exit with 0. Gives its standard output. */
const char *run_ok(const char *format, ...) PRINTF(1);

/* Starts one program in the background, in place of the shell. Set variables with env(1). */
struct program *start(const char *format, ...) PRINTF(1);
/* Waits for its end, and gives its status. */
int finish(struct program *program);
/* Brings `status`, `out` and `err` up to date, without waiting. */
bool is_running(struct program *program);
/* Waits until it has written `part`, to either stream. */
void await_output(struct program *program, const char *part);
/* Of any process. A zombie does not count. */
bool process_exists(pid_t pid);

/* These two run pgjobq-work with the scripted module and the given flags. */
struct program *start_worker(const char *format, ...) PRINTF(1);
/* With --stop-when-empty; it must exit with 0. Gives its standard output. */
const char *work(const char *format, ...) PRINTF(1);

void kill_programs(void);

#endif
