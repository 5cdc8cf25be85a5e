/* The job as a handler sees it, and calling that handler. */
#ifndef PGJOBQ_JOB_JOB_H
#define PGJOBQ_JOB_JOB_H

#include "job/registry.h"

enum { MAX_ERROR = 8 * 1024, MAX_RESULT = 64 * 1024, JOB_TEXT_SIZE = MAX_RESULT + 1 };

/* What stays from one job to the next, wherever handlers run: in a worker's runner, under
 * "sync:" or in pgjobq_run(). Fill in what applies, and leave the rest zero. */
struct runner_context {
    const pgjobq_registry *registry;
    const char *conninfo; /* what pgjobq_job_client() opens, if `client` is NULL */
    pgjobq *client;       /* whoever made the context closes it */
    bool (*stopping)(const pgjobq_job *job);
    void (*progress)(const pgjobq_job *job, int percent, const char *note);

    void **states; /* one for each hook */
    size_t hooks_started;
    json_tokener *tokener;
};

struct pgjobq_job {
    struct runner_context *context;
    const struct type *type;
    int64_t id, batch_id;
    int64_t token; /* the fence; 0 if the job has no row */
    int attempts;
    const char *queue, *payload_text, *checkpoint;
    /* JOB_TEXT_SIZE bytes of the caller's, for the error or the result. Unused if there is none. */
    char *text;

    /* How it ended. */
    enum ending ending;
    int64_t delay_ms;
    bool has_text;

    bool used_client;       /* set by pgjobq_job_client(), so that the runner knows to tidy up */
    char *saved_checkpoint; /* from malloc; freed when the handler has returned */
    size_t next_middleware;
    bool parsed;
    json_object *payload;
};

/* Runs the start hooks. Call pjq_context_stop() even if this fails. */
int pjq_context_start(struct runner_context *context, struct error *error);
/* Runs the stop hooks, in reverse order. */
void pjq_context_stop(struct runner_context *context);

/* Runs the middleware and the handler, and leaves in `job` how it ended. */
void pjq_job_call(pgjobq_job *job);
/* Refuses, as the job's error, a checkpoint or result that is not JSON or is too long. */
int pjq_job_check_json(pgjobq_job *job, const char *what, const char *json);

#endif
