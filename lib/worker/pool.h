/* Starting and stopping runners: the only place where threads and processes differ. */
#ifndef PGJOBQ_WORKER_POOL_H
#define PGJOBQ_WORKER_POOL_H

#include "worker/runner.h"

#include <pthread.h>
#include <sys/types.h>

struct member {
    enum { MEMBER_ABSENT, MEMBER_STARTING, MEMBER_READY } state;
    struct runner runner;
    int ended; /* a descriptor that turns readable when it has */
    int lifeline;
    pid_t pid;
    pthread_t thread;
    int64_t start_at, rests_until;
};

struct pool {
    const struct settings *settings;
    struct member *members; /* as many as the concurrency */
    int bell, notes[2];
};

/* Close the pool even if opening fails. No runner may be left by then. */
int pjq_pool_open(struct pool *pool, const struct settings *settings, struct slots *slots,
                  struct error *error);
void pjq_pool_close(struct pool *pool);

/* A forked runner closes `sockets`: left open, they would keep dead sessions and locks alive. */
int pjq_pool_start(struct pool *pool, int number, const int sockets[2], struct error *error);
/* Kills a process with its children. A thread has to notice by itself. */
void pjq_pool_kill(struct pool *pool, int number);
/* Collects a runner that has ended, and says how, as in "exited with status 3". */
void pjq_pool_reap(struct pool *pool, int number, char *how, size_t size);
/* Starts a thread that receives none of the host's signals. Returns an errno value. */
int pjq_start_thread(pthread_t *thread, void *(*entry)(void *), void *argument);

#endif
