/* pgjobq cancel, clear, pause, resume and restart. */
#include "command.h"
#include "confirm.h"
#include "database.h"
#include "ids.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

static int cancel(char **operands)
{
    return act_on_ids(pgjobq_cancel, operands, "Cancelled");
}

const struct usage cancel_command = {
    .command = "cancel",
    .operands = "ID...",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .summary = "Cancel jobs that wait or run",
    .details = "A running job is stopped. Each is left among the failed jobs, marked as\n"
               "cancelled, from where \"pgjobq retry ID\" brings it back.\n",
    .examples = "pgjobq cancel 1042\n",
    .flags = {common_flags},
    .run = cancel,
};

static pgjobq_filter filter = {.size = sizeof filter};
static bool all_queues;

static const struct flag clear_flags[] = {
    FLAG("queue", FLAG_TEXT, filter.queue, "QUEUE", "the same as the operand"),
    FLAG("all", FLAG_SWITCH, all_queues, NULL, "every queue"),
    FLAG("type", FLAG_TEXT, filter.type, "TYPE", "only jobs of this type"),
    FLAG("older-than", FLAG_DURATION, filter.older_than_ms, "DURATION",
         "only jobs dispatched this long ago or more"),
    FLAG("newer-than", FLAG_PERIOD, filter.newer_than_ms, "DURATION",
         "only jobs dispatched less than this ago"),
    {0},
};

static int clear(char **operands)
{
    int64_t count;

    if (!!operands[0] + !!filter.queue + all_queues > 1)
        return report(EXIT_USAGE, "give only one of QUEUE, --queue and --all");
    if (!filter.queue && !all_queues)
        filter.queue = operands[0] ? operands[0] : "default";
    confirm_deletion("select pgjobq.count_waiting($1, $2, $3, $4) as count", &filter,
                     "waiting job");
    require(pgjobq_clear(database(), &filter, &count));
    return print_count("Deleted", count, "waiting job");
}

const struct usage clear_command = {
    .command = "clear",
    .operands = "[QUEUE]",
    .max_operands = 1,
    .summary = "Delete the jobs that wait in a queue",
    .details = "QUEUE is \"default\" unless given. Running jobs are left alone.\n"
               "On a terminal it says how many and asks first. Elsewhere it needs --yes.\n",
    .examples = "pgjobq clear mail\n"
                "pgjobq clear --all --type=thumbnail --yes\n",
    .flags = {clear_flags, common_flags},
    .run = clear,
};

static char *trimmed(char *name)
{
    for (char *end = strchr(name, 0); end > name && end[-1] == ' ';)
        *--end = 0;
    return name + strspn(name, " ");
}

/* `list` is written as for pgjobq-work --queue. */
static int act_on_queues(int action(pgjobq *, const char *), const char *list, const char *done)
{
    char *copy = allocated(strdup(list));

    begin_transaction();
    for (char *rest = copy; rest;)
        require(action(database(), trimmed(strsep(&rest, ","))));
    commit_transaction();
    free(copy);
    return print_done(done, list);
}

static int pause_queue(char **operands)
{
    return act_on_queues(pgjobq_pause, operands[0], "Paused queue");
}

const struct usage pause_command = {
    .command = "pause",
    .operands = "QUEUE[,QUEUE]...",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Keep workers from starting a queue's jobs",
    .details = "Running jobs finish, and dispatching goes on.\n",
    .examples = "pgjobq pause mail\n",
    .flags = {common_flags},
    .run = pause_queue,
};

static int resume_queue(char **operands)
{
    return act_on_queues(pgjobq_resume, operands[0], "Resumed queue");
}

const struct usage resume_command = {
    .command = "resume",
    .operands = "QUEUE[,QUEUE]...",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Let a paused queue run again",
    .examples = "pgjobq resume mail\n",
    .flags = {common_flags},
    .run = resume_queue,
};

static int restart(char **operands)
{
    (void)operands;
    require(pgjobq_restart(database()));
    return print_done("Asked the workers to finish their jobs and exit", NULL);
}

const struct usage restart_command = {
    .command = "restart",
    .summary = "Ask all workers to finish their jobs and exit",
    .details = "Their supervisor then starts them again, with the code that you have deployed.\n"
               "Workers that start later are not affected.\n",
    .examples = "make install && pgjobq restart\n",
    .flags = {common_flags},
    .run = restart,
};
