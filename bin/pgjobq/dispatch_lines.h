/* Dispatching a file of JSON Lines. */
#ifndef PGJOBQ_DISPATCH_LINES_H
#define PGJOBQ_DISPATCH_LINES_H

#include <stdbool.h>
#include <stdint.h>

struct tally {
    int64_t lines;
    bool duplicates; /* some line's key was held already */
};

/* Dispatches a job with `job_options` for each line, or exits. The caller holds the transaction.
 * `key_field`, unless it is NULL, names the field that has each line's unique key. */
struct tally dispatch_lines(const char *path, const char *type, const char *key_field);

#endif
