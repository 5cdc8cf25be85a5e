#ifndef PGJOBQ_CLIENT_BATCH_H
#define PGJOBQ_CLIENT_BATCH_H

#include "client/handle.h"

/* Checks a batch's name, which may be NULL, and its options, and copies those in full. */
int pjq_read_batch_options(pgjobq *q, const char *name, const pgjobq_batch_options *given,
                           pgjobq_batch_options *options);
/* On "null:", a batch or a chain only takes an id. */
int pjq_discard_group(pgjobq *q, int64_t *id);

#endif
