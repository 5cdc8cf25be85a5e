#ifndef PGJOBQ_JOB_REGISTRY_H
#define PGJOBQ_JOB_REGISTRY_H

#include "job/policy.h"

struct type {
    char *name;
    pgjobq_handler *handler; /* NULL if it is only routed */
    void *data;
    struct policy policy;
    bool transactional, at_most_once;
    char *on_failed; /* the name of the type that runs after a final failure, or NULL */
    char *queue, *connection;
};

struct middleware {
    char *type; /* NULL for every type */
    pgjobq_handler *call;
    void *data;
};

struct hook {
    pgjobq_start_hook *start;
    pgjobq_stop_hook *stop;
    void *data;
};

struct pgjobq_registry {
    struct type *types; /* sorted by name */
    struct middleware *middleware;
    struct hook *hooks;
    size_t type_count, middleware_count, hook_count;
    struct error error;
};

/* NULL if there is no such type, or no registry. */
const struct type *pjq_registry_find(const pgjobq_registry *registry, const char *name);

#endif
