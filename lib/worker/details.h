/* Reading the JSON objects that come with a claim. json-c's parser is not used for these, since it
 * crashes or drops members when memory is short. Everything accepts NULL, as an empty object. */
#ifndef PGJOBQ_WORKER_DETAILS_H
#define PGJOBQ_WORKER_DETAILS_H

#include "job/policy.h"

struct details;

/* `json` is an object as the server writes it. Members that are null, arrays or objects count as
 * missing. Release the result with free(). NULL if memory ran out. */
struct details *pjq_details_parse(const char *json);
int64_t pjq_details_int(const struct details *details,
                        const char *key); /* 0 if missing; true is 1 */
const char *pjq_details_text(const struct details *details, const char *key); /* NULL if missing */
/* Returns the job's own policy, and puts what its earlier runs left into `run`. */
struct policy pjq_details_read(const struct details *details, struct run *run);

#endif
