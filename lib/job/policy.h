/* The retry policy: pure decisions, with no clock and no database. */
#ifndef PGJOBQ_JOB_POLICY_H
#define PGJOBQ_JOB_POLICY_H

#include "db/error.h"

/* What one of the dispatch, the type and the worker says. Zero says nothing. */
struct policy {
    int tries;
    const char *backoff;
    int64_t retry_for_ms;
    int64_t retry_until_ms; /* since the epoch */
    int max_exceptions;
    int64_t timeout_ms;
    int fail_on_timeout; /* 1 for yes, -1 for no */
};

/* The first five are those of pgjobq_ending. */
enum ending {
    ENDED_OK,
    ENDED_ERROR,
    ENDED_FAIL,
    ENDED_RELEASE,
    ENDED_SNOOZE,
    ENDED_LOST, /* a transactional handler's connection broke */
    ENDED_CRASH,
    ENDED_TIMEOUT,
    ENDED_INTERRUPTED, /* cut short by shutdown, or by a cancel */
    ENDED_UNSTARTED    /* reserved, and not yet run */
};

struct run {
    enum ending ending;
    int64_t delay_ms; /* of a release or a snooze */
    int attempts;     /* tries spent, this one included */
    int errors;       /* before this run */
    int losses;
    bool at_most_once;
    int64_t first_started_ms, now_ms; /* since the epoch */
    int64_t duration_ms;
    unsigned random;
};

struct verdict {
    enum { VERDICT_DONE, VERDICT_AGAIN, VERDICT_FAILED } action;
    bool spends_try;
    bool is_error;
    int64_t delay_ms;
    const char *reason; /* for a failure that has no error of its own */
};

int pjq_policy_check(const struct policy *policy, struct error *error);
/* Each setting from the first of the three that has it, else the default. */
struct policy pjq_policy_merge(const struct policy *job, const struct policy *type,
                               const struct policy *worker);
/* What follows a run. For ENDED_UNSTARTED, VERDICT_FAILED means that it must not start. */
struct verdict pjq_policy_decide(const struct policy *policy, const struct run *run);

#endif
