/* Both C and C++, for header_test to compile. */
#include <pgjobq.h>

void take(const void *options);

int main(void)
{
    take(PGJOBQ_OPTIONS(.timeout_ms = PGJOBQ_UNLIMITED));
    take(PGJOBQ_JOB());
    take(PGJOBQ_JOB(.queue = "high", .delay_ms = 600000, .no_notify = true));
    take(PGJOBQ_TYPE(.tries = 5, .backoff = "10s,1m", .timeout_ms = 30000));
    take(PGJOBQ_WORKER(.queue = "high,default", .concurrency = 8));
    take(PGJOBQ_RUN(.attempts = 2));
    take(PGJOBQ_BATCH(.allow_failures = true));
    take(PGJOBQ_CHAIN(.on_failure = "alert"));
    take(PGJOBQ_LIMITER(.rate = 10, .per_ms = 1000));
    take(PGJOBQ_SCHEDULE(.time_zone = "UTC", .job = PGJOBQ_JOB(.tries = 3)));
    take(PGJOBQ_FILTER(.limit = 10));
    return 0;
}
