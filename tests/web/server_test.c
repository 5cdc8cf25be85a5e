/* Starting, stopping, and living with a database or a client that misbehaves. */
#include "web.h"

#include <arpa/inet.h>
#include <unistd.h>

static const struct {
    const char *command;
    int status;
    const char *cause;
} bad_starts[] = {
    {"pgjobq-web --alow-write", 2, "--allow-write"},
    {"pgjobq-web --port=65536", 2, "up to 65535"},
    {"pgjobq-web --listen=8080", 2, "--port"},
    {"pgjobq-web --listen=127.0.0.1:http", 2, "HOST:PORT"},
    {"pgjobq-web --token-file=missing", 1, "\"missing\": No such file"},
    {"pgjobq-web --token-file=.", 1, "Is a directory"},
    {"printf ' \\r\\n' >t; pgjobq-web --token-file=t", 1, "is empty"},
    {"printf 'one\\ntwo' >t; pgjobq-web --token-file=t", 1, "one word"},
    {"printf %01025d 0 >t; pgjobq-web --token-file=t", 1, "1024 bytes"},
    {"printf '\\377\\376a\\000' >t; pgjobq-web --token-file=t", 1, "UTF-8"},
    {"pgjobq-web --port=0 --db='dbname=app oops'", 1, "malformed"},
    {"pgjobq-web --port=0 --db=null:", 1, "has no database"},
};

TEST_EACH(bad_start_names_the_cause, bad_starts)
{
    struct program *web = run("%s", bad_starts[_i].command);

    assert_contains(web->err, bad_starts[_i].cause);
    ck_assert_int_eq(web->status, bad_starts[_i].status);
}

DB_TEST(port_in_use_and_missing_schema_are_faults)
{
    start_web("");
    struct program *second = run("pgjobq-web --listen=%s", web_url + strlen("http://"));
    ck_assert_int_eq(second->status, 1);
    assert_contains(second->err, "already in use; choose another --port");

    sql("set client_min_messages = warning; drop schema pgjobq cascade");
    ck_assert_int_eq(ask("", "/healthz").status, 503);
    assert_contains(ask(BEARER, "/").body, "pgjobq migrate");
    struct program *third = run("pgjobq-web --port=0");
    ck_assert_int_eq(third->status, 1);
    assert_contains(third->err, "run \"pgjobq migrate\"");
}

DB_TEST(database_goes_away_and_comes_back)
{
    start_web("");
    const char *early = web_url;
    page("/");
    server_stop();
    struct reply reply = ask(BEARER " -H 'Accept: text/html'", "/");
    ck_assert_int_eq(reply.status, 503);
    assert_contains(reply.body, "<h1>The database is not available</h1>");
    ck_assert_int_eq(ask(BEARER, "/metrics").status, 503);
    ck_assert_int_eq(ask("", "/healthz").status, 503);
    assert_contains(start_web("")->err, "without the database");

    server_start();
    page("/");
    web_url = early;
    page("/");
    page("/healthz");
}

static void stall_a_client(void)
{
    static const char half[] = "GET / HTTP/1.1\r\nHo";
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(strrchr(web_url, ':') + 1, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    ck_assert_int_eq(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(write(fd, half, strlen(half)), strlen(half));
}

DB_TEST(slow_query_and_stalled_clients_hold_up_nothing)
{
    struct program *web = start_web("");

    sql_on(db_connect(""), "begin; lock pgjobq.limiters");
    struct program *slow = start("curl -s --noproxy '*' " BEARER " %s/limiters", web_url);
    await_sql("1", "select count(*) from pg_locks where not granted");
    for (int i = 0; i < 20; i++)
        stall_a_client();

    page("/batches");
    page("/healthz");
    ck_assert(is_running(slow));
    kill(web->pid, SIGTERM);
    ck_assert_int_eq(finish(web), 0);
}

DB_TEST(many_clients_share_a_few_connections_and_term_ends_it)
{
    struct program *web = start_web("");

    run_ok("curl -sSf --noproxy '*' --parallel --parallel-immediate --fail-early " BEARER
           " '%s/queues?n=[1-40]' >/dev/null",
           web_url);
    assert_sql("t", "select count(*) <= 8 from pg_stat_activity where datname = current_database()"
                    " and backend_type = 'client backend' and pid <> pg_backend_pid()");
    kill(web->pid, SIGTERM);
    ck_assert_int_eq(finish(web), 0);
    ck_assert_str_eq(web->err, "");
}
