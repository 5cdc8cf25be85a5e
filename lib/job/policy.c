#include "job/policy.h"

#include "job/duration.h"

#include <sys/param.h>

enum {
    DEFAULT_TIMEOUT_MS = 60000,
    MAX_LOSSES = 3,
    ENDLESS_RETRY_GAP_MS = 1000 /* keeps a job that always errs from spinning */
};

int pjq_policy_check(const struct policy *policy, struct error *error)
{
    if (policy->tries < PGJOBQ_UNLIMITED)
        return pjq_fail(error, PGJOBQ_REFUSED, "tries is %d; it cannot be negative", policy->tries);
    if (policy->max_exceptions < PGJOBQ_UNLIMITED)
        return pjq_fail(error, PGJOBQ_REFUSED, "max_exceptions is %d; it cannot be negative",
                        policy->max_exceptions);
    if (policy->timeout_ms != PGJOBQ_UNLIMITED &&
        pjq_check_duration(error, "timeout", policy->timeout_ms) < 0)
        return PGJOBQ_REFUSED;
    if (policy->retry_for_ms != PGJOBQ_UNLIMITED &&
        pjq_check_duration(error, "retry_for", policy->retry_for_ms) < 0)
        return PGJOBQ_REFUSED;
    return pjq_check_backoff(error, policy->backoff);
}

#define EITHER(first, second) ((first) ? (first) : (second))

struct policy pjq_policy_merge(const struct policy *job, const struct policy *type,
                               const struct policy *worker)
{
    struct policy merged = {
        .tries = EITHER(job->tries, type->tries),
        .backoff = EITHER(job->backoff, EITHER(type->backoff, worker->backoff)),
        .retry_for_ms = EITHER(job->retry_for_ms, type->retry_for_ms),
        .retry_until_ms = EITHER(job->retry_until_ms, type->retry_until_ms),
        .max_exceptions = EITHER(job->max_exceptions, type->max_exceptions),
        .timeout_ms = EITHER(job->timeout_ms, EITHER(type->timeout_ms, worker->timeout_ms)),
        .fail_on_timeout = EITHER(job->fail_on_timeout, type->fail_on_timeout),
    };
    bool has_deadline = merged.retry_for_ms > 0 || merged.retry_until_ms;
    if (!merged.tries)
        merged.tries = has_deadline ? PGJOBQ_UNLIMITED : EITHER(worker->tries, 1);
    merged.timeout_ms = EITHER(merged.timeout_ms, DEFAULT_TIMEOUT_MS);
    return merged;
}

static bool is_past_deadline(const struct policy *policy, const struct run *run, int64_t start_ms)
{
    return (policy->retry_until_ms && start_ms > policy->retry_until_ms) ||
           (policy->retry_for_ms > 0 && start_ms > run->first_started_ms + policy->retry_for_ms);
}

static const char *why_not_start(const struct policy *policy, const struct run *run)
{
    if (run->at_most_once && run->losses > 0)
        return "its worker or connection was lost in mid-run, and it runs at most once";
    if (run->losses >= MAX_LOSSES)
        return "its worker or connection was lost 3 times while it ran";
    if (is_past_deadline(policy, run, run->now_ms))
        return "its deadline passed before it could start";
    return NULL;
}

static int64_t wait_after_error(const struct policy *policy, const struct run *run)
{
    int64_t wait = pjq_backoff_ms(policy->backoff, run->errors + 1);
    if (wait == 0 && policy->tries == PGJOBQ_UNLIMITED)
        return MAX(ENDLESS_RETRY_GAP_MS - run->duration_ms, 0);
    return wait + wait * (run->random % 1001) / 10000;
}

static bool is_final_error(const struct policy *policy, const struct run *run)
{
    bool cut_off = run->ending == ENDED_CRASH || run->ending == ENDED_TIMEOUT;
    return run->ending == ENDED_FAIL || (cut_off && run->at_most_once) ||
           (run->ending == ENDED_TIMEOUT && policy->fail_on_timeout > 0) ||
           (policy->max_exceptions > 0 && run->errors + 1 >= policy->max_exceptions);
}

struct verdict pjq_policy_decide(const struct policy *policy, const struct run *run)
{
    bool out_of_tries = policy->tries > 0 && run->attempts >= policy->tries;
    struct verdict verdict = {.action = VERDICT_AGAIN};

    switch (run->ending) {
    case ENDED_OK:
        return (struct verdict){.action = VERDICT_DONE, .spends_try = true};
    case ENDED_UNSTARTED:
        verdict.reason = why_not_start(policy, run);
        break;
    case ENDED_LOST:
        break;
    case ENDED_INTERRUPTED:
        if (run->at_most_once)
            verdict.reason = "its run was cut short, and it runs at most once";
        verdict.spends_try = run->at_most_once;
        break;
    case ENDED_RELEASE:
    case ENDED_SNOOZE:
        verdict.spends_try = run->ending == ENDED_RELEASE;
        verdict.delay_ms = run->delay_ms;
        if (verdict.spends_try && out_of_tries)
            verdict.reason = "it was released with no tries left";
        else if (is_past_deadline(policy, run, run->now_ms + verdict.delay_ms))
            verdict.reason = "it was put off until after its deadline";
        break;
    default:
        verdict.spends_try = verdict.is_error = true;
        verdict.delay_ms = wait_after_error(policy, run);
        if (out_of_tries || is_final_error(policy, run) ||
            is_past_deadline(policy, run, run->now_ms + verdict.delay_ms))
            verdict.action = VERDICT_FAILED;
    }
    if (verdict.reason)
        verdict.action = VERDICT_FAILED;
    return verdict;
}
