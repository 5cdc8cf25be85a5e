/* When to look for jobs, and for how many: pure decisions, with no clock and no database. */
#ifndef PGJOBQ_WORKER_PACE_H
#define PGJOBQ_WORKER_PACE_H

#include "db/clock.h"
#include "job/registry.h"

#define QUICK_RUN (2 * MILLISECOND)
#define ROUND_TIME (10 * MILLISECOND)
enum { QUICK_STREAK = 8, MIN_ROUND = 8, MAX_ROUND = 4096, MAX_PIECES = 8 };

/* ---- The shortcut ---- */

/* `streak` counts a type's quick runs in a row on this worker. */
int pjq_pace_streak(int streak, int64_t duration);
/* The one predicate: whether a job may run while its row is only locked. `row_allows` is what the
 * database says of the job, and that its payload is not large. */
bool pjq_pace_allows_shortcut(const struct type *type, int streak, bool row_allows);
/* The rows to lock next, after a round of `size` in which `started` of `offered` jobs did. */
int pjq_pace_round_size(int size, int started, int offered, int concurrency,
                        size_t largest_payload);
/* Whether a job that ends a round, after so many that did not, is an exception. */
bool pjq_pace_is_rare(int64_t jobs_before, int concurrency);
/* In how many pieces a round's rows are fetched, so that the first can run meanwhile. */
int pjq_pace_pieces(int rows, size_t largest_payload);
/* The largest payload that travels with a claim of so many rows. */
int pjq_pace_payload_bytes(int rows);

/* ---- Reserving ahead ---- */

/* A job that was reserved ahead is given back if no runner has come free by then. */
#define AHEAD_TIME (20 * MILLISECOND)

/* A moving average of durations, where 0 is none yet. */
int64_t pjq_pace_usual(int64_t usual, int64_t latest);
/* How many jobs the runners should get through in the time of a few claims. */
int pjq_pace_jobs_ahead(int concurrency, int64_t usual_trip, int64_t usual_run);

/* ---- Polling ---- */

/* Start from {.sleep = ...}. */
struct pace {
    int64_t sleep;
    int64_t poll_at, gap;
    bool expects_jobs;
    int64_t deaf_until; /* no LISTEN until then */
    int64_t foreign_since;
    int foreign_notices;
};

enum finding {
    FOUND_NONE,
    FOUND_LOCKED /* by others */,
    FOUND_SOME,
    FOUND_MORE /* are left */
};

void pjq_pace_searching(struct pace *pace);
/* `wait` is the time until something that the search knew of falls due. */
void pjq_pace_searched(struct pace *pace, int64_t now, enum finding finding, int64_t wait);
/* A notice came for one of the worker's own queues, or for another. */
void pjq_pace_noticed(struct pace *pace, int64_t now, bool own);

#endif
