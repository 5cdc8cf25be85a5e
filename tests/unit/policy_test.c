#include "job/duration.h"
#include "job/policy.h"
#include "support/support.h"

#include <stdlib.h>

#define UNLIMITED PGJOBQ_UNLIMITED

static const struct {
    const char *text;
    int64_t ms; /* -1 if it is refused */
} durations[] = {
    {"0", 0},        {"1.5", 1500},     {".25s", 250}, {"250ms", 250}, {" 10 M ", 600000},
    {"2h", 7200000}, {"7d", 604800000}, {"0.0001", 1}, {"", -1},       {"-1", -1},
    {"1x", -1},      {"1m30s", -1},     {"1e3", -1},   {"1.", -1},     {"99999999999d", -1},
};

TEST_EACH(durations_are_seconds_or_have_a_unit, durations)
{
    int64_t ms = -1;
    int status = pgjobq_parse_duration(durations[_i].text, &ms);
    ck_assert_int_eq(ms, durations[_i].ms);
    ck_assert_int_eq(status, ms < 0 ? PGJOBQ_REFUSED : PGJOBQ_OK);
}

static const char *const bad_backoffs[] = {"", ",", "1,", "1,,2", "1;2", "soon"};

TEST_EACH(a_bad_backoff_is_refused, bad_backoffs)
{
    struct error error;
    ck_assert_int_eq(pjq_check_backoff(&error, bad_backoffs[_i]), PGJOBQ_REFUSED);
    assert_contains(error.text, "not a list of durations");
}

TEST(the_last_backoff_repeats)
{
    const int64_t waits[] = {1000, 5000, 600000, 600000};
    for (int errors = 1; errors <= COUNT(waits); errors++)
        ck_assert_int_eq(pjq_backoff_ms("1, 5s,10m", errors), waits[errors - 1]);
}

static const struct {
    struct policy job, type, worker;
    int tries;
} sources[] = {
    {.tries = 1},
    {.worker.tries = 4, .tries = 4},
    {.type.tries = 2, .worker.tries = 4, .tries = 2},
    {.job.tries = UNLIMITED, .type.tries = 2, .tries = UNLIMITED},
    {.job.retry_for_ms = 1, .worker.tries = 4, .tries = UNLIMITED},
    {.type.retry_until_ms = 1, .job.tries = 3, .tries = 3},
    {.job.retry_for_ms = UNLIMITED, .type.retry_for_ms = 1, .tries = 1},
};

TEST_EACH(a_setting_comes_from_the_job_then_the_type_then_the_worker, sources)
{
    struct policy merged =
        pjq_policy_merge(&sources[_i].job, &sources[_i].type, &sources[_i].worker);
    ck_assert_int_eq(merged.tries, sources[_i].tries);
    ck_assert_int_eq(merged.timeout_ms, 60000);
}

#define AGAIN(...)                                                                                 \
    {                                                                                              \
        .action = VERDICT_AGAIN, __VA_ARGS__                                                       \
    }
#define FAILED(...)                                                                                \
    {                                                                                              \
        .action = VERDICT_FAILED, __VA_ARGS__                                                      \
    }
#define ERRED .spends_try = true, .is_error = true

