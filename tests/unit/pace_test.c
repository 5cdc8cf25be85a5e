#include "support/support.h"
#include "worker/pace.h"

static const struct {
    struct type type;
    int quick_runs;
    bool row_allows, allowed;
} shortcuts[] = {
    {.quick_runs = 8, .row_allows = true, .allowed = true},
    {.quick_runs = 7, .row_allows = true},
    {.quick_runs = 8},
    {.type.transactional = true, .quick_runs = 8, .row_allows = true},
    {.type.at_most_once = true, .quick_runs = 8, .row_allows = true},
};

TEST_EACH(only_a_type_seen_to_be_quick_takes_the_shortcut, shortcuts)
{
    int streak = pjq_pace_streak(QUICK_STREAK, QUICK_RUN + 1);
    for (int i = 0; i < shortcuts[_i].quick_runs; i++)
        streak = pjq_pace_streak(streak, QUICK_RUN);
    ck_assert_int_eq(
        pjq_pace_allows_shortcut(&shortcuts[_i].type, streak, shortcuts[_i].row_allows),
        shortcuts[_i].allowed);
}

static const struct {
    int size, started, offered, concurrency, payload, rows;
} rounds[] = {
    {MIN_ROUND, 0, 0, 1, 10, MIN_ROUND},  {1000, 5, 5, 1, 10, 750},
    {1000, 0, 1000, 1, 10, MIN_ROUND},    {8, 1, 1, 64, 10, 64},
    {100, 100, 100, 1, 10, 200},          {4000, 100, 4000, 1, 10, 125},
    {4000, 4000, 4000, 1, 10, MAX_ROUND}, {4000, 4000, 4000, 1, 100000, 55},
};

TEST_EACH(a_round_at_most_doubles_and_is_bounded_in_bytes, rounds)
{
    int rows = pjq_pace_round_size(rounds[_i].size, rounds[_i].started, rounds[_i].offered,
                                   rounds[_i].concurrency, (size_t)rounds[_i].payload);
    ck_assert_int_eq(rows, rounds[_i].rows);
    ck_assert_int_ge(pjq_pace_payload_bytes(rows), rounds[_i].payload);
}

static const struct {
    int rows, payload, pieces;
} pieces[] = {
    {1, 10, 1},
    {80, 10, 1},
    {1000, 10, 2},
    {MAX_ROUND, 10, MAX_PIECES},
    {1, 250000, 1},
    {3, 262144, 3},
    {55, 100000, MAX_PIECES},
};

TEST_EACH(a_large_round_comes_in_pieces_of_at_least_one_row, pieces)
{
    ck_assert_int_eq(pjq_pace_pieces(pieces[_i].rows, (size_t)pieces[_i].payload),
                     pieces[_i].pieces);
}

static const struct {
    int concurrency, trip, run, jobs;
} lookaheads[] = {
    {1, 1000, 100, 0},     {8, 1000, 0, 0},    {8, 1000, 1000000, 0},
    {64, 1000, 10000, 25}, {8, 1000, 100, 21},
};

TEST_EACH(jobs_are_reserved_ahead_only_for_runners_that_will_soon_be_free, lookaheads)
{
    ck_assert_int_eq(
        pjq_pace_jobs_ahead(lookaheads[_i].concurrency, lookaheads[_i].trip, lookaheads[_i].run),
        lookaheads[_i].jobs);
}

/* The wait that follows a search at time 0. */
static int64_t wait_after(struct pace *pace, enum finding finding, int64_t due_in)
{
    pjq_pace_searching(pace);
    pjq_pace_searched(pace, 0, finding, due_in);
    return pace->poll_at;
}

TEST(empty_polls_slow_down_to_the_sleep)
{
    struct pace pace = {.sleep = 10 * MILLISECOND};
    const int64_t waits[] = {1, 2, 4, 8, 10, 10};
    for (int i = 0; i < COUNT(waits); i++)
        ck_assert_int_eq(wait_after(&pace, FOUND_NONE, NEVER), waits[i] * MILLISECOND);
    ck_assert_int_eq(wait_after(&pace, FOUND_NONE, 7), 7);
    ck_assert_int_eq(wait_after(&pace, FOUND_SOME, NEVER), MILLISECOND);
    ck_assert_int_eq(wait_after(&pace, FOUND_MORE, NEVER), 0);
}

TEST(a_notice_during_a_search_is_not_lost)
{
    struct pace pace = {.sleep = SECOND};
    pjq_pace_searching(&pace);
    pjq_pace_noticed(&pace, 5, true);
    pjq_pace_searched(&pace, 9, FOUND_NONE, NEVER);
    ck_assert_int_eq(pace.poll_at, 5);
}

TEST(only_a_flood_of_other_queues_notices_stops_the_listening)
{
    struct pace calm = {.sleep = SECOND}, flooded = calm;
    for (int64_t i = 0; i < 100; i++) {
        pjq_pace_noticed(&calm, i * 10 * MILLISECOND, false);
        pjq_pace_noticed(&flooded, i * MILLISECOND, false);
    }
    ck_assert_int_eq(calm.deaf_until, 0);
    ck_assert_int_gt(flooded.deaf_until, SECOND);
    wait_after(&flooded, FOUND_SOME, NEVER);
    ck_assert_int_eq(flooded.deaf_until, 0);
}
