#include "job/duration.h"

#include <string.h>
#include <strings.h>

enum { LONGEST_BACKOFF = 1024 };

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}, {"d", 86400000}, {"", 1000}};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Not strtod(), which follows the locale. */
static const char *read_number(const char *text, double *number)
{
    const char *start = text;
    for (*number = 0; *text >= '0' && *text <= '9'; text++)
        *number = *number * 10 + (*text - '0');
    if (*text == '.' && text[1] >= '0' && text[1] <= '9') {
        double place = 1;
        for (text++; *text >= '0' && *text <= '9'; text++) {
            place /= 10;
            *number += place * (*text - '0');
        }
    }
    return text == start ? NULL : text;
}

/* Returns what follows the duration, or NULL if there is none. */
static const char *read_duration(const char *text, int64_t *ms)
{
    double number;
    text = read_number(skip_spaces(text), &number);
    if (!text)
        return NULL;
    text = skip_spaces(text);

    size_t unit = 0;
    while (strncasecmp(text, units[unit].name, strlen(units[unit].name)) != 0)
        unit++;
    number *= (double)units[unit].ms;
    if (number > (double)LONGEST_MS)
        return NULL;
    /* Zero often means "no limit", so nothing else may round to it. */
    *ms = number > 0 && number < 1 ? 1 : (int64_t)(2 * number + 1) / 2;
    return skip_spaces(text + strlen(units[unit].name));
}

int pgjobq_parse_duration(const char *text, int64_t *ms)
{
    int64_t value = 0;
    const char *rest = text ? read_duration(text, &value) : NULL;
    if (!rest || *rest)
        return PGJOBQ_REFUSED;
    if (ms)
        *ms = value;
    return PGJOBQ_OK;
}

int pjq_check_duration(struct error *error, const char *what, int64_t ms)
{
    if (ms < 0 || ms > LONGEST_MS)
        return pjq_fail(error, PGJOBQ_REFUSED, "%s is %lld ms; it must be from 0 to 100 years",
                        what, (long long)ms);
    return PGJOBQ_OK;
}

int pjq_check_backoff(struct error *error, const char *backoff)
{
    if (!backoff)
        return PGJOBQ_OK;
    if (strnlen(backoff, LONGEST_BACKOFF + 1) > LONGEST_BACKOFF)
        return pjq_fail(error, PGJOBQ_REFUSED, "backoff is over %d bytes", LONGEST_BACKOFF);

    int64_t ms;
    const char *rest = read_duration(backoff, &ms);
    while (rest && *rest == ',')
        rest = read_duration(rest + 1, &ms);
    if (!rest || *rest)
        return pjq_fail(error, PGJOBQ_REFUSED,
                        "backoff \"%s\" is not a list of durations, such as \"10s,1m\"", backoff);
    return PGJOBQ_OK;
}

int64_t pjq_backoff_ms(const char *backoff, int errors)
{
    int64_t ms = 0;
    const char *rest = backoff ? read_duration(backoff, &ms) : NULL;
    while (--errors > 0 && rest && *rest == ',')
        rest = read_duration(rest + 1, &ms);
    return ms;
}
