#include "common/flag_value.h"

#include "common/report.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pgjobq.h>
#include <stdlib.h>
#include <string.h>

static bool read_digits(const char *text, int64_t *number)
{
    char *end;

    errno = 0;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && errno == 0;
}

static const char *read_number(enum flag_kind kind, const char *text, void *variable, size_t size)
{
    int64_t number;

    if (!read_digits(text, &number) || (number == 0 && kind == FLAG_COUNT))
        return kind == FLAG_COUNT ? "a whole number from 1" : "a whole number from 0";
    if (size == sizeof(int) && number > INT_MAX)
        return "a number up to 2147483647";
    if (number == 0 && kind == FLAG_LIMIT)
        number = PGJOBQ_UNLIMITED;
    if (size == sizeof(int))
        *(int *)variable = (int)number;
    else
        *(int64_t *)variable = number;
    return NULL;
}

static const char *read_duration(enum flag_kind kind, const char *text, int64_t *ms)
{
    if (pgjobq_parse_duration(text, ms) < 0)
        return "seconds, or a number with a unit (250ms, 10m, 2h, 7d)";
    if (*ms == 0 && kind == FLAG_PERIOD)
        return "a duration above 0";
    if (*ms == 0 && kind == FLAG_TIMEOUT)
        *ms = PGJOBQ_UNLIMITED;
    return NULL;
}

static bool is_backoff(const char *text)
{
    char *copy = allocated(strdup(text)), *rest = copy;
    bool valid = true;

    for (int64_t ms; valid && rest;)
        valid = pgjobq_parse_duration(strsep(&rest, ","), &ms) == PGJOBQ_OK;
    free(copy);
    return valid;
}

/* Returns what follows the time of day, which may be left out. */
static const char *read_time_of_day(const char *text, struct tm *fields)
{
    const char *rest = *text && strchr("Tt ", *text) ? strptime(text + 1, "%H:%M", fields) : text;

    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", fields);
    if (rest && *rest == '.') {
        size_t digits = strspn(++rest, "0123456789");
        /* Rounded up, so that nothing starts before its time. */
        fields->tm_sec += strspn(rest, "0") < digits;
        rest += digits;
    }
    return rest;
}

static bool read_time(const char *text, time_t *when)
{
    struct tm fields = {.tm_isdst = -1}, zone = {0};
    int64_t seconds;

    if (*text == '@' && read_digits(text + 1, &seconds))
        return (*when = seconds) > 0;
    const char *rest = strptime(text, "%Y-%m-%d", &fields);
    struct tm day = fields;
    timegm(&day); /* turns 30 February into March */
    if (!rest || day.tm_mon != fields.tm_mon || !(rest = read_time_of_day(rest, &fields)))
        return false;
    if (!*rest)
        return (*when = mktime(&fields)) > 0;
    rest = strcmp(rest, " UTC") == 0 ? "" : strptime(rest, "%z", &zone);
    return rest && !*rest && (*when = timegm(&fields) - zone.tm_gmtoff) > 0;
}

static void append_text(struct texts *texts, const char *text)
{
    texts->items = allocated(reallocarray(texts->items, texts->count + 1, sizeof *texts->items));
    texts->items[texts->count++] = text;
}

const char *read_flag_value(enum flag_kind kind, const char *text, void *variable, size_t size)
{
    switch (kind) {
    case FLAG_SWITCH:
        *(bool *)variable = true;
        return text ? "no value" : NULL;
    case FLAG_TEXT:
        *(const char **)variable = text;
        return NULL;
    case FLAG_TEXTS:
        append_text(variable, text);
        return NULL;
    case FLAG_COUNT:
    case FLAG_NUMBER:
    case FLAG_LIMIT:
        return read_number(kind, text, variable, size);
    case FLAG_DURATION:
    case FLAG_PERIOD:
    case FLAG_TIMEOUT:
        return read_duration(kind, text, variable);
    case FLAG_BACKOFF:
        *(const char **)variable = text;
        return is_backoff(text) ? NULL : "durations with commas between them (10s,1m)";
    case FLAG_TIME:
        break;
    }
    return read_time(text, variable) ? NULL : "a time after 1970, such as 2030-01-31T09:00:00Z";
}
