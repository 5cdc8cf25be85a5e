#include "db/json_check.h"

#include "db/text.h"

#include <string.h>

/* The range of PostgreSQL's numeric type, in which jsonb keeps numbers. */
enum { MAX_WHOLE_DIGITS = 131072, MAX_FRACTION_DIGITS = 16383, MAX_EXPONENT = INT32_MAX / 2 - 1 };

enum { END = -1 };

struct scan {
    const char *at, *end;
    int64_t room; /* bytes that exponents may still add, since jsonb writes 1e30 out in full */
    const char *fault;
};

static bool fail(struct scan *scan, const char *place, const char *fault)
{
    scan->at = place;
    scan->fault = fault;
    return false;
}

static int peek(const struct scan *scan)
{
    return scan->at < scan->end ? (unsigned char)*scan->at : END;
}

static bool take(struct scan *scan, int wanted)
{
    if (peek(scan) != wanted)
        return false;
    scan->at++;
    return true;
}

static bool take_word(struct scan *scan, const char *word)
{
    size_t length = strlen(word);

    if ((size_t)(scan->end - scan->at) < length || memcmp(scan->at, word, length) != 0)
        return false;
    scan->at += length;
    return true;
}

static int64_t take_run(struct scan *scan, int lowest, int highest)
{
    const char *start = scan->at;

    while (peek(scan) >= lowest && peek(scan) <= highest)
        scan->at++;
    return scan->at - start;
}

static void skip_space(struct scan *scan)
{
    for (int c = peek(scan); c == ' ' || c == '\n' || c == '\r' || c == '\t'; c = peek(scan))
        scan->at++;
}

/* The value of four hex digits, or -1. */
static int take_code_unit(struct scan *scan)
{
    int unit = 0;

    for (int i = 0; i < 4; i++, scan->at++) {
        int c = peek(scan), lower = c | 0x20;

        if (c >= '0' && c <= '9')
            unit = unit * 16 + (c - '0');
        else if (lower >= 'a' && lower <= 'f')
            unit = unit * 16 + (lower - 'a' + 10);
        else
            return -1;
    }
    return unit;
}

static bool scan_escape(struct scan *scan)
{
    const char *start = scan->at++;

    if (peek(scan) > 0 && strchr("\"\\/bfnrt", peek(scan))) {
        scan->at++;
        return true;
    }
    if (!take(scan, 'u'))
        return fail(scan, start, "unknown escape");

    int unit = take_code_unit(scan);
    if (unit < 0)
        return fail(scan, start, "\\u needs four hex digits");
    if (unit == 0)
        return fail(scan, start, "PostgreSQL cannot store \\u0000");
    if (unit < 0xd800 || unit > 0xdfff)
        return true;

    int second = unit < 0xdc00 && take_word(scan, "\\u") ? take_code_unit(scan) : -1;
    return (second >= 0xdc00 && second <= 0xdfff) || fail(scan, start, "lone surrogate");
}

static bool scan_string(struct scan *scan)
{
    const char *start = scan->at++;

    for (;;) {
        int c = peek(scan);

        if (c >= 0x80) {
            size_t length = pjq_utf8_length(scan->at, (size_t)(scan->end - scan->at));
            if (length == 0)
                return fail(scan, scan->at, "broken UTF-8");
            scan->at += length;
        } else if (c == '\\') {
            if (!scan_escape(scan))
                return false;
        } else if (c >= ' ') {
            scan->at++;
            if (c == '"')
                return true;
        } else if (c == END) {
            return fail(scan, start, "the string is never closed");
        } else {
            return fail(scan, scan->at, "a control character in a string must be escaped");
        }
    }
}

/* Stops growing once it is out of range. */
static bool scan_exponent(struct scan *scan, int64_t *exponent)
{
    bool negative = !take(scan, '+') && take(scan, '-');
    const char *digit = scan->at;

    if (take_run(scan, '0', '9') == 0)
        return fail(scan, scan->at, "expected a digit");
    for (; digit < scan->at && *exponent <= MAX_EXPONENT; digit++)
        *exponent = *exponent * 10 + (*digit - '0');
    if (negative)
        *exponent = -*exponent;
    return true;
}

