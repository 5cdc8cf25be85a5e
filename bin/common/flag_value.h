/* The kinds of value that a flag or an operand can have, and how each is read. */
#ifndef COMMON_FLAG_VALUE_H
#define COMMON_FLAG_VALUE_H

#include <stddef.h>

/* Beside each kind is the type of the variable that it sets. A flag that is not given leaves its
 * variable alone, and of one that is given twice the last counts. */
enum flag_kind {
    FLAG_SWITCH,   /* bool */
    FLAG_TEXT,     /* const char *, pointing into argv */
    FLAG_TEXTS,    /* struct texts: one item for each time that the flag is given */
    FLAG_COUNT,    /* int or int64_t, from 1 */
    FLAG_NUMBER,   /* int or int64_t, from 0 */
    FLAG_LIMIT,    /* int or int64_t, where 0 is stored as PGJOBQ_UNLIMITED */
    FLAG_DURATION, /* int64_t milliseconds, from 0 */
    FLAG_PERIOD,   /* int64_t milliseconds, from 1 */
    FLAG_TIMEOUT,  /* int64_t milliseconds, where 0 is stored as PGJOBQ_UNLIMITED */
    FLAG_BACKOFF,  /* const char *: durations with commas between them */
    FLAG_TIME      /* time_t: ISO 8601, in local time unless it has an offset, or @SECONDS */
};

struct texts {
    const char **items; /* allocated */
    size_t count;
};

/* Sets the variable, which has `size` bytes. Returns NULL, or else what `text` should have been. */
const char *read_flag_value(enum flag_kind kind, const char *text, void *variable, size_t size);

#endif
