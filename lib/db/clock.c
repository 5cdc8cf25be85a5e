#include "db/clock.h"

#include <sys/param.h>
#include <time.h>

int64_t pjq_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

void pjq_poll_until(struct pollfd *fds, nfds_t count, int64_t deadline)
{
    int64_t left = deadline - pjq_now();
    left = MAX(left, 0);
    struct timespec timeout = {.tv_sec = left / SECOND, .tv_nsec = left % SECOND * 1000};
    if (ppoll(fds, count, &timeout, NULL) < 0)
        for (nfds_t i = 0; i < count; i++)
            fds[i].revents = 0;
}
