/* The dispatcher's reading of JSON agrees with the server that writes it. */
#include "support/support.h"
#include "worker/details.h"

DB_TEST(members_are_read_as_the_server_reads_them)
{
    static const char *const values[] = {"12",
                                         "-0.25",
                                         "true",
                                         "\"null\"",
                                         "\"é \\\\ \\\" / \\b\\f\\n\\r\\t \\u0001 \\u001f } ,\"",
                                         "null",
                                         "[1, \"]\"]",
                                         "{\"b\": {\"z\": \"\\\"}\"}, \"c\": []}"};
    static const char *const builders[] = {"json_build_object", "jsonb_build_object"};
    for (int i = 0; i < 2 * COUNT(values); i++) {
        const char *value = literal(values[i / 2]);
        struct details *details = kept(pjq_details_parse(
            sql("select %s('a', 1, 'b', %s::jsonb, 'z', true)", builders[i % 2], value)));
        const char *text = pjq_details_text(details, "b");
        assert_sql(text ? text : "",
                   "select v #>> '{}' from cast(%s as jsonb) v"
                   " where jsonb_typeof(v) not in ('array', 'object')",
                   value);
        ck_assert(pjq_details_int(details, "a") == 1 && pjq_details_int(details, "z") == 1);
        ck_assert_ptr_null(pjq_details_text(details, "c"));
    }
}

static const char *const empty[] = {"{}", "[1]", "null", "\"a\""};

TEST_EACH(what_is_no_object_has_no_members, empty)
{
    ck_assert_ptr_null(pjq_details_text(kept(pjq_details_parse(empty[_i])), "a"));
}

TEST(zero_lifts_a_limit_and_seconds_become_milliseconds)
{
    struct run run = {0};
    struct policy policy = pjq_details_read(
        kept(pjq_details_parse("{\"tries\": 0, \"timeout\": 0.000001, \"retry_for\": 1.5,"
                               " \"losses\": 2, \"fail_on_timeout\": false}")),
        &run);
    ck_assert_int_eq(policy.tries, PGJOBQ_UNLIMITED);
    ck_assert_int_eq(policy.timeout_ms, 1);
    ck_assert_int_eq(policy.retry_for_ms, 1500);
    ck_assert_int_eq(policy.max_exceptions, 0);
    ck_assert_int_eq(policy.fail_on_timeout, -1);
    ck_assert_int_eq(run.losses, 2);
}
