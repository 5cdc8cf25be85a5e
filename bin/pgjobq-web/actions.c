#include "actions.h"

#include "common/flag_value.h"
#include "database.h"

#include <inttypes.h>
#include <string.h>

struct deed {
    const struct action *action;
    const struct request *request;
    int64_t id;
    const char *name;
    int64_t count;
};

static int retry(pgjobq *q, struct deed *deed)
{
    return pgjobq_retry(q, &deed->id, 1, NULL);
}

static int forget(pgjobq *q, struct deed *deed)
{
    return pgjobq_forget(q, &deed->id, 1, NULL);
}

static int cancel(pgjobq *q, struct deed *deed)
{
    return pgjobq_cancel(q, &deed->id, 1, NULL);
}

static int retry_all(pgjobq *q, struct deed *deed)
{
    return pgjobq_retry_all(q,
                            PGJOBQ_FILTER(.queue = request_argument(deed->request, "queue"),
                                          .type = request_argument(deed->request, "type")),
                            &deed->count);
}

static int pause_queue(pgjobq *q, struct deed *deed)
{
    return pgjobq_pause(q, deed->name);
}

static int resume_queue(pgjobq *q, struct deed *deed)
{
    return pgjobq_resume(q, deed->name);
}

static int retry_batch(pgjobq *q, struct deed *deed)
{
    return pgjobq_batch_retry(q, deed->id, NULL);
}

static int cancel_batch(pgjobq *q, struct deed *deed)
{
    return pgjobq_batch_cancel(q, deed->id);
}

static const struct action {
    const char *path;
    const char *argument; /* the one that it needs, if any */
    int (*call)(pgjobq *q, struct deed *deed);
    const char *done; /* followed by the argument, or else by the count */
} actions[] = {
    {"/retry", "id", retry, "Retried job"},
    {"/forget", "id", forget, "Forgot job"},
    {"/cancel", "id", cancel, "Cancelled job"},
    {"/retry-all", NULL, retry_all, "Jobs retried:"},
    {"/pause", "queue", pause_queue, "Paused queue"},
    {"/resume", "queue", resume_queue, "Resumed queue"},
    {"/retry-batch", "id", retry_batch, "Retried the failed jobs of batch"},
    {"/cancel-batch", "id", cancel_batch, "Cancelled batch"},
    {0},
};

const struct action *find_action(const char *path)
{
    for (const struct action *action = actions; action->path; action++)
        if (strcmp(action->path, path) == 0)
            return action;
    return NULL;
}

static bool read_argument(struct deed *deed, const char *argument)
{
    deed->name = request_argument(deed->request, argument);
    return deed->name && (strcmp(argument, "id") != 0 ||
                          !read_flag_value(FLAG_NUMBER, deed->name, &deed->id, sizeof deed->id));
}

static int carry_out(pgjobq *q, void *data)
{
    struct deed *deed = data;

    return deed->action->call(q, deed);
}

void take_action(struct request *request, const struct action *action)
{
    struct deed deed = {.action = action, .request = request};

    if (action->argument && !read_argument(&deed, action->argument))
        answer_message(request, MHD_HTTP_BAD_REQUEST, "%s needs a valid ?%s= in its URL",
                       action->path, action->argument);
    else if (!database_write(request, carry_out, &deed))
        return;
    else if (action->argument)
        answer_message(request, MHD_HTTP_OK, "%s %s", action->done, deed.name);
    else
        answer_message(request, MHD_HTTP_OK, "%s %" PRId64, action->done, deed.count);
}
