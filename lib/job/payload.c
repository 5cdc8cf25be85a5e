/* Parsing a payload with json-c, which would clamp an integer beyond 64 bits in silence. jsonb
 * makes such integers out of numbers like 1e30, so they are turned into doubles first. */
#include "job/job.h"

#include <stdlib.h>
#include <string.h>

static const char digits[] = "0123456789";
static const char lowest[] = "-9223372036854775808", highest[] = "9223372036854775807";

static bool is_wide_integer(const char *number, size_t length)
{
    const char *limit = *number == '-' ? lowest : highest;
    size_t limit_length = strlen(limit);
    if (length < limit_length || strspn(number + 1, digits) != length - 1)
        return false;
    return length > limit_length || memcmp(number, limit, length) > 0;
}

/* The place just past the next integer that is too wide, or NULL. */
static const char *after_wide_integer(const char *text)
{
    while ((text = strpbrk(text, "\"-0123456789"))) {
        if (*text == '"') {
            text = strpbrk(text + 1, "\"\\");
            while (text && *text == '\\')
                text = text[1] ? strpbrk(text + 2, "\"\\") : NULL;
            if (!text++)
                return NULL;
            continue;
        }
        size_t length = strspn(text, "0123456789+-.eE");
        if (is_wide_integer(text, length))
            return text + length;
        text += length;
    }
    return NULL;
}

/* The tokener takes text in pieces, but counts a number's parts only within one. */
static char *widen_integers(const char *text)
{
    size_t length = strlen(text);
    char *widened = malloc(length + 2 * (length / strlen(highest)) + 1);
    if (!widened)
        return NULL;
    char *to = widened;
    for (const char *end; (end = after_wide_integer(text)); text = end)
        to = stpcpy(mempcpy(to, text, (size_t)(end - text)), ".0");
    memcpy(to, text, strlen(text) + 1);
    return widened;
}

json_object *pgjobq_job_payload(pgjobq_job *job)
{
    if (job->parsed)
        return job->payload;
    job->parsed = true;

    char *widened = NULL;
    if (after_wide_integer(job->payload_text)) {
        widened = widen_integers(job->payload_text);
        if (!widened) {
            pgjobq_job_error(job, "out of memory for the payload");
            return NULL;
        }
    }
    json_tokener *tokener = job->context->tokener;
    json_tokener_reset(tokener);
    job->payload = json_tokener_parse_ex(tokener, widened ? widened : job->payload_text, -1);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    if (error != json_tokener_success)
        pgjobq_job_error(job, "the payload cannot be parsed: %s", json_tokener_error_desc(error));
    free(widened);
    return job->payload;
}