static bool scan_number(struct scan *scan)
{
    const char *start = scan->at;
    int64_t fraction = 0, exponent = 0;

    bool negative = take(scan, '-');
    bool zero = take(scan, '0');
    int64_t whole = take_run(scan, '0', '9'); /* digits from the first that is not 0 to the point */
    if (zero && whole > 0)
        return fail(scan, start, "a number cannot have a leading zero");
    if (!zero && whole == 0)
        return fail(scan, scan->at, "expected a digit");

    if (take(scan, '.')) {
        int64_t zeros = take_run(scan, '0', '0');
        fraction = zeros + take_run(scan, '0', '9');
        if (fraction == 0)
            return fail(scan, scan->at, "expected a digit");
        if (zero)
            whole = -zeros;
        zero = zero && zeros == fraction;
    }
    if ((take(scan, 'e') || take(scan, 'E')) && !scan_exponent(scan, &exponent))
        return false;

    whole = zero || whole + exponent < 1 ? 1 : whole + exponent;
    fraction = fraction < exponent ? 0 : fraction - exponent;
    if (whole > MAX_WHOLE_DIGITS || fraction > MAX_FRACTION_DIGITS || exponent > MAX_EXPONENT)
        return fail(scan, start,
                    "a number may have 131072 digits before the point and 16383 after");

    scan->room -= negative + whole + (fraction > 0) + fraction - (scan->at - start);
    return scan->room >= 0 ||
           fail(scan, start, "over the limit of 16 MiB with numbers written out");
}

static bool scan_key(struct scan *scan)
{
    skip_space(scan);
    if (peek(scan) != '"')
        return fail(scan, scan->at, "expected a key in double quotes");
    if (!scan_string(scan))
        return false;
    skip_space(scan);
    return take(scan, ':') || fail(scan, scan->at, "expected ':'");
}

static bool scan_scalar(struct scan *scan)
{
    const char *start = scan->at;
    int c = peek(scan);

    if (c == '"')
        return scan_string(scan);
    if (c == '-' || (c >= '0' && c <= '9'))
        return scan_number(scan);
    if (take_word(scan, "true") || take_word(scan, "false") || take_word(scan, "null"))
        return true;
    if (take_word(scan, "NaN") || take_word(scan, "Infinity"))
        return fail(scan, start, "JSON has no NaN or Infinity");
    return fail(scan, start,
                c == END ? "the text ends where a value should be" : "expected a value");
}

/* A loop and not a recursion, so that it is safe on a thread with a small stack. */
static bool scan_document(struct scan *scan)
{
    char closers[PGJOBQ_MAX_DEPTH];
    size_t depth = 0;

    do {
        if (depth > 0 && closers[depth - 1] == '}' && !scan_key(scan))
            return false;
        skip_space(scan);
        if (peek(scan) == '[' || peek(scan) == '{') {
            if (depth == PGJOBQ_MAX_DEPTH)
                return fail(scan, scan->at, "nested deeper than the limit of 256");
            closers[depth++] = *scan->at++ == '[' ? ']' : '}';
            skip_space(scan);
            if (peek(scan) != closers[depth - 1])
                continue;
        } else if (!scan_scalar(scan)) {
            return false;
        }
        for (skip_space(scan); depth > 0 && take(scan, closers[depth - 1]); skip_space(scan))
            depth--;
        if (depth > 0 && !take(scan, ','))
            return fail(scan, scan->at,
                        closers[depth - 1] == ']' ? "expected ',' or ']'" : "expected ',' or '}'");
    } while (depth > 0);

    return peek(scan) == END || fail(scan, scan->at, "more text after the value");
}

int pjq_json_check(const char *text, size_t length, struct error *error)
{
    if (length > PGJOBQ_MAX_PAYLOAD)
        return pjq_fail(error, PGJOBQ_REFUSED, "JSON text is over the limit of 16 MiB (%d bytes)",
                        PGJOBQ_MAX_PAYLOAD);

    struct scan scan = {text, text + length, PGJOBQ_MAX_PAYLOAD - (int64_t)length, NULL};
    if (scan_document(&scan))
        return PGJOBQ_OK;
    return pjq_fail(error, PGJOBQ_REFUSED, "invalid JSON at byte %td: %s", scan.at - text + 1,
                    scan.fault);
}
