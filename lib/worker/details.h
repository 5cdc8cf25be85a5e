/* The `details` column of a claim: an array of texts, in which a job's row says what is unusual
 * about the job, and the last row sums up the search. */
#ifndef PGJOBQ_WORKER_DETAILS_H
#define PGJOBQ_WORKER_DETAILS_H

#include "job/policy.h"

/* In the order of pgjobq.run_details(). */
enum job_detail {
    DETAIL_MUST_SETTLE,  /* its success needs more than a delete */
    DETAIL_MUST_RESERVE, /* it may not start while it is only locked */
    DETAIL_TRIES,
    DETAIL_BACKOFF,
    DETAIL_RETRY_FOR,
    DETAIL_RETRY_UNTIL,
    DETAIL_MAX_EXCEPTIONS,
    DETAIL_TIMEOUT,
    DETAIL_FAIL_ON_TIMEOUT,
    DETAIL_SPENT,
    DETAIL_ERRORS,
    DETAIL_LOSSES,
    DETAIL_STARTED_AT,
    DETAIL_CHECKPOINT,
    MAX_DETAILS
};

/* In the order at the end of pgjobq.claim(). */
enum search_detail {
    SEARCH_WAIT,
    SEARCH_ANY_READY,
    SEARCH_LIMIT_OPENS_SOON,
    SEARCH_OBSTACLE,
    SEARCH_BOOKMARKS
};

struct details {
    const char *texts[MAX_DETAILS]; /* NULL for null */
    char bytes[];
};

/* Copies an array out of a binary result, for the caller to free. NULL if memory ran out. */
struct details *pjq_details_copy(const PGresult *rows, int row, int column);
/* True is 1, and null is 0. So is everything in a NULL `details`. */
int64_t pjq_details_int(const struct details *details, int index);
/* Returns the job's own policy, and puts what its earlier runs left into `run`. */
struct policy pjq_details_read(const struct details *details, struct run *run);

#endif
