#include "handlers.h"

#include "command.h"
#include "common/report.h"
#include "statement.h"
#include "title.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_TRIAL_S = 10,
    TRIAL_SURVIVED = 77 /* not 0, which a module that calls exit() might give */
};

static int register_each(struct handlers *handlers, const char *flag, const struct texts *texts,
                         pgjobq_handler *handler, bool transactional)
{
    for (size_t i = 0; i < texts->count; i++) {
        char *equals = strchr(texts->items[i], '=');
        char *type = allocated(strndup(texts->items[i], (size_t)(equals - texts->items[i])));
        int status =
            pgjobq_register(handlers->registry, type, handler,
                            PGJOBQ_TYPE(.transactional = transactional, .data = equals + 1));
        free(type);
        if (status < 0) {
            snprintf(handlers->error, sizeof handlers->error, "--%s: %s", flag,
                     pgjobq_registry_error(handlers->registry));
            return EXIT_USAGE;
        }
    }
    return EXIT_OK;
}

static int refuse(struct handlers *handlers, const struct module *module, const char *cause)
{
    snprintf(handlers->error, sizeof handlers->error, "cannot load \"%s\": %s", module->path,
             cause);
    return EXIT_FAULT;
}

/* Loads the module in a child first. Only how that ends matters: the real load reports errors. */
static const char *load_after_trial(struct module *module, pgjobq_registry *registry)
{
    int status;
    pid_t pid = fork();

    if (pid == 0) {
        alarm(LONGEST_TRIAL_S);
        module_load(module, registry);
        _exit(TRIAL_SURVIVED);
    }
    if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return strerror(errno);
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGALRM ? "it hangs while starting"
                                           : "it crashes while starting";
    if (WEXITSTATUS(status) != TRIAL_SURVIVED)
        return "it exits while starting";
    return module_load(module, registry);
}

static int assemble(struct handlers *handlers, const struct settings *settings,
                    const char *(*load)(struct module *, pgjobq_registry *))
{
    *handlers = (struct handlers){
        .registry = allocated(pgjobq_registry_new()),
        .modules = allocated(calloc(settings->modules.count + 1, sizeof(struct module)))};
    pgjobq_register_hooks(handlers->registry, title_runner, NULL, NULL);
    if (register_each(handlers, "exec", &settings->commands, run_command, false) ||
        register_each(handlers, "sql", &settings->statements, run_statement, true))
        return EXIT_USAGE;

    for (size_t i = 0; i < settings->modules.count; i++) {
        struct module *module = &handlers->modules[handlers->module_count++];
        const char *cause = module_copy(module, settings->modules.items[i]);
        if (cause || (cause = load(module, handlers->registry)))
            return refuse(handlers, module, cause);
    }
    return EXIT_OK;
}

int handlers_load(struct handlers *handlers, const struct settings *settings)
{
    return assemble(handlers, settings, module_load);
}

int handlers_load_warily(struct handlers *handlers, const struct settings *settings)
{
    return assemble(handlers, settings, load_after_trial);
}

void handlers_free(struct handlers *handlers)
{
    pgjobq_registry_free(handlers->registry);
    while (handlers->module_count > 0)
        module_close(&handlers->modules[--handlers->module_count]);
    free(handlers->modules);
}
