/* How a worker stops: it claims no more, lets its jobs finish or cuts them short, saves their
 * outcomes, ends its runners, and takes its leave of the database. */
#ifndef PGJOBQ_WORKER_SHUTDOWN_H
#define PGJOBQ_WORKER_SHUTDOWN_H

#include "worker/state.h"

/* Takes whichever of those steps is due. True once all are done. */
bool pjq_shutdown_advance(struct dispatcher *d);

#endif
