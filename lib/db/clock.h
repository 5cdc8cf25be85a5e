/* Inside the library, times and durations are microseconds on the monotonic clock. */
#ifndef PGJOBQ_DB_CLOCK_H
#define PGJOBQ_DB_CLOCK_H

#include <poll.h>
#include <stdint.h>

#define MILLISECOND INT64_C(1000)
#define SECOND INT64_C(1000000)
#define NEVER INT64_MAX

int64_t pjq_now(void);
/* poll() until `deadline` at the latest. A signal ends it early, with no events. */
void pjq_poll_until(struct pollfd *fds, nfds_t count, int64_t deadline);

#endif
