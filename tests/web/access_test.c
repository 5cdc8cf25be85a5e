/* The token, and what guards the actions. */
#include "web.h"

static const char *const guarded[] = {"/",          "/failed",  "/metrics", "/payload?id=1",
                                      "/style.css", "/live.js", "/nowhere", "/retry?id=1"};

DB_TEST(everything_but_healthz_needs_the_token)
{
    start_web("");
    for (int i = 0; i < COUNT(guarded); i++)
        ck_assert_int_eq(ask("", guarded[i]).status, 401);
    ck_assert_int_eq(ask("", "/?token=").status, 401);
    ck_assert_int_eq(ask("", "/?token=s3cret").status, 401);
    ck_assert_int_eq(ask("", "/?token=" TOKEN TOKEN).status, 401);
    ck_assert_int_eq(ask("-H 'Authorization: Bearer s3cret+/x'", "/").status, 401);
    ck_assert_str_eq(ask("", "/healthz").body, "ok\n");

    struct reply asking = ask("-H 'Accept: text/html'", "/");
    ck_assert_int_eq(asking.status, 401);
    assert_contains(asking.body, "name=\"token\"");
}

DB_TEST(token_comes_by_header_url_or_cookie)
{
    struct program *web = start_web("");

    ck_assert_str_eq(web->out, formatted("%s/\n", web_url));
    ck_assert_int_eq(ask("-H 'authorization: bearer " TOKEN "'", "/metrics").status, 200);
    ck_assert_int_eq(ask("", "/?token=s3cret%2B%2F%3D").status, 200);
    assert_contains(ask("-c jar", "/?token=" TOKEN).headers, "HttpOnly; SameSite=Lax");
    ck_assert_int_eq(ask("-b jar", "/queues").status, 200);
}

DB_TEST(each_start_prints_a_new_token_on_loopback)
{
    const char *first = strrchr(start_web_with("")->out, '/');
    const char *second = strrchr(start_web_with("")->out, '/');

    assert_contains(web_url, "http://127.0.0.1:");
    ck_assert_uint_eq(strlen(second), strlen("/?token=\n") + 32);
    ck_assert_int_eq(ask("", formatted("%.40s", second)).status, 200);
    ck_assert_int_eq(ask("", formatted("%.40s", first)).status, 401);
}

DB_TEST(token_file_works_as_people_save_it)
{
    static const char *const saved[] = {TOKEN, TOKEN "\r\n", "\xef\xbb\xbf" TOKEN "\r\n\r\n",
                                        "\n  " TOKEN " \t\n"};

    for (int i = 0; i < COUNT(saved); i++) {
        write_file("saved", saved[i]);
        start_web_with("--token-file=saved");
        page("/queues");
    }
}

DB_TEST(actions_need_the_flag_a_post_and_the_same_origin)
{
    add_failed_jobs(1, 3, "job", "boom");
    start_web("");
    ck_assert_int_eq(post("/retry?id=1").status, 403);
    ck_assert_ptr_null(strstr(page("/failed"), "<button"));

    start_web("--allow-write");
    ask("-c jar", "/?token=" TOKEN);
    ck_assert_int_eq(ask(BEARER, "/retry?id=1").status, 405);
    ck_assert_int_eq(ask("-X POST", "/retry?id=1").status, 401);
    static const char *const foreign[] = {"", "-H 'Origin: null'", "-H 'Origin: http://127.0.0.1'",
                                          "-H 'Sec-Fetch-Site: same-site'",
                                          (BEARER " -H 'Origin: http://example.org'")};
    for (int i = 0; i < COUNT(foreign); i++)
        ck_assert_int_eq(ask(formatted("-X POST -b jar %s", foreign[i]), "/retry?id=1").status,
                         403);
    assert_sql("0", "select count(*) from pgjobq.jobs");

    ask(formatted("-d ignored -b jar -H 'Origin: %s'", web_url), "/retry?id=1");
    ask("-X POST -b jar -H 'Sec-Fetch-Site: same-origin'", "/retry?id=2");
    ck_assert_str_eq(post("/retry?id=3").body, "Retried job 3\n");
    assert_sql("3", "select count(*) from pgjobq.jobs");
}

DB_TEST(actions_change_jobs_queues_and_batches)
{
    add_failed_jobs(101, 103, "a", "boom");
    add_failed_jobs(104, 104, "b", "boom");
    sql("select pgjobq.dispatch('job'); select pgjobq.batch_open('import');"
        "select pgjobq.dispatch('job', script('fail'), queue => 'q', batch_id => 1)");
    work("--queue=q");
    start_web("--allow-write");

    post("/forget?id=101");
    ck_assert_str_eq(post("/retry-all?type=a").body, "Jobs retried: 2\n");
    post("/cancel?id=1");
    post("/retry-batch?id=1");
    assert_sql("1|t\n104|f", "select id, cancelled from pgjobq.failed_jobs order by id");
    assert_sql("2\n102\n103", "select id from pgjobq.jobs order by id");
    post("/cancel-batch?id=1");
    assert_sql("t", "select cancelled_at is not null from pgjobq.batches");
    post("/pause?queue=a%26b+c");
    assert_sql("a&b c", "select queue from pgjobq.paused_queues");
    post("/resume?queue=a%26b+c");

    ck_assert_int_eq(post("/retry?id=101").status, 404);
    ck_assert_int_eq(post("/forget?id=104x").status, 400);
    ck_assert_int_eq(post("/pause").status, 400);
    ck_assert_int_eq(post("/pause?queue=default%00x").status, 400);
    ck_assert_int_eq(post(formatted("/pause?queue=%s", repeated("q", 129))).status, 400);
    assert_sql("", "select queue from pgjobq.paused_queues");
}
