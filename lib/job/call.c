#include "job/job.h"

#include "db/json_parse.h"

#include <stdlib.h>
#include <string.h>

int pjq_context_start(struct runner_context *context, struct error *error)
{
    const pgjobq_registry *registry = context->registry;
    context->tokener = pjq_json_tokener();
    context->states = calloc(registry->hook_count + 1, sizeof *context->states);
    if (!context->tokener || !context->states)
        return pjq_fail(error, PGJOBQ_REFUSED, "out of memory");

    for (; context->hooks_started < registry->hook_count; context->hooks_started++) {
        const struct hook *hook = &registry->hooks[context->hooks_started];
        int status = hook->start ? hook->start(&context->states[context->hooks_started], hook->data)
                                 : PGJOBQ_OK;
        if (status != PGJOBQ_OK)
            return pjq_fail(error, PGJOBQ_REFUSED, "a start hook returned %d", status);
    }
    return PGJOBQ_OK;
}

void pjq_context_stop(struct runner_context *context)
{
    while (context->hooks_started > 0) {
        const struct hook *hook = &context->registry->hooks[--context->hooks_started];
        if (hook->stop)
            hook->stop(context->states[context->hooks_started], hook->data);
    }
    if (context->tokener)
        json_tokener_free(context->tokener);
    free(context->states);
    context->tokener = NULL;
    context->states = NULL;
}

void *pgjobq_job_state(const pgjobq_job *job, pgjobq_start_hook *start)
{
    for (size_t i = 0; i < job->context->hooks_started; i++)
        if (job->context->registry->hooks[i].start == start)
            return job->context->states[i];
    return NULL;
}

int pgjobq_job_next(pgjobq_job *job)
{
    const pgjobq_registry *registry = job->context->registry;
    size_t first = job->next_middleware;
    for (size_t i = first; i < registry->middleware_count; i++) {
        const struct middleware *middleware = &registry->middleware[i];
        if (middleware->type && strcmp(middleware->type, job->type->name) != 0)
            continue;
        job->next_middleware = i + 1;
        int status = middleware->call(job, middleware->data);
        job->next_middleware = first;
        return status;
    }
    return job->type->handler(job, job->type->data);
}

void pjq_job_call(pgjobq_job *job)
{
    int status = pgjobq_job_next(job);
    if (status != PGJOBQ_OK && job->ending == ENDED_OK)
        pgjobq_job_error(job, "the handler returned %d", status);
    json_object_put(job->payload);
    free(job->saved_checkpoint);
    job->payload = NULL;
    job->saved_checkpoint = NULL;
}
