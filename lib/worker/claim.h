/* Asking the database for jobs. */
#ifndef PGJOBQ_WORKER_CLAIM_H
#define PGJOBQ_WORKER_CLAIM_H

#include "worker/state.h"

/* Whether to look for jobs now. If so, it sets the exchange's `wanted` and `locks_only`. */
bool pjq_claim_plan(struct dispatcher *d, bool may_open_round);
void pjq_claim_send(struct dispatcher *d);
/* Decides when to look next, once all of a claim's rows have been delivered. */
void pjq_claim_conclude(struct dispatcher *d, const PGresult *rows);

#endif
