/* One file of --load. It runs from a private copy, so rebuilding the file cannot change it. */
#ifndef WORK_MODULE_H
#define WORK_MODULE_H

#include <pgjobq.h>

struct module {
    const char *path;
    int copy; /* a descriptor, or -1 */
    void *library;
};

/* These two return NULL, or else the cause, which is valid until the next call. Whatever they
 * return, the module must be closed. Only loading runs any of its code. */
const char *module_copy(struct module *module, const char *path);
const char *module_load(struct module *module, pgjobq_registry *registry);
void module_close(struct module *module);

#endif
