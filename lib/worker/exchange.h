/* The dispatcher's main connection: what goes into each round trip, and what its answer means.
 *
 *     [reserve, delete; commit]      closes the open round
 *     [settle, reserve; commit]      saves outcomes, and reserves jobs for idle runners
 *     [lock, lock ...]               opens the next round
 */
#ifndef PGJOBQ_WORKER_EXCHANGE_H
#define PGJOBQ_WORKER_EXCHANGE_H

#include "worker/state.h"

/* False if memory ran out. Close it either way. */
bool pjq_exchange_open(struct exchange *exchange, int capacity);
void pjq_exchange_close(struct exchange *exchange);

/* `stirred` says that the socket has something to read. */
void pjq_exchange_receive(struct dispatcher *d, bool stirred);
/* Starts an exchange, if the line is free and there is anything to say. */
void pjq_exchange_send(struct dispatcher *d);

#endif
