#include "command.h"

#include <string.h>

const struct usage *const commands[] = {
    &migrate_command,
    &make_job_command,
    &dispatch_command,
    &status_command,
    &why_command,
    &failed_command,
    &retry_command,
    &forget_command,
    &flush_command,
    &prune_command,
    &cancel_command,
    &clear_command,
    &pause_command,
    &resume_command,
    &restart_command,
    &batch_list_command,
    &batch_show_command,
    &batch_watch_command,
    &batch_open_command,
    &batch_seal_command,
    &batch_cancel_command,
    &batch_retry_command,
    &batch_prune_command,
    &limiter_set_command,
    &limiter_list_command,
    &limiter_hold_command,
    &limiter_remove_command,
    &schedule_add_command,
    &schedule_list_command,
    &schedule_run_command,
    &schedule_remove_command,
    &grant_command,
    &completion_command,
    NULL,
};

const char *const groups[] = {"batch", "limiter", "schedule", NULL};

const char *name_in_group(const struct usage *command, const char *group)
{
    const char *name = command->command, *space = strchr(name, ' ');

    if (!group)
        return space ? NULL : name;
    return space && strncmp(name, group, strlen(group)) == 0 ? space + 1 : NULL;
}
