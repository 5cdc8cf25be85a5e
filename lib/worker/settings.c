#include "worker/settings.h"

#include "client/handle.h"
#include "db/explain.h"
#include "db/text.h"
#include "job/duration.h"
#include "job/sized.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CONCURRENCY = 1024, SHORTEST_LEASE_MS = 100 };

static char *trimmed(char *text)
{
    text += strspn(text, " \t\r\n");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\r\n", text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool has_queue(const struct settings *settings, const char *name)
{
    for (int i = 0; i < settings->queue_count; i++)
        if (strcmp(settings->queues[i], name) == 0)
            return true;
    return false;
}

static int split_queues(struct settings *settings, struct error *error)
{
    settings->queue_count = 0;
    for (char *rest = settings->queue_list; rest;) {
        const char *name = trimmed(strsep(&rest, ","));
        if (pjq_check_name(error, "a queue's name", name) < 0)
            return PGJOBQ_REFUSED;
        if (!has_queue(settings, name))
            settings->queues[settings->queue_count++] = name;
    }
    return PGJOBQ_OK;
}

static int copy_texts(struct settings *settings, const char *conninfo,
                      const pgjobq_worker_options *options, struct error *error)
{
    const char *queue = options->queue ? options->queue : "default";
    settings->conninfo = strdup(pjq_link_conninfo(conninfo));
    settings->queue_list = strdup(queue);
    settings->queues = calloc(strlen(queue) / 2 + 1, sizeof *settings->queues);
    settings->listen_db = options->listen_db ? strdup(options->listen_db) : NULL;
    settings->name = options->name ? strdup(options->name) : NULL;
    settings->policy.backoff = options->backoff ? strdup(options->backoff) : NULL;
    if (!settings->conninfo || !settings->queue_list || !settings->queues ||
        (options->listen_db && !settings->listen_db) || (options->name && !settings->name) ||
        (options->backoff && !settings->policy.backoff))
        return pjq_fail(error, PGJOBQ_ABORTED, "out of memory");

    if (pjq_destination(settings->conninfo) != TO_DATABASE)
        return pjq_fail(error, PGJOBQ_REFUSED, "a worker needs a database, and \"%s\" has none",
                        settings->conninfo);
    if (pjq_check_conninfo(error, settings->conninfo) < 0 ||
        (options->listen_db && pjq_check_conninfo(error, options->listen_db) < 0) ||
        (options->name && pjq_check_name(error, "name", options->name) < 0))
        return PGJOBQ_REFUSED;
    return split_queues(settings, error);
}

static int read_durations(struct settings *settings, const pgjobq_worker_options *options,
                          struct error *error)
{
    const struct {
        const char *name;
        int64_t ms, otherwise, *setting;
    } durations[] = {
        {"sleep", options->sleep_ms, SECOND, &settings->sleep},
        {"rest", options->rest_ms, 0, &settings->rest},
        {"max_time", options->max_time_ms, NEVER, &settings->max_time},
        {"grace", options->grace_ms, NEVER, &settings->grace},
        {"lease", options->lease_ms, 15 * SECOND, &settings->lease},
    };
    for (size_t i = 0; i < sizeof durations / sizeof *durations; i++) {
        int64_t ms = durations[i].ms;
        if (ms == PGJOBQ_UNLIMITED && durations[i].otherwise == NEVER)
            ms = 0;
        if (pjq_check_duration(error, durations[i].name, ms) < 0)
            return PGJOBQ_REFUSED;
        *durations[i].setting = ms ? ms * MILLISECOND : durations[i].otherwise;
    }
    if (settings->lease < SHORTEST_LEASE_MS * MILLISECOND || settings->lease > 86400 * SECOND)
        return pjq_fail(error, PGJOBQ_REFUSED, "lease must be from %d ms to a day",
                        SHORTEST_LEASE_MS);
    return PGJOBQ_OK;
}

static bool has_handler(const pgjobq_registry *registry)
{
    for (size_t i = 0; registry && i < registry->type_count; i++)
        if (registry->types[i].handler)
            return true;
    return false;
}

int pjq_settings_read(struct settings *settings, const char *conninfo,
                      const pgjobq_registry *registry, const pgjobq_worker_options *given,
                      struct error *error)
{
    pgjobq_worker_options options;
    if (pjq_read_sized(&options, sizeof options, given, error) < 0)
        return PGJOBQ_REFUSED;
    if (!has_handler(registry))
        return pjq_fail(error, PGJOBQ_REFUSED, "no handler is registered, so there is no work");
    if (options.concurrency < 0 || options.concurrency > MAX_CONCURRENCY)
        return pjq_fail(error, PGJOBQ_REFUSED, "concurrency is %d; it must be from 1 to %d",
                        options.concurrency, MAX_CONCURRENCY);
    if (options.max_jobs < PGJOBQ_UNLIMITED || options.memory_mb < PGJOBQ_UNLIMITED)
        return pjq_fail(error, PGJOBQ_REFUSED, "max_jobs and memory cannot be negative");

    bool limits_memory = options.forked && options.memory_mb > 0 && options.memory_mb < INT32_MAX;
    *settings = (struct settings){
        .registry = registry,
        .policy = {.tries = options.tries, .timeout_ms = options.timeout_ms},
        .concurrency = options.concurrency && !options.once ? options.concurrency : 1,
        .max_jobs = options.once           ? 1
                    : options.max_jobs > 0 ? options.max_jobs
                                           : INT64_MAX,
        .memory_kb = limits_memory ? options.memory_mb * 1024 : INT64_MAX,
        .once = options.once,
        .stop_when_empty = options.stop_when_empty || options.once,
        .shortcut = !options.no_shortcut && !options.rest_ms,
        .forked = options.forked,
        .on_event = options.on_event,
        .data = options.data,
    };
    int status = copy_texts(settings, conninfo, &options, error);
    if (status == PGJOBQ_OK)
        status = read_durations(settings, &options, error);
    return status == PGJOBQ_OK ? pjq_policy_check(&settings->policy, error) : status;
}

void pjq_settings_free(struct settings *settings)
{
    free(settings->conninfo);
    free(settings->listen_db);
    free(settings->name);
    free(settings->queue_list);
    free(settings->queues);
    free((char *)settings->policy.backoff);
}

void pjq_settings_list(const struct settings *settings, struct array *queues, struct array *types,
                       struct array *at_most_once_types)
{
    *queues = *types = *at_most_once_types = (struct array){.element = OF_TEXT};
    for (int i = 0; i < settings->queue_count; i++)
        pjq_array_add_text(queues, settings->queues[i]);
    for (size_t i = 0; i < settings->registry->type_count; i++) {
        const struct type *type = &settings->registry->types[i];
        if (type->handler)
            pjq_array_add_text(types, type->name);
        if (type->at_most_once)
            pjq_array_add_text(at_most_once_types, type->name);
    }
}
