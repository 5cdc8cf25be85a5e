/* The registry that --load, --exec and --sql add up to, with the modules that it points into. */
#ifndef WORK_HANDLERS_H
#define WORK_HANDLERS_H

#include "module.h"
#include "settings.h"

struct handlers {
    pgjobq_registry *registry;
    struct module *modules;
    size_t module_count;
    char error[4096];
};

/* Returns an exit status, with the cause in `error`. Free the handlers whatever it is. */
int handlers_load(struct handlers *handlers, const struct settings *settings);
/* The same, but also survives a module that crashes, exits or hangs while it is loaded. */
int handlers_load_warily(struct handlers *handlers, const struct settings *settings);
void handlers_free(struct handlers *handlers);

#endif
