#ifndef BENCH_CLOCK_H
#define BENCH_CLOCK_H

#include <time.h>

/* In seconds, and the same in every process. */
static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void sleep_until(double moment)
{
    time_t seconds = (time_t)moment;
    struct timespec time = {seconds, (long)((moment - (double)seconds) * 1e9)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) != 0)
        continue;
}

#endif
