/* The parts of bin/common that need no process. */
#include "common/flag_value.h"
#include "common/report.h"
#include "common/safe_text.h"
#include "support/support.h"

#include <stdio.h>

const char program_name[] = "common_test";

static const char *printed(void (*print)(FILE *, const char *), const char *text)
{
    char *result;
    size_t length;
    FILE *out = open_memstream(&result, &length);

    print(out, text);
    fclose(out);
    return kept(result);
}

static const char *const escapes[][2] = {
    {"é 漢 😀 \"%s\" \\", "é 漢 😀 \"%s\" \\"},
    {"a\nb\r\tc", "a\\nb\\r\\tc"},
    {"\033[2J\a\177", "\\u001b[2J\\u0007\\u007f"},
    {"\xc2\x9b", "\\u009b"},
    {"\u202e\u202c", "\\u202e\\u202c"},
    {"\x9b", "\ufffd"},
    {"\xc0\x8a", "\ufffd\ufffd"},
    {"\xed\xa0\x80", "\ufffd\ufffd\ufffd"},
    {"cut \xe6\xbc", "cut \ufffd\ufffd"},
};

TEST_EACH(unsafe_text_is_escaped, escapes)
{
    ck_assert_str_eq(printed(print_safely, escapes[_i][0]), escapes[_i][1]);
}

TEST(any_bytes_give_a_valid_json_string)
{
    unsigned seed = 1;
    pgjobq *q;

    pgjobq_open(&q, "null:", NULL);
    for (int round = 0; round < 20000; round++) {
        char bytes[9] = "";
        for (size_t i = 0; i < sizeof bytes - 1; i++)
            bytes[i] = (char)rand_r(&seed);
        if (pgjobq_check_payload(q, printed(print_json_string, bytes)) != PGJOBQ_OK)
            ck_abort_msg("round %d: %s", round, pgjobq_error(q));
    }
    pgjobq_close(q);
}

#define REFUSED INT64_MIN

static const struct {
    enum flag_kind kind;
    const char *text;
    int64_t value;
} values[] = {
    {FLAG_COUNT, "7", 7},
    {FLAG_COUNT, "0", REFUSED},
    {FLAG_COUNT, "-1", REFUSED},
    {FLAG_COUNT, "7x", REFUSED},
    {FLAG_COUNT, "", REFUSED},
    {FLAG_COUNT, "9223372036854775808", REFUSED},
    {FLAG_NUMBER, "0", 0},
    {FLAG_LIMIT, "0", PGJOBQ_UNLIMITED},
    {FLAG_DURATION, "1.5", 1500},
    {FLAG_DURATION, "0", 0},
    {FLAG_DURATION, "soon", REFUSED},
    {FLAG_PERIOD, "0", REFUSED},
    {FLAG_TIMEOUT, "0s", PGJOBQ_UNLIMITED},
    {FLAG_TIME, "2030-01-31T09:00:00Z", 1896080400},
    {FLAG_TIME, "2030-01-31 10:30+01:30", 1896080400},
    {FLAG_TIME, "2030-01-31 08:59:59.25+00", 1896080400},
    {FLAG_TIME, "2030-01-31 09:00:00.000 UTC", 1896080400},
    {FLAG_TIME, "2030-01-31 11:00", 1896080400},
    {FLAG_TIME, "2030-01-31", 1896040800},
    {FLAG_TIME, "@1896080400", 1896080400},
    {FLAG_TIME, "2030-02-30", REFUSED},
    {FLAG_TIME, "2030-01-31T25:00", REFUSED},
    {FLAG_TIME, "2030-01-31 09:00 PM", REFUSED},
    {FLAG_TIME, "31-01-30", REFUSED},
    {FLAG_TIME, "tomorrow", REFUSED},
};

TEST_EACH(flag_values_are_read_or_refused, values)
{
    int64_t value;

    setenv("TZ", "EET-2", 1);
    if (read_flag_value(values[_i].kind, values[_i].text, &value, sizeof value))
        value = REFUSED;
    ck_assert_int_eq(value, values[_i].value);
}
