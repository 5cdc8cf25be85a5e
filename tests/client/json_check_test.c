#include "db/json_check.h"
#include "support/support.h"

static const char *fault_in(const char *text)
{
    struct error error;
    return pjq_json_check(text, strlen(text), &error) < 0 ? formatted("%s", error.text) : "";
}

static const struct {
    const char *text, *fault;
} faulty[] = {
    {"", "byte 1: the text ends"},
    {"{\"a\":1", "byte 7: expected ',' or '}'"},
    {"[1,]", "byte 4: expected a value"},
    {"[1}", "byte 3: expected ',' or ']'"},
    {"{'a':1}", "byte 2: expected a key in double quotes"},
    {"{\"a\" 1}", "byte 6: expected ':'"},
    {"{} {}", "byte 4: more text"},
    {"[NaN]", "byte 2: JSON has no NaN"},
    {"01", "byte 1: a number cannot have a leading zero"},
    {"1.", "byte 3: expected a digit"},
    {"1e131072", "byte 1: a number may have 131072 digits"},
    {"\"a\\u0000\"", "byte 3: PostgreSQL cannot store \\u0000"},
    {"\"\\ud83d\"", "byte 2: lone surrogate"},
    {"\"\\ude00\\ud83d\"", "byte 2: lone surrogate"},
    {"\"\\u12\"", "byte 2: \\u needs four hex digits"},
    {"\"\\x\"", "byte 2: unknown escape"},
    {"\"a\nb\"", "byte 3: a control character"},
    {"\"\xc0\xaf\"", "byte 2: broken UTF-8"},
    {"[\"abc", "byte 2: the string is never closed"},
};

TEST_EACH(fault_is_named_with_its_place, faulty)
{
    assert_contains(fault_in(faulty[_i].text), faulty[_i].fault);
}

TEST(depth_is_limited)
{
    ck_assert_str_eq(fault_in(formatted("%s%s", repeated("[", 256), repeated("]", 256))), "");
    assert_contains(fault_in(repeated("[", 257)), "byte 257: nested deeper than the limit of 256");
}

TEST(size_is_limited)
{
    ck_assert_str_eq(fault_in(formatted("\"%s\"", repeated("x", PGJOBQ_MAX_PAYLOAD - 2))), "");
    assert_contains(fault_in(formatted("\"%s\"", repeated("x", PGJOBQ_MAX_PAYLOAD - 1))), "16 MiB");
}

TEST(exponents_cannot_smuggle_in_a_huge_payload)
{
    assert_contains(fault_in(formatted("[%s0]", repeated("1e100000,", 200))), "16 MiB");
}

static void assert_server_agrees(const char *text)
{
    PGresult *result =
        PQexecParams(db(), "select $1::jsonb is null", 1, NULL, &text, NULL, NULL, 0);
    const char *fault = fault_in(text);
    ck_assert_msg((PQresultStatus(result) == PGRES_TUPLES_OK) == !*fault,
                  "%.200s: we say \"%s\", the server \"%.200s\"", text, fault,
                  PQresultErrorMessage(result));
    PQclear(result);
}

static const char *const edges[] = {"1e131071",         "1e131072",
                                    "10e131071",        "0.001e131074",
                                    "0.001e131075",     "1e-16383",
                                    "1e-16384",         "1.0e-16383",
                                    "0e-16384",         "0e1073741822",
                                    "0e1073741824",     "0.0e99999999999999999999",
                                    "1e00000000001",    "-0",
                                    "\xef\xbb\xbf{}",   "\"\x7f\"",
                                    "\"\xed\xa0\x80\"", "\"\xf4\x90\x80\x80\""};

static const char *const seeds[] = {
    "{\"a\": [1, -2.50e+3, true, false, null], \"b\": {\"c\": {}}, \"\": []}",
    "[\"\\ud83d\\ude00\", \"\\u00e9\\n\\\\\\/\", \"é€😀\"]", "-0.0010E-16379", "120.5e131068",
    " \"\\u0001\"\r\n"};

static const char *const pieces[] = {"",     "",     "{",    "}",    "[",  "]",    ",",      ":",
                                     "\"",   "\\",   "\\u",  "d8",   "DC", "00",   "0",      "1",
                                     "9",    "-",    "+",    ".",    "e",  " ",    "\t",     "\f",
                                     "\x01", "\x80", "\xe2", "\xf0", "é",  "null", "\"k\":", "NaN"};

static const char *mutated(const char *text, unsigned *seed)
{
    int length = (int)strlen(text), at = rand_r(seed) % (length + 1);
    int cut = at < length ? rand_r(seed) % 2 : 0;
    return formatted("%.*s%s%s", at, text, pieces[rand_r(seed) % COUNT(pieces)], text + at + cut);
}

DB_TEST(accepts_just_what_the_server_does)
{
    sql("set log_min_messages = fatal");
    for (int i = 0; i < COUNT(edges); i++)
        assert_server_agrees(edges[i]);
    for (int i = 0; i < COUNT(faulty); i++)
        assert_server_agrees(faulty[i].text);

    unsigned seed = 1;
    for (int i = 0; i < 6000; i++) {
        const char *text = mutated(seeds[i % COUNT(seeds)], &seed);
        assert_server_agrees(i % 3 ? text : mutated(text, &seed));
    }
}
