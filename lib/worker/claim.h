/* Asking the database for jobs, and offering them to the runners. */
#ifndef PGJOBQ_WORKER_CLAIM_H
#define PGJOBQ_WORKER_CLAIM_H

#include "worker/state.h"

/* Whether to look for jobs now. If so, it sets the exchange's `wanted` and `locks_only`. */
bool pjq_claim_plan(struct dispatcher *d, bool may_open_round);
void pjq_claim_send(struct dispatcher *d);
void pjq_claim_receive(struct dispatcher *d, const PGresult *rows);

/* A large payload is fetched by itself, once its job is reserved. */
void pjq_claim_send_fetch(struct dispatcher *d, struct held *job);
void pjq_claim_receive_fetch(struct dispatcher *d, struct held *job, const PGresult *payload);

#endif
