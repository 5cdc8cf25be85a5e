#include "worker/details.h"

#include "job/duration.h"

#include <math.h>
#include <sys/param.h>

static json_object *member(json_object *details, const char *key)
{
    return details ? json_object_object_get(details, key) : NULL;
}

int64_t pjq_details_int(json_object *details, const char *key)
{
    return json_object_get_int64(member(details, key));
}

const char *pjq_details_text(json_object *details, const char *key)
{
    return json_object_get_string(member(details, key));
}

/* In SQL a limit of 0 is none, and here 0 is "not given". */
static int64_t limit(json_object *details, const char *key, double scale, int64_t largest)
{
    json_object *value = member(details, key);
    double scaled = fmin(json_object_get_double(value) * scale, (double)largest);
    return !value ? 0 : scaled > 0 ? llround(fmax(scaled, 1)) : PGJOBQ_UNLIMITED;
}

struct policy pjq_details_read(json_object *details, struct run *run)
{
    if (!details)
        return (struct policy){0};

    run->errors = (int)pjq_details_int(details, "errors");
    run->losses = (int)pjq_details_int(details, "losses");
    if (member(details, "started_at"))
        run->first_started_ms = pjq_details_int(details, "started_at");

    json_object *fail_on_timeout = member(details, "fail_on_timeout");
    json_object *retry_until = member(details, "retry_until");
    return (struct policy){
        .tries = (int)limit(details, "tries", 1, INT32_MAX),
        .backoff = pjq_details_text(details, "backoff"),
        .retry_for_ms = limit(details, "retry_for", 1000, LONGEST_MS),
        .retry_until_ms = retry_until ? MAX(json_object_get_int64(retry_until), 1) : 0,
        .max_exceptions = (int)limit(details, "max_exceptions", 1, INT32_MAX),
        .timeout_ms = limit(details, "timeout", 1000, LONGEST_MS),
        .fail_on_timeout = !fail_on_timeout                           ? 0
                           : json_object_get_boolean(fail_on_timeout) ? 1
                                                                      : -1,
    };
}
