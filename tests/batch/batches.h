/* What the suites of batches and chains share. */
#ifndef TESTS_BATCHES_H
#define TESTS_BATCHES_H

#include "support/support.h"

#define CALLBACKS "on_success => 'on_success', on_failure => 'on_failure', on_finish => 'on_finish'"

/* "total|pending|succeeded|failed|skipped|finished", of the batch with this id. */
#define COUNTS_OF(id)                                                                              \
    "select total_jobs, pending_jobs, succeeded_jobs, failed_jobs, skipped_jobs, "                 \
    "finished_at is not null from pgjobq.batches where id = " #id

#define CALLBACKS_RUN                                                                              \
    "select string_agg(type, ' ' order by job_id) from runs where type like 'on%%'"
#define TYPES_RUN "select string_agg(type, ' ' order by started_at) from runs"
#define TYPES_READY                                                                                \
    "select string_agg(type, ' ' order by id) from pgjobq.jobs where waits_for is null"

/* What a worker does at the end of these jobs, for tests that must choose the moment. */
#define END_JOBS(ids, ending) "select pgjobq.end_jobs('{" ids "}', '" ending "')"

#endif
