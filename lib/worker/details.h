/* Reading the JSON that comes with a claim. Everything accepts NULL, as an object with no keys. */
#ifndef PGJOBQ_WORKER_DETAILS_H
#define PGJOBQ_WORKER_DETAILS_H

#include "job/policy.h"

int64_t pjq_details_int(json_object *details, const char *key);      /* 0 if there is none */
const char *pjq_details_text(json_object *details, const char *key); /* NULL if there is none */
/* Returns the job's own policy, and puts what its earlier runs left into `run`. */
struct policy pjq_details_read(json_object *details, struct run *run);

#endif
