/* What a worker does between jobs: recovering dead workers' jobs, sweeping, saving its history,
 * and at the end taking its leave. Each has a transaction of its own, and none is sent twice. */
#ifndef PGJOBQ_WORKER_CHORES_H
#define PGJOBQ_WORKER_CHORES_H

#include "worker/state.h"

bool pjq_chores_are_due(struct dispatcher *d);
void pjq_chores_send(struct dispatcher *d);

#endif
