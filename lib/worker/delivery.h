/* Taking a claim's rows into the ledger, and offering their jobs to the runners. */
#ifndef PGJOBQ_WORKER_DELIVERY_H
#define PGJOBQ_WORKER_DELIVERY_H

#include "worker/state.h"

/* The columns of pgjobq.claim() and of its cursor. */
enum claimed {
    CLAIMED_ID,
    CLAIMED_PLACE,
    CLAIMED_XMIN,
    CLAIMED_TYPE,
    CLAIMED_AVAILABLE_AT,
    CLAIMED_BATCH_ID,
    CLAIMED_PAYLOAD,
    CLAIMED_DETAILS,
    CLAIMED_QUEUE_INDEX
};

/* Takes the answer to a claim. */
void pjq_delivery_begin(struct dispatcher *d, const PGresult *rows);
/* Takes more rows of the same claim. */
void pjq_delivery_take(struct dispatcher *d, const PGresult *rows, int count);
/* Whether the last row that came may run in a round. The next is probably like it. */
bool pjq_delivery_allows_shortcut(const struct dispatcher *d);

/* A large payload is fetched by itself, once its job is reserved. */
void pjq_delivery_send_fetch(struct dispatcher *d, struct held *job);
void pjq_delivery_receive_fetch(struct dispatcher *d, struct held *job, const PGresult *payload);

#endif
