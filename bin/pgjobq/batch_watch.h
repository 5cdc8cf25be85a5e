/* Following a batch to its end. */
#ifndef PGJOBQ_BATCH_WATCH_H
#define PGJOBQ_BATCH_WATCH_H

#include <stdint.h>

/* Shows its progress until it has finished. Returns EXIT_OK only if it succeeded. */
int watch_batch(int64_t id);

#endif
