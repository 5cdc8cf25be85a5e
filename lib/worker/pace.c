#include "worker/pace.h"

#include <sys/param.h>

enum { CLAIM_BYTES = 8 * 1024 * 1024, LARGE_PAYLOAD = 256 * 1024 };
/* A piece is about half a millisecond of the server's time, and a row costs it as much as this. */
enum { PIECE_BYTES = 256 * 1024, ROW_BYTES = 512 };

/* Rows that another worker's round has locked are let go without a notice. */
#define LOCKED_GAP (50 * MILLISECOND)
/* A dispatch of ours may have gone silent behind another queue's notice. */
#define FOREIGN_GAP (50 * MILLISECOND)
/* Every notice wakes every listener's server process. When other queues' come faster than 200 a
 * second, polling for a while costs the server less. */
#define NOISE_WINDOW (200 * MILLISECOND)
#define DEAF_TIME (5 * SECOND)
#define DEAF_GAP (250 * MILLISECOND)
enum { NOISE_NOTICES = 40 };

int pjq_pace_streak(int streak, int64_t duration)
{
    return duration <= QUICK_RUN ? MIN(streak + 1, QUICK_STREAK) : 0;
}

bool pjq_pace_allows_shortcut(const struct type *type, int streak, bool row_allows)
{
    return row_allows && streak >= QUICK_STREAK && !type->transactional && !type->at_most_once;
}

int pjq_pace_round_size(int size, int started, int offered, int concurrency, size_t largest_payload)
{
    /* One that ran out of jobs early says little of how many the runners can do. */
    int rows = started == offered ? MAX(2 * started, size - size / 4) : started + started / 4;
    rows = MIN(MAX(rows, MAX(MIN_ROUND, concurrency)), MAX_ROUND);
    size_t affordable = CLAIM_BYTES / (largest_payload + largest_payload / 2 + 1);
    return (int)MAX(MIN((size_t)rows, affordable), 1);
}

bool pjq_pace_is_rare(int64_t jobs_before, int concurrency)
{
    return jobs_before >= INT64_C(4) * concurrency; /* more than one claim could have reserved */
}

int pjq_pace_pieces(int rows, size_t largest_payload)
{
    size_t pieces = howmany((size_t)rows * (ROW_BYTES + largest_payload), PIECE_BYTES);
    return (int)MIN(pieces, (size_t)MIN(rows, MAX_PIECES));
}

int pjq_pace_payload_bytes(int rows)
{
    return MIN(CLAIM_BYTES / rows, LARGE_PAYLOAD);
}

int64_t pjq_pace_usual(int64_t usual, int64_t latest)
{
    return MAX(usual ? usual + (latest - usual) / 8 : latest, 1);
}

int pjq_pace_jobs_ahead(int concurrency, int64_t usual_trip, int64_t usual_run)
{
    /* Enough for the trip, for the wait until it is worth making, and for their variation. */
    int64_t horizon = MIN(4 * usual_trip, AHEAD_TIME / 3);
    return usual_run ? (int)MIN(concurrency * horizon / usual_run, 3 * (concurrency - 1)) : 0;
}

void pjq_pace_searching(struct pace *pace)
{
    pace->poll_at = NEVER;
    pace->expects_jobs = false;
}

void pjq_pace_searched(struct pace *pace, int64_t now, enum finding finding, int64_t wait)
{
    if (finding >= FOUND_SOME) {
        pace->gap = pace->deaf_until = 0;
        pace->foreign_notices = 0;
    }
    int64_t longest = finding == FOUND_LOCKED  ? LOCKED_GAP
                      : now < pace->deaf_until ? DEAF_GAP
                                               : NEVER;
    pace->gap = MIN(MAX(2 * pace->gap, MILLISECOND), MIN(pace->sleep, longest));
    pace->expects_jobs |= finding == FOUND_MORE;
    int64_t delay = finding == FOUND_MORE ? 0 : MIN(pace->gap, MAX(wait, 0));
    pace->poll_at = MIN(pace->poll_at, now + delay);
}

void pjq_pace_noticed(struct pace *pace, int64_t now, bool own)
{
    if (own) {
        pace->poll_at = MIN(pace->poll_at, now);
        pace->gap = 0;
        pace->expects_jobs = true;
        return;
    }
    pace->poll_at = MIN(pace->poll_at, now + FOREIGN_GAP);
    pace->gap = MIN(pace->gap, 2 * FOREIGN_GAP);
    if (now - pace->foreign_since > NOISE_WINDOW) {
        pace->foreign_since = now;
        pace->foreign_notices = 0;
    }
    if (++pace->foreign_notices > NOISE_NOTICES)
        pace->deaf_until = now + DEAF_TIME;
}
