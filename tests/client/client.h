/* What the suites of the client library share. */
#ifndef TESTS_CLIENT_H
#define TESTS_CLIENT_H

#include "support/support.h"

#define assert_ok(q, call) ck_assert_msg((call) == PGJOBQ_OK, "%s: %s", #call, pgjobq_error(q))
#define assert_fails(q, call, status, part)                                                        \
    do {                                                                                           \
        int actual = (call);                                                                       \
        ck_assert_msg(actual == (status), "%s gave %d: %s", #call, actual, pgjobq_error(q));       \
        assert_contains(pgjobq_error(q), part);                                                    \
    } while (0)
#define assert_refused(q, call, part) assert_fails(q, call, PGJOBQ_REFUSED, part)

/* To the test's database if `conninfo` is NULL. */
static inline pgjobq *open_handle(const char *conninfo, const pgjobq_options *options)
{
    pgjobq *q;
    assert_ok(q, pgjobq_open(&q, conninfo, options));
    return q;
}

static inline pgjobq *attach_handle(PGconn *conn, const pgjobq_options *options)
{
    pgjobq *q;
    assert_ok(q, pgjobq_attach(&q, conn, options));
    return q;
}

static inline const char *conninfo_with(const char *settings)
{
    return formatted("%s %s", getenv("PGJOBQ_DB"), settings);
}

static inline const char *json_text(json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN);
}

static inline void terminate_backend(PGconn *conn)
{
    assert_sql("t", "select pg_terminate_backend(%d, 30000)", PQbackendPID(conn));
}

#endif
