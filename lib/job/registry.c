#include "job/registry.h"

#include "db/text.h"
#include "job/sized.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char on_failed_suffix[] = ".on_failed";

pgjobq_registry *pgjobq_registry_new(void)
{
    return calloc(1, sizeof(pgjobq_registry));
}

static void free_type(struct type *type)
{
    free(type->name);
    free((char *)type->policy.backoff);
    free(type->on_failed);
    free(type->queue);
    free(type->connection);
}

void pgjobq_registry_free(pgjobq_registry *registry)
{
    if (!registry)
        return;
    for (size_t i = 0; i < registry->type_count; i++)
        free_type(&registry->types[i]);
    for (size_t i = 0; i < registry->middleware_count; i++)
        free(registry->middleware[i].type);
    free(registry->types);
    free(registry->middleware);
    free(registry->hooks);
    free(registry);
}

const char *pgjobq_registry_error(const pgjobq_registry *registry)
{
    return registry ? registry->error.text : "out of memory";
}

static int compare_name(const void *name, const void *type)
{
    return strcmp(name, ((const struct type *)type)->name);
}

const struct type *pjq_registry_find(const pgjobq_registry *registry, const char *name)
{
    if (!registry || !registry->types || !name)
        return NULL;
    return bsearch(name, registry->types, registry->type_count, sizeof(struct type), compare_name);
}

static int out_of_memory(pgjobq_registry *registry)
{
    return pjq_fail(&registry->error, PGJOBQ_REFUSED, "out of memory");
}

static char *copy(const char *text, bool *failed)
{
    char *copied = text ? strdup(text) : NULL;
    *failed |= text && !copied;
    return copied;
}

static struct policy policy_of(const pgjobq_type_options *options)
{
    return (struct policy){.tries = options->tries,
                           .backoff = options->backoff,
                           .retry_for_ms = options->retry_for_ms,
                           .retry_until_ms = (int64_t)((uint64_t)options->retry_until * 1000),
                           .max_exceptions = options->max_exceptions,
                           .timeout_ms = options->timeout_ms,
                           .fail_on_timeout = options->fail_on_timeout};
}

static int add_type(pgjobq_registry *registry, const char *name, pgjobq_handler *handler,
                    const pgjobq_type_options *options, const char *on_failed)
{
    if (pjq_registry_find(registry, name))
        return pjq_fail(&registry->error, PGJOBQ_REFUSED, "type \"%s\" is registered twice", name);
    struct type *types = reallocarray(registry->types, registry->type_count + 1, sizeof *types);
    if (!types)
        return out_of_memory(registry);
    registry->types = types;

    bool failed = false;
    struct type type = {.name = copy(name, &failed),
                        .handler = handler,
                        .data = options->data,
                        .policy = policy_of(options),
                        .transactional = options->transactional,
                        .at_most_once = options->at_most_once,
                        .on_failed = copy(on_failed, &failed),
                        .queue = copy(options->queue, &failed),
                        .connection = copy(options->connection, &failed)};
    type.policy.backoff = copy(options->backoff, &failed);
    if (failed) {
        free_type(&type);
        return out_of_memory(registry);
    }

    size_t place = registry->type_count++;
    for (; place > 0 && compare_name(name, &types[place - 1]) < 0; place--)
        types[place] = types[place - 1];
    types[place] = type;
    return PGJOBQ_OK;
}

static int add_type_with_on_failed(pgjobq_registry *registry, const char *name,
                                   pgjobq_handler *handler, const pgjobq_type_options *options)
{
    char on_failed[PGJOBQ_MAX_NAME + 1];
    if (snprintf(on_failed, sizeof on_failed, "%s%s", name, on_failed_suffix) > PGJOBQ_MAX_NAME)
        return pjq_fail(&registry->error, PGJOBQ_REFUSED,
                        "a type with on_failed has a name of at most %zu bytes",
                        PGJOBQ_MAX_NAME - strlen(on_failed_suffix));
    int status = add_type(registry, name, handler, options, on_failed);
    if (status < 0)
        return status;
    pgjobq_type_options inherited = {.tries = options->tries,
                                     .backoff = options->backoff,
                                     .timeout_ms = options->timeout_ms,
                                     .transactional = options->transactional,
                                     .data = options->data};
    return add_type(registry, on_failed, options->on_failed, &inherited, NULL);
}

int pgjobq_register(pgjobq_registry *registry, const char *type, pgjobq_handler *handler,
                    const pgjobq_type_options *given)
{
    if (!registry)
        return PGJOBQ_REFUSED;
    struct error *error = &registry->error;
    pgjobq_type_options options;
    if (pjq_check_name(error, "type", type) < 0 ||
        pjq_read_sized(&options, sizeof options, given, error) < 0)
        return PGJOBQ_REFUSED;

    struct policy policy = policy_of(&options);
    if (pjq_policy_check(&policy, error) < 0 ||
        (options.queue && pjq_check_name(error, "queue", options.queue) < 0))
        return pjq_fail(error, PGJOBQ_REFUSED, "type \"%s\": %s", type, error->text);
    return options.on_failed ? add_type_with_on_failed(registry, type, handler, &options)
                             : add_type(registry, type, handler, &options, NULL);
}

int pgjobq_register_middleware(pgjobq_registry *registry, const char *type,
                               pgjobq_handler *middleware, void *data)
{
    if (!registry || (type && pjq_check_name(&registry->error, "type", type) < 0))
        return PGJOBQ_REFUSED;
    if (!middleware)
        return pjq_fail(&registry->error, PGJOBQ_REFUSED, "the middleware is NULL");
    struct middleware *all =
        reallocarray(registry->middleware, registry->middleware_count + 1, sizeof *all);
    if (!all)
        return out_of_memory(registry);
    registry->middleware = all;

    bool failed = false;
    all[registry->middleware_count] = (struct middleware){copy(type, &failed), middleware, data};
    if (failed)
        return out_of_memory(registry);
    registry->middleware_count++;
    return PGJOBQ_OK;
}

int pgjobq_register_hooks(pgjobq_registry *registry, pgjobq_start_hook *start,
                          pgjobq_stop_hook *stop, void *data)
{
    if (!registry)
        return PGJOBQ_REFUSED;
    struct hook *hooks = reallocarray(registry->hooks, registry->hook_count + 1, sizeof *hooks);
    if (!hooks)
        return out_of_memory(registry);
    registry->hooks = hooks;
    hooks[registry->hook_count++] = (struct hook){start, stop, data};
    return PGJOBQ_OK;
}
