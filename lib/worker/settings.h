/* A worker's options: checked, copied, and with their defaults. They never change once it runs. */
#ifndef PGJOBQ_WORKER_SETTINGS_H
#define PGJOBQ_WORKER_SETTINGS_H

#include "db/params.h"
#include "job/registry.h"

struct settings {
    const pgjobq_registry *registry;
    char *conninfo, *listen_db, *name;
    char *queue_list; /* what `queues` point into */
    const char **queues;
    int queue_count;
    struct policy policy;

    int concurrency;
    int64_t sleep, rest, max_time, grace, lease; /* microseconds; NEVER for no limit */
    int64_t max_jobs, memory_kb;                 /* INT64_MAX for no limit */
    bool once, stop_when_empty, shortcut, forked;
    pgjobq_event_callback *on_event;
    void *data;
};

/* Free the settings even if this fails. */
int pjq_settings_read(struct settings *settings, const char *conninfo,
                      const pgjobq_registry *registry, const pgjobq_worker_options *options,
                      struct error *error);
void pjq_settings_free(struct settings *settings);
/* Fills text arrays: the queues, the types that have a handler, and some of those. */
void pjq_settings_list(const struct settings *settings, struct array *queues, struct array *types,
                       struct array *at_most_once_types);

#endif
