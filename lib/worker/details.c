#include "worker/details.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct details {
    int count;
    char texts[]; /* keys and values in turn, each ended by a NUL */
};

/* Returns what follows the string. The server writes \u only for control characters. */
static const char *copy_string(const char *from, char **to)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    for (from++; *from != '"'; from++) {
        char c = *from;
        if (c == '\\' && *++from == 'u') {
            from += 4;
            c = (char)strtol((char[]){from[-1], from[0], '\0'}, NULL, 16);
        } else if (c == '\\') {
            const char *letter = strchr(letters, *from);
            c = *(letter ? &controls[letter - letters] : from);
        }
        *(*to)++ = c;
    }
    return from + 1;
}

/* Returns what follows the key or value, which may be a nested one. */
static const char *copy_text(const char *from, char **to)
{
    if (*from == '"')
        return copy_string(from, to);
    if (*from != '{' && *from != '[') {
        size_t length = strcspn(from, " ,}]");
        if (*from != 'n')
            *to = mempcpy(*to, from, length);
        return from + length;
    }
    int depth = 0;
    do {
        char *ignored = *to;
        depth += (*from == '{' || *from == '[') - (*from == '}' || *from == ']');
        from = *from == '"' ? copy_string(from, &ignored) : from + 1;
    } while (depth > 0);
    return from;
}

struct details *pjq_details_parse(const char *json)
{
    struct details *details = malloc(sizeof *details + strlen(json));
    if (!details)
        return NULL;
    details->count = 0;
    if (*json++ != '{')
        return details;
    for (char *to = details->texts; *(json += strspn(json, " :,")) != '}'; details->count++) {
        json = copy_text(json, &to);
        *to++ = '\0';
    }
    return details;
}

const char *pjq_details_text(const struct details *details, const char *key)
{
    const char *text = details ? details->texts : NULL;
    for (int i = 0; details && i < details->count; i += 2) {
        const char *value = text + strlen(text) + 1;
        if (strcmp(text, key) == 0)
            return *value ? value : NULL;
        text = value + strlen(value) + 1;
    }
    return NULL;
}

int64_t pjq_details_int(const struct details *details, const char *key)
{
    const char *text = pjq_details_text(details, key);
    return !text ? 0 : *text == 't' ? 1 : strtoll(text, NULL, 10);
}

/* In SQL a limit of 0 is none, and here 0 is "not given". */
static int count_limit(const struct details *details, const char *key)
{
    int64_t count = pjq_details_int(details, key);
    return count > 0                        ? (int)MIN(count, INT32_MAX)
           : pjq_details_text(details, key) ? PGJOBQ_UNLIMITED
                                            : 0;
}

static int64_t time_limit(const struct details *details, const char *key)
{
    const char *seconds = pjq_details_text(details, key);
    int64_t ms = 0;
    return !seconds                                                     ? 0
           : pgjobq_parse_duration(seconds, &ms) == PGJOBQ_OK && ms > 0 ? ms
                                                                        : PGJOBQ_UNLIMITED;
}

struct policy pjq_details_read(const struct details *details, struct run *run)
{
    if (!details)
        return (struct policy){0};

    run->errors = (int)pjq_details_int(details, "errors");
    run->losses = (int)pjq_details_int(details, "losses");
    if (pjq_details_text(details, "started_at"))
        run->first_started_ms = pjq_details_int(details, "started_at");

    struct policy policy = {.tries = count_limit(details, "tries"),
                            .backoff = pjq_details_text(details, "backoff"),
                            .retry_for_ms = time_limit(details, "retry_for"),
                            .max_exceptions = count_limit(details, "max_exceptions"),
                            .timeout_ms = time_limit(details, "timeout")};
    if (pjq_details_text(details, "retry_until"))
        policy.retry_until_ms = MAX(pjq_details_int(details, "retry_until"), 1);
    if (pjq_details_text(details, "fail_on_timeout"))
        policy.fail_on_timeout = pjq_details_int(details, "fail_on_timeout") ? 1 : -1;
    return policy;
}
