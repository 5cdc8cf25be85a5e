/* What happens on a runner's own connection before and after a handler. */
#ifndef PGJOBQ_WORKER_TRANSACTION_H
#define PGJOBQ_WORKER_TRANSACTION_H

#include "job/job.h"

/* Opens a transactional handler's transaction. If it cannot, the job is put off, untried. */
bool pjq_transaction_begin(pgjobq_job *job);
/* Commits a transactional success together with the job's end, and returns true if it did.
 * Whatever else is open is rolled back, so that it never reaches the next job. */
bool pjq_transaction_end(pgjobq_job *job, bool may_commit);

#endif
