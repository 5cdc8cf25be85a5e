#include "job_flags.h"

pgjobq_job_options job_options = {.size = sizeof job_options};

#define JOB_FLAG(name, kind, field, placeholder, help)                                             \
    FLAG(name, kind, job_options.field, placeholder, help)

const struct flag job_flags[] = {
    JOB_FLAG("queue", FLAG_TEXT, queue, "QUEUE", "default \"default\""),
    JOB_FLAG("delay", FLAG_DURATION, delay_ms, "DURATION", "start no sooner than this from now"),
    JOB_FLAG("run-at", FLAG_TIME, run_at, "TIME", "start no sooner than this"),
    JOB_FLAG("tries", FLAG_LIMIT, tries, "N", "runs allowed; 0 is unlimited"),
    JOB_FLAG("backoff", FLAG_BACKOFF, backoff, "LIST",
             "waits after the 1st, 2nd ... error, as 10s,1m"),
    JOB_FLAG("retry-for", FLAG_PERIOD, retry_for_ms, "DURATION",
             "no run starts this long after the first"),
    JOB_FLAG("retry-until", FLAG_TIME, retry_until, "TIME", "no run starts after this"),
    JOB_FLAG("max-exceptions", FLAG_COUNT, max_exceptions, "N",
             "errors allowed, whatever tries remain"),
    JOB_FLAG("timeout", FLAG_TIMEOUT, timeout_ms, "DURATION", "for each run; 0 is unlimited"),
    JOB_FLAG("fail-on-timeout", FLAG_SWITCH, fail_on_timeout, NULL, "the first timeout is final"),
    JOB_FLAG("batch-id", FLAG_COUNT, batch_id, "ID", "join this batch"),
    JOB_FLAG("unique-key", FLAG_TEXT, unique_key, "KEY", "one job per type and key, until it ends"),
    JOB_FLAG("unique-until-started", FLAG_SWITCH, unique_until_started, NULL,
             "free the key once the job starts"),
    JOB_FLAG("debounce-key", FLAG_TEXT, debounce_key, "KEY",
             "replace the waiting job, and delay it anew"),
    JOB_FLAG("debounce-max", FLAG_PERIOD, debounce_max_ms, "DURATION",
             "the longest that debouncing holds it back"),
    JOB_FLAG("overlap-key", FLAG_TEXT, overlap_key, "KEY", "jobs with this key never run at once"),
    JOB_FLAG("overlap-ordered", FLAG_SWITCH, overlap_ordered, NULL,
             "and they run strictly in order"),
    JOB_FLAG("limiter", FLAG_TEXT, limiter, "NAME", "start only when this limiter has room"),
    JOB_FLAG("limiter-key", FLAG_TEXT, limiter_key, "KEY", "the limiter counts each key apart"),
    JOB_FLAG("keep-for", FLAG_DURATION, keep_for_ms, "DURATION",
             "keep the finished job and its result"),
    JOB_FLAG("no-notify", FLAG_SWITCH, no_notify, NULL,
             "leave workers to find it at their next poll"),
    {0},
};

pgjobq_batch_options batch_options = {.size = sizeof batch_options};

#define BATCH_FLAG(name, kind, field, placeholder, help)                                           \
    FLAG(name, kind, batch_options.field, placeholder, help)

const struct flag batch_flags[] = {
    BATCH_FLAG("allow-failures", FLAG_SWITCH, allow_failures, NULL,
               "a failed member does not cancel the batch"),
    BATCH_FLAG("on-success", FLAG_TEXT, on_success, "TYPE",
               "dispatch this when all members have succeeded"),
    BATCH_FLAG("on-failure", FLAG_TEXT, on_failure, "TYPE",
               "dispatch this when the first member fails"),
    BATCH_FLAG("on-finish", FLAG_TEXT, on_finish, "TYPE",
               "dispatch this when the batch has finished"),
    BATCH_FLAG("on-progress", FLAG_TEXT, on_progress, "TYPE", "dispatch this as members end"),
    BATCH_FLAG("batch-queue", FLAG_TEXT, queue, "QUEUE",
               "for these callbacks; default the first member's"),
    BATCH_FLAG("batch-payload", FLAG_TEXT, payload, "JSON", "passed on to these callbacks"),
    {0},
};

int64_t prune_age_ms = 24 * 60 * 60 * 1000;

const struct flag prune_flags[] = {
    FLAG("older-than", FLAG_DURATION, prune_age_ms, "DURATION",
         "how long ago they ended; default 24h"),
    {0},
};
