#ifndef PGJOBQ_JOB_DURATION_H
#define PGJOBQ_JOB_DURATION_H

#include "db/error.h"

/* A hundred years: longer than anyone means, and safe in sums of microseconds. */
#define LONGEST_MS INT64_C(3155760000000)

/* Refuses a duration that is negative or longer than that. */
int pjq_check_duration(struct error *error, const char *what, int64_t ms);
/* Refuses what is not a list of durations, such as "10s,1m". NULL is no backoff. */
int pjq_check_backoff(struct error *error, const char *backoff);
/* The wait after the `errors`th error, counted from 1. The last entry repeats. */
int64_t pjq_backoff_ms(const char *backoff, int errors);

#endif
