/* Parsing with json-c, which would clamp an integer beyond 64 bits in silence. jsonb
 * makes such integers out of numbers like 1e30, so they are turned into doubles first. */
#include "db/json_parse.h"

#include <stdlib.h>
#include <string.h>

enum { WRAPPING_DEPTH = 16 };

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

json_tokener *pjq_json_tokener(void)
{
    return json_tokener_new_ex(PGJOBQ_MAX_DEPTH + WRAPPING_DEPTH);
}

int pjq_json_parse(json_tokener *tokener, const char *text, json_object **value,
                   struct error *error)
{
    json_tokener *used = tokener ? tokener : pjq_json_tokener();
    bool wide = after_wide_integer(text);
    char *widened = wide ? widen_integers(text) : NULL;
    int status = PGJOBQ_OK;

    *value = NULL;
    if (!used || (wide && !widened)) {
        status = pjq_fail(error, PGJOBQ_REFUSED, "out of memory");
    } else {
        json_tokener_reset(used);
        *value = json_tokener_parse_ex(used, wide ? widened : text, -1);
        if (json_tokener_get_error(used) != json_tokener_success)
            status = pjq_fail(error, PGJOBQ_REFUSED, "json-c cannot parse it: %s",
                              json_tokener_error_desc(json_tokener_get_error(used)));
    }
    free(widened);
    if (used && !tokener)
        json_tokener_free(used);
    return status;
}
