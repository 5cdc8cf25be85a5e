/* A runner takes jobs from the slots and calls their handlers. The same code runs in a thread and
 * in a forked process. */
#ifndef PGJOBQ_WORKER_RUNNER_H
#define PGJOBQ_WORKER_RUNNER_H

#include "worker/settings.h"
#include "worker/slots.h"

/* What a runner tells the dispatcher, through a pipe that keeps each note in one piece. */
struct note {
    enum { NOTE_READY, NOTE_START_FAILED, NOTE_PROGRESS } kind;
    int runner;
    int slot, percent;
    int64_t id;
    char text[256];
};

struct runner {
    const struct settings *settings;
    struct slots *slots;
    int number;
    int bell;  /* an eventfd that makes the dispatcher look at the slots */
    int notes; /* the pipe */
};

/* Returns when told to quit, after a condemned run, or when the process has grown too large. */
void pjq_runner_main(const struct runner *runner);

#endif