static const struct {
    struct policy policy;
    struct run run;
    struct verdict verdict;
} runs[] = {
    {{.tries = 1}, {ENDED_OK, .attempts = 1}, {VERDICT_DONE, .spends_try = true}},
    {{.tries = 1}, {ENDED_ERROR, .attempts = 1}, FAILED(ERRED)},
    {{.tries = 2}, {ENDED_CRASH, .attempts = 1}, AGAIN(ERRED)},
    {{.tries = 9, .backoff = "1,5"}, {ENDED_ERROR, .attempts = 4}, AGAIN(ERRED, .delay_ms = 1000)},
    {{.tries = 9, .backoff = "1,5"},
     {ENDED_ERROR, .errors = 1, .random = 1000},
     AGAIN(ERRED, .delay_ms = 5500)},
    {{.tries = UNLIMITED}, {ENDED_ERROR, .duration_ms = 300}, AGAIN(ERRED, .delay_ms = 700)},
    {{.tries = 9, .max_exceptions = 3}, {ENDED_ERROR, .errors = 2}, FAILED(ERRED)},
    {{.tries = 9}, {ENDED_FAIL, .attempts = 1}, FAILED(ERRED)},
    {{.tries = 9}, {ENDED_TIMEOUT, .attempts = 1}, AGAIN(ERRED)},
    {{.tries = 9, .fail_on_timeout = 1}, {ENDED_TIMEOUT, .attempts = 1}, FAILED(ERRED)},
    {{.tries = 9, .retry_for_ms = 50}, {ENDED_ERROR, .now_ms = 51}, FAILED(ERRED)},
    {{.tries = 2}, {ENDED_RELEASE, 7, .attempts = 1}, AGAIN(.spends_try = true, .delay_ms = 7)},
    {{.tries = 2}, {ENDED_RELEASE, .attempts = 2}, FAILED(.spends_try = true)},
    {{.tries = 1}, {ENDED_SNOOZE, 7, .attempts = 1}, AGAIN(.delay_ms = 7)},
    {{.tries = 1, .retry_until_ms = 5}, {ENDED_SNOOZE, .delay_ms = 7}, FAILED()},
    {{.tries = 1}, {ENDED_INTERRUPTED, .attempts = 1}, AGAIN()},
    {{.tries = 1}, {ENDED_LOST, .attempts = 1}, AGAIN()},
    {{.tries = 1}, {ENDED_UNSTARTED, .attempts = 1, .losses = 2}, AGAIN()},
    {{.tries = 9}, {ENDED_UNSTARTED, .losses = 3}, FAILED()},
    {{.tries = 9, .retry_until_ms = 5}, {ENDED_UNSTARTED, .now_ms = 6}, FAILED()},
    {{.tries = 9}, {ENDED_UNSTARTED, .losses = 1, .at_most_once = true}, FAILED()},
    {{.tries = 9}, {ENDED_CRASH, .at_most_once = true}, FAILED(ERRED)},
    {{.tries = 9}, {ENDED_INTERRUPTED, .at_most_once = true}, FAILED(.spends_try = true)},
};

TEST_EACH(what_follows_a_run, runs)
{
    struct verdict verdict = pjq_policy_decide(&runs[_i].policy, &runs[_i].run);
    ck_assert_int_eq(verdict.action, runs[_i].verdict.action);
    ck_assert_int_eq(verdict.spends_try, runs[_i].verdict.spends_try);
    ck_assert_int_eq(verdict.is_error, runs[_i].verdict.is_error);
    if (verdict.action == VERDICT_AGAIN)
        ck_assert_int_eq(verdict.delay_ms, runs[_i].verdict.delay_ms);
    if (verdict.action == VERDICT_FAILED)
        ck_assert(verdict.is_error || verdict.reason);
}

TEST(no_history_of_runs_passes_a_limit)
{
    static const enum ending endings[] = {ENDED_ERROR, ENDED_RELEASE, ENDED_SNOOZE,
                                          ENDED_CRASH, ENDED_TIMEOUT, ENDED_INTERRUPTED};
    unsigned seed = 1;
    for (int life = 0; life < 20000; life++) {
        struct policy policy = {.tries = 1 + rand_r(&seed) % 8,
                                .max_exceptions = rand_r(&seed) % 5,
                                .retry_for_ms = 1 + rand_r(&seed) % 5000,
                                .backoff = "100ms,1"};
        struct run run = {0};
        struct verdict verdict = {.action = VERDICT_AGAIN};
        while (verdict.action == VERDICT_AGAIN) {
            run.attempts++;
            if (run.attempts > policy.tries || run.now_ms > policy.retry_for_ms ||
                (policy.max_exceptions && run.errors >= policy.max_exceptions))
                ck_abort_msg("life %d got a run too many", life);
            run.ending = endings[rand_r(&seed) % COUNT(endings)];
            run.delay_ms = rand_r(&seed) % 500;
            run.random = (unsigned)rand_r(&seed);
            verdict = pjq_policy_decide(&policy, &run);
            run.attempts -= !verdict.spends_try;
            run.errors += verdict.is_error;
            run.now_ms += verdict.delay_ms;
        }
    }
}
