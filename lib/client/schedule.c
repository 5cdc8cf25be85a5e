#include "client/call.h"
#include "client/options.h"
#include "db/text.h"
#include "job/sized.h"

static int enter_with_name(pgjobq *q, const char *name)
{
    return pjq_enter(q) < 0 ? PGJOBQ_REFUSED : pjq_check_name(&q->error, "schedule name", name);
}

int pgjobq_schedule(pgjobq *q, const char *name, const char *cron, const char *type,
                    const char *payload, const pgjobq_schedule_options *given)
{
    pgjobq_schedule_options options;
    json_object *job;
    if (enter_with_name(q, name) < 0 ||
        pjq_read_sized(&options, sizeof options, given, &q->error) < 0 ||
        pjq_check_optional_name(q, "time_zone", options.time_zone) < 0 ||
        pjq_check_local_job(q, type, payload, options.job, &job) < 0)
        return PGJOBQ_REFUSED;

    int status = pjq_call(q, "select pgjobq.save_schedule($1, $2, $3, $4, $5, $6, $7)",
                          PARAMS(name, cron, type, payload, options.time_zone,
                                 options.skip_if_exists ? "true" : "false",
                                 json_object_to_json_string_ext(job, COMPACT_JSON)),
                          NULL);
    json_object_put(job);
    return status;
}

int pgjobq_unschedule(pgjobq *q, const char *name)
{
    if (enter_with_name(q, name) < 0)
        return PGJOBQ_REFUSED;
    return pjq_call(q, "select pgjobq.unschedule($1)", PARAMS(name), NULL);
}

int pgjobq_run_schedule(pgjobq *q, const char *name, int64_t *id)
{
    if (enter_with_name(q, name) < 0)
        return PGJOBQ_REFUSED;
    return pjq_call(q, "select pgjobq.run_schedule($1)", PARAMS(name), id);
}
