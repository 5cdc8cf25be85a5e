/* What the pages and the metrics say. */
#include "web.h"

#define NASTY "<script>\"'&{{id}}\\\n\033"
#define NASTY_IN_HTML "&lt;script&gt;&quot;&#39;&amp;{{id}}\\\n\\u001b"
#define NASTY_IN_URL "%3Cscript%3E%22%27%26%7B%7Bid%7D%7D%5C%0A%1B"

static int occurrences(const char *text, const char *part)
{
    int n = 0;

    while ((text = strstr(text, part))) {
        text++;
        n++;
    }
    return n;
}

static const char *next_page(const char *html)
{
    const char *link = strstr(html, "rel=\"next\" href=\"");

    if (!link)
        return NULL;
    link += strlen("rel=\"next\" href=\"");
    char *path = kept(strdup(formatted("/%.*s", (int)strcspn(link, "\""), link)));
    for (char *entity; (entity = strstr(path, "amp;"));)
        memmove(entity, entity + 4, strlen(entity + 4) + 1);
    return path;
}

static int rows_on_all_pages(const char *path, const char *link)
{
    int n = 0;

    while (path) {
        const char *html = page(path);
        n += occurrences(html, link);
        path = next_page(html);
    }
    return n;
}

DB_TEST(empty_pages_say_so)
{
    static const char *const pages[][2] = {{"/", "No jobs"},
                                           {"/charts?span=7d", "Nothing ran"},
                                           {"/queues", "No jobs"},
                                           {"/queue?name=x", "Nothing is"},
                                           {"/workers", "No workers"},
                                           {"/batches", "No batches"},
                                           {"/schedules", "No schedules"},
                                           {"/limiters", "No limiters"},
                                           {"/failed", "No failed"},
                                           {"/search", "No job has"}};

    start_web("");
    for (int i = 0; i < COUNT(pages); i++)
        assert_contains(page(pages[i][0]), pages[i][1]);
    assert_contains(page("/metrics"), "\npgjobq_workers{state=\"alive\"} 0\n");
    assert_contains(ask(BEARER, "/").headers, "Content-Security-Policy: default-src 'none'; ");
}

DB_TEST(a_reader_sees_users_text_as_text_on_every_page)
{
    static const char *const paths[] = {"/",
                                        "/charts",
                                        "/queues",
                                        "/workers",
                                        "/batches",
                                        "/batch?id=1",
                                        "/schedules",
                                        "/limiters",
                                        "/failed",
                                        "/job?id=1",
                                        "/job?id=9",
                                        ("/queue?name=" NASTY_IN_URL),
                                        ("/search?q=" NASTY_IN_URL),
                                        ("/failed?type=" NASTY_IN_URL "&error=" NASTY_IN_URL)};
    const char *text = literal(NASTY);

    sql("select pgjobq.dispatch(t, to_jsonb(t), queue => t, batch_id => pgjobq.batch_open(t)),"
        " pgjobq.set_limiter(t, 1), pgjobq.schedule(t, '@yearly', t) from (values (%s)) v (t)",
        text);
    sql("insert into pgjobq.workers (name, host) values (%s, 'h')", text);
    sql("insert into pgjobq.history values (now(), 7, 0, 0, 7, 7, 1, 7, 1, 'q', %s)", text);
    add_failed_jobs(9, 9, NASTY, NASTY);
    sql("create role ann login; select pgjobq.grant_access('ann', 'reader')");
    start_web("--allow-write --db=\"$PGJOBQ_DB user=ann\"");

    for (int i = 0; i < COUNT(paths); i++) {
        const char *html = page(paths[i]);
        assert_contains(html, NASTY_IN_HTML);
        ck_assert_int_eq(occurrences(html, "<script"), 1);
    }
    assert_contains(page("/queues"), "pause?queue=" NASTY_IN_URL "\"");
    const char *metrics = page("/metrics");
    assert_contains(metrics, "{queue=\"<script>\\\"'&{{id}}\\\\\\n\033\",state=\"ready\"} 1\n");
    assert_contains(metrics, ",outcome=\"succeeded\"} 7\n");
    assert_contains(metrics, "\npgjobq_warnings{kind=\"no_worker\"} 1\n");
    ck_assert_int_eq(post("/retry?id=9").status, 403);
}

