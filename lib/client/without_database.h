/* Where jobs go that are not stored: "sync:" and "null:". */
#ifndef PGJOBQ_CLIENT_WITHOUT_DATABASE_H
#define PGJOBQ_CLIENT_WITHOUT_DATABASE_H

#include "client/handle.h"

/* One call's jobs, already checked. */
struct jobs {
    const char *type;
    const char *const *payloads;
    const char *const *unique_keys; /* or NULL */
    size_t count;
    pgjobq_job_options options;
    int64_t *ids; /* or NULL */
};

static inline const char *pjq_payload_of(const struct jobs *jobs, size_t i)
{
    return jobs->payloads[i] ? jobs->payloads[i] : "{}";
}

int pjq_run_now(pgjobq *q, const struct jobs *jobs);
int pjq_discard(pgjobq *q, const struct jobs *jobs);

#endif
