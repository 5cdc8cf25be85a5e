/* The dispatcher's second connection, which no round can hold up. It renews the lease, hears
 * notices, and learns of restarts, cancels and jobs that are no longer this worker's. */
#ifndef PGJOBQ_WORKER_LEASE_H
#define PGJOBQ_WORKER_LEASE_H

#include "worker/state.h"

/* `stirred` says that its socket has something to read. */
void pjq_lease_receive(struct dispatcher *d, bool stirred);
void pjq_lease_send(struct dispatcher *d);

#endif
