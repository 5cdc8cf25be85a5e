/* Flags about jobs and batches that several commands take. */
#ifndef PGJOBQ_JOB_FLAGS_H
#define PGJOBQ_JOB_FLAGS_H

#include "common/flags.h"

#include <pgjobq.h>

extern pgjobq_job_options job_options;
extern const struct flag job_flags[];

extern pgjobq_batch_options batch_options;
extern const struct flag batch_flags[];

extern int64_t prune_age_ms;
extern const struct flag prune_flags[];

#endif
