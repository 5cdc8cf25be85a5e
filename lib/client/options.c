#include "client/options.h"

#include "db/json_check.h"
#include "db/text.h"
#include "job/duration.h"
#include "job/sized.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The last day of the year 9999. A later time is most likely in milliseconds. */
#define LATEST_TIME INT64_C(253402214400)

enum kind { NAME, BACKOFF, COUNT, DURATION, TIME, ID, FLAG };

#define AT(field) offsetof(pgjobq_job_options, field)

static const struct option {
    const char *name;
    size_t offset;
    enum kind kind;
    bool may_be_unlimited; /* which SQL writes as 0 */
} table[] = {{"queue", AT(queue), NAME, false},
             {"delay", AT(delay_ms), DURATION, false},
             {"run_at", AT(run_at), TIME, false},
             {"tries", AT(tries), COUNT, true},
             {"backoff", AT(backoff), BACKOFF, false},
             {"retry_for", AT(retry_for_ms), DURATION, true},
             {"retry_until", AT(retry_until), TIME, false},
             {"max_exceptions", AT(max_exceptions), COUNT, true},
             {"timeout", AT(timeout_ms), DURATION, true},
             {"fail_on_timeout", AT(fail_on_timeout), FLAG, false},
             {"batch_id", AT(batch_id), ID, false},
             {"unique_key", AT(unique_key), NAME, false},
             {"unique_until_started", AT(unique_until_started), FLAG, false},
             {"debounce_key", AT(debounce_key), NAME, false},
             {"debounce_max", AT(debounce_max_ms), DURATION, false},
             {"overlap_key", AT(overlap_key), NAME, false},
             {"overlap_ordered", AT(overlap_ordered), FLAG, false},
             {"limiter", AT(limiter), NAME, false},
             {"limiter_key", AT(limiter_key), NAME, false},
             {"keep_for", AT(keep_for_ms), DURATION, false},
             {"no_notify", AT(no_notify), FLAG, false},
             {0}};

/* One of the two is set, unless the option was left out. */
struct value {
    const char *text;
    int64_t number;
};

static struct value value_of(const pgjobq_job_options *options, const struct option *option)
{
    const void *field = (const char *)options + option->offset;
    switch (option->kind) {
    case NAME:
    case BACKOFF:
        return (struct value){.text = *(const char *const *)field};
    case COUNT:
        return (struct value){.number = *(const int *)field};
    case TIME:
        return (struct value){.number = *(const time_t *)field};
    case FLAG:
        return (struct value){.number = *(const bool *)field};
    default:
        return (struct value){.number = *(const int64_t *)field};
    }
}

int pjq_check_optional_name(pgjobq *q, const char *what, const char *name)
{
    return name ? pjq_check_name(&q->error, what, name) : PGJOBQ_OK;
}

int pjq_check_payload(pgjobq *q, const char *payload)
{
    if (payload && pjq_json_check(payload, strnlen(payload, PGJOBQ_MAX_PAYLOAD + 1), &q->error) < 0)
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "payload: %s", q->error.text);
    return PGJOBQ_OK;
}

static int check_option(pgjobq *q, const struct option *option, struct value value)
{
    if (option->kind == NAME)
        return pjq_check_optional_name(q, option->name, value.text);
    if (option->kind == BACKOFF)
        return pjq_check_backoff(&q->error, value.text);
    if (value.number == PGJOBQ_UNLIMITED && option->may_be_unlimited)
        return PGJOBQ_OK;
    if (option->kind == DURATION)
        return pjq_check_duration(&q->error, option->name, value.number);
    if (value.number < 0)
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "%s is %" PRId64 "; it cannot be negative",
                        option->name, value.number);
    if (option->kind == TIME && value.number > LATEST_TIME)
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "%s is %" PRId64 ", after the year 9999; it counts seconds since 1970",
                        option->name, value.number);
    return PGJOBQ_OK;
}

static const char *conflict_in(const pgjobq_job_options *options)
{
    if (options->delay_ms && options->run_at)
        return "give delay or run_at, not both";
    if (options->unique_key && options->debounce_key)
        return "give unique_key or debounce_key, not both";
    if (options->debounce_max_ms && !options->debounce_key)
        return "debounce_max needs a debounce_key";
    if (options->overlap_ordered && !options->overlap_key)
        return "overlap_ordered needs an overlap_key";
    if (options->limiter_key && !options->limiter)
        return "limiter_key needs a limiter";
    return NULL;
}

int pjq_read_job_options(pgjobq *q, const char *type, const pgjobq_job_options *given,
                         pgjobq_job_options *options)
{
    if (pjq_check_name(&q->error, "type", type) < 0 ||
        pjq_read_sized(options, sizeof *options, given, &q->error) < 0)
        return PGJOBQ_REFUSED;
    for (const struct option *option = table; option->name; option++)
        if (check_option(q, option, value_of(options, option)) < 0)
            return PGJOBQ_REFUSED;
    if (conflict_in(options))
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "%s", conflict_in(options));

    const struct type *registered = pjq_registry_find(q->registry, type);
    if (registered && !options->queue)
        options->queue = registered->queue;
    return PGJOBQ_OK;
}

bool pjq_has_only_queue(const pgjobq_job_options *options)
{
    for (const struct option *option = table; option->name; option++) {
        struct value value = value_of(options, option);
        if (option->offset != AT(queue) && (value.text || value.number))
            return false;
    }
    return true;
}

static json_object *json_of(enum kind kind, struct value value)
{
    int64_t number = value.number == PGJOBQ_UNLIMITED ? 0 : value.number;
    char text[32];
    struct tm fields;

    switch (kind) {
    case NAME:
    case BACKOFF:
        return json_object_new_string(value.text);
    case DURATION:
        snprintf(text, sizeof text, "%" PRId64 ".%03d", number / 1000, (int)(number % 1000));
        return number % 1000 ? json_object_new_double_s((double)number / 1000, text)
                             : json_object_new_int64(number / 1000);
    case TIME:
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){number}, &fields));
        return json_object_new_string(text);
    case FLAG:
        return json_object_new_boolean(true);
    default:
        return json_object_new_int64(number);
    }
}

json_object *pjq_job_options_json(const pgjobq_job_options *options)
{
    json_object *object = json_object_new_object();
    for (const struct option *option = table; object && option->name; option++) {
        struct value value = value_of(options, option);
        if (!value.text && !value.number)
            continue;
        json_object *json = json_of(option->kind, value);
        if (!json || json_object_object_add(object, option->name, json) < 0) {
            json_object_put(json);
            json_object_put(object);
            return NULL;
        }
    }
    return object;
}

const char *pjq_other_connection(const pgjobq *q, const char *type)
{
    const struct type *registered = pjq_registry_find(q->registry, type);
    const char *connection = registered ? registered->connection : NULL;
    return connection && q->conninfo && strcmp(connection, q->conninfo) == 0 ? NULL : connection;
}

int pjq_check_local_job(pgjobq *q, const char *type, const char *payload,
                        const pgjobq_job_options *given, json_object **json)
{
    pgjobq_job_options options;
    if (pjq_read_job_options(q, type, given, &options) < 0 || pjq_check_payload(q, payload) < 0)
        return PGJOBQ_REFUSED;
    if (pjq_other_connection(q, type))
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "type \"%s\" is routed to another connection, so it cannot be used here",
                        type);
    *json = pjq_job_options_json(&options);
    return *json ? PGJOBQ_OK : pjq_out_of_memory(q);
}
