#ifndef PGJOBQ_JOB_SIZED_H
#define PGJOBQ_JOB_SIZED_H

#include "db/error.h"

/* Copies a caller's options, which start with their size and may be NULL, into ours. Fields that
 * the caller's header lacked become zero. Refuses fields that this library does not know. */
int pjq_read_sized(void *ours, size_t our_size, const void *theirs, struct error *error);

#endif
