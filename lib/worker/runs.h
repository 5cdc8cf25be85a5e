/* Watching runners and the jobs that they run: starts, ends, timeouts and crashes. */
#ifndef PGJOBQ_WORKER_RUNS_H
#define PGJOBQ_WORKER_RUNS_H

#include "worker/state.h"

/* Brings the ledger up to date with the slots, and condemns what has run for too long. */
void pjq_runs_collect(struct dispatcher *d);
/* Records how a job's run ended, and decides what follows. `text` must outlive the entry. */
void pjq_runs_end(struct dispatcher *d, struct held *job, enum ending ending, const char *text);
/* Stops a running job, unless it has just finished. */
void pjq_runs_condemn(struct dispatcher *d, struct held *job, enum ending why);
/* Withdraws a job that has not started. False if it has. */
bool pjq_runs_take_back(struct dispatcher *d, struct held *job);

void pjq_runs_start_runners(struct dispatcher *d);
void pjq_runs_read_notes(struct dispatcher *d);
void pjq_runs_reap(struct dispatcher *d, int runner);
/* Runners that could start a job now; negative if jobs are waiting for one. */
int pjq_runs_idle(struct dispatcher *d);

#endif
