/* "null:" keeps a note of the latest jobs, for the tests of code that dispatches. */
#include "client/options.h"
#include "client/without_database.h"
#include "db/json_parse.h"

#include <string.h>

/* A service may run on "null:" for good, so the older half of the notes goes at either limit. */
enum { MAX_NOTES = 20000, MAX_NOTED_BYTES = PGJOBQ_MAX_PAYLOAD };

json_object *pgjobq_discarded(pgjobq *q)
{
    if (q && !q->discarded)
        q->discarded = json_object_new_array();
    return q ? q->discarded : NULL;
}

static void make_room(pgjobq *q, size_t bytes)
{
    size_t notes = json_object_array_length(q->discarded);
    q->discarded_bytes += bytes;
    if (notes > 0 && (notes >= MAX_NOTES || q->discarded_bytes > MAX_NOTED_BYTES)) {
        json_object_array_del_idx(q->discarded, 0, (notes + 1) / 2);
        q->discarded_bytes /= 2;
    }
}

static int note(pgjobq *q, const struct jobs *jobs, size_t i)
{
    pgjobq_job_options options = jobs->options;
    const char *queue = options.queue ? options.queue : "default";
    options.queue = NULL;
    if (jobs->unique_keys)
        options.unique_key = jobs->unique_keys[i];

    json_object *payload;
    if (pjq_json_parse(NULL, pjq_payload_of(jobs, i), &payload, &q->error) < 0)
        return PGJOBQ_REFUSED;
    make_room(q, strlen(pjq_payload_of(jobs, i)));

    json_object *job = json_object_new_object();
    if (!job || json_object_array_add(q->discarded, job) < 0) {
        json_object_put(job);
        json_object_put(payload);
        return pjq_out_of_memory(q);
    }
    json_object_object_add(job, "type", json_object_new_string(jobs->type));
    json_object_object_add(job, "queue", json_object_new_string(queue));
    json_object_object_add(job, "payload", payload);
    json_object_object_add(job, "options", pjq_job_options_json(&options));
    return PGJOBQ_OK;
}

int pjq_discard(pgjobq *q, const struct jobs *jobs)
{
    if (!pgjobq_discarded(q))
        return pjq_out_of_memory(q);
    for (size_t i = 0; i < jobs->count; i++) {
        if (note(q, jobs, i) < 0)
            return PGJOBQ_REFUSED;
        q->last_id++;
        if (jobs->ids)
            jobs->ids[i] = q->last_id;
    }
    return PGJOBQ_OK;
}
