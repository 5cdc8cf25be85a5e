/* Saving the outcomes, and the progress, of reserved jobs. */
#ifndef PGJOBQ_WORKER_SETTLE_H
#define PGJOBQ_WORKER_SETTLE_H

#include "worker/state.h"

/* Picks the outcomes for the next exchange. Returns whether there are any. */
bool pjq_settle_plan(struct dispatcher *d);
void pjq_settle_send(struct dispatcher *d);
void pjq_settle_receive(struct dispatcher *d);
/* Its transaction did not commit, or not that we heard. */
void pjq_settle_failed(struct dispatcher *d);

bool pjq_progress_is_due(struct dispatcher *d);
void pjq_progress_send(struct dispatcher *d);

/* What the database says to a fenced write. It names only those that did not simply apply. */
enum answer { ANSWER_APPLIED, ANSWER_HELD, ANSWER_GONE, ANSWER_CANCELLED };
struct answers {
    const PGresult *rows;
    int next;
};
/* Ask in rising order of `index`. */
enum answer pjq_answer_for(struct answers *answers, int index);
/* Sends a held job's write again later. A job that is gone has its run stopped and dropped. */
void pjq_settle_unapplied(struct dispatcher *d, struct held *job, enum answer answer);

#endif
