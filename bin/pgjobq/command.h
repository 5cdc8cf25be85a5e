/* The subcommands. Each file defines its own, and command.c lists them. */
#ifndef PGJOBQ_COMMAND_H
#define PGJOBQ_COMMAND_H

#include "common/flags.h"
#include "common/report.h"

extern const struct usage migrate_command, grant_command, make_job_command, dispatch_command,
    status_command, why_command, failed_command, retry_command, forget_command, flush_command,
    prune_command, cancel_command, clear_command, pause_command, resume_command, restart_command,
    batch_list_command, batch_show_command, batch_watch_command, batch_open_command,
    batch_seal_command, batch_cancel_command, batch_retry_command, batch_prune_command,
    limiter_set_command, limiter_list_command, limiter_hold_command, limiter_remove_command,
    schedule_add_command, schedule_list_command, schedule_run_command, schedule_remove_command,
    completion_command;

/* Both end with NULL. The commands are in the order of --help. */
extern const struct usage *const commands[];
extern const char *const groups[];

/* The word that picks `command` within `group`, as "list" in "batch", or at the top if `group` is
 * NULL. NULL if the command is not there. */
const char *name_in_group(const struct usage *command, const char *group);

#endif
