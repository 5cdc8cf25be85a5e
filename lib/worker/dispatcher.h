/* The dispatcher's loop. It claims and settles jobs, never runs a handler, and never blocks. */
#ifndef PGJOBQ_WORKER_DISPATCHER_H
#define PGJOBQ_WORKER_DISPATCHER_H

#include "worker/settings.h"

struct dispatcher;

/* NULL sets the error. */
struct dispatcher *pjq_dispatcher_new(const struct settings *settings, struct error *error);
/* Works until it has stopped, with no runner left. `stop` is an eventfd: each 1 written to it is a
 * request to stop, and STOP_GENTLY is one that never counts as the second. */
#define STOP_GENTLY (UINT64_C(1) << 32)
int pjq_dispatcher_run(struct dispatcher *d, int stop, struct error *error);
void pjq_dispatcher_free(struct dispatcher *d);

#endif