DB_TEST(failed_job_shows_its_payload_and_history)
{
    sql("select pgjobq.dispatch('job', script('error first', 'error second'), tries => 2)");
    work("");
    start_web("");

    const char *html = page("/job?id=1");
    assert_contains(html, "{\n  &quot;do&quot;: [\n    &quot;error first&quot;,\n    &quot;error "
                          "second&quot;\n  ]\n}");
    assert_contains(html, "<pre>first</pre>");
    assert_contains(html, "<pre>second</pre>");
}

DB_TEST(large_ids_numbers_and_payloads_stay_intact)
{
    sql("insert into pgjobq.jobs (id, type, payload) values"
        " (9223372036854775807, 'a', '[123456789012345678901234567891, 0.10, {}, \"\\\\\", \"[, "
        "\"]'),"
        " (1, 'b', to_jsonb(repeat('x', 1000000)))");
    start_web("--allow-write");

    assert_contains(page("/search?q=+9223372036854775807"), "job?id=9223372036854775807\"");
    assert_contains(page("/search?q=9223372036854775808"), "No job has");
    assert_contains(page("/job?id=9223372036854775807"),
                    "[\n  123456789012345678901234567891,\n  0.10,\n  {},\n  &quot;\\\\&quot;,\n"
                    "  &quot;[, &quot;\n]");
    ck_assert_int_eq(post("/cancel?id=9223372036854775807").status, 200);
    ck_assert_uint_lt(strlen(page("/job?id=1")), 100000);
    ck_assert_uint_eq(strlen(page("/payload?id=1")), 1000003);
}

DB_TEST(lists_are_grouped_and_paged)
{
    add_failed_jobs(1, 30, "mail", "no user 12345");
    add_failed_jobs(31, 6030, "mail", "smtp 550");
    add_failed_jobs(6031, 6060, "mail", "no user 67890");
    add_failed_jobs(6061, 6170, "thumb", "no user 12345");
    sql("select pgjobq.batch_open() from generate_series(1, 101)");
    start_web("");

    const char *html = page("/failed");
    assert_contains(html, ">6,000<");
    assert_contains(html, "failed?type=mail&amp;error=no%20user%20%23\"");
    ck_assert_int_eq(rows_on_all_pages("/failed?type=mail&error=no+user+%23", "job?id="), 60);
    ck_assert_int_eq(rows_on_all_pages("/failed?type=thumb", "job?id="), 110);
    ck_assert_int_eq(rows_on_all_pages("/search?q=thumb", "job?id="), 110);
    ck_assert_int_eq(rows_on_all_pages("/batches", "batch?id="), 101);
}

DB_TEST(estimates_are_marked)
{
    add_failed_jobs(1, 5000, "mail", repeated("x", 500));
    start_web("");
    assert_contains(page("/failed"), "\"number\">≈");
    ck_assert_ptr_null(strstr(page("/queues"), "≈"));
}

DB_TEST(bad_requests_are_explained)
{
    static const struct {
        const char *path;
        int status;
        const char *cause;
    } requests[] = {{"/job?id=7", 404, "keep_for"},   {"/payload?id=7", 404, "no such job"},
                    {"/job?id=x", 400, "\"x\""},      {"/batch?id=7", 404, "no such batch"},
                    {"/charts?span=9y", 404, "24h"},  {"/search?q=%ff", 400, "UTF8"},
                    {"/layout.html", 404, "no page"}, {"/job.sql", 404, "no page"}};

    start_web("");
    for (int i = 0; i < COUNT(requests); i++) {
        struct reply reply = ask(BEARER, requests[i].path);
        ck_assert_int_eq(reply.status, requests[i].status);
        assert_contains(reply.body, requests[i].cause);
    }
    assert_contains(ask(BEARER " -H 'Accept: text/html'", "/%3Cb%3E").body, "page /&lt;b&gt;");
    ck_assert_int_eq(post("/queues").status, 405);
}
