#include "web.h"

const char *web_url;

struct program *start_web_with(const char *flags)
{
    struct program *web = start("pgjobq-web --port=0 %s", flags);

    await(!is_running(web) || strchr(web->out, '\n'));
    ck_assert_msg(web->status < 0, "pgjobq-web has ended: %s", web->err);
    web_url = formatted("%.*s", (int)(strrchr(web->out, '/') - web->out), web->out);
    return web;
}

struct program *start_web(const char *flags)
{
    write_file("token", TOKEN "\n");
    return start_web_with(formatted("--token-file=token %s", flags));
}

struct reply ask(const char *options, const char *path)
{
    const char *text = run_ok("curl -sSig --noproxy '*' %s '%s%s'", options, web_url, path);
    const char *gap = strstr(text, "\r\n\r\n");

    ck_assert_ptr_nonnull(gap);
    return (struct reply){.status = (int)strtol(text + strlen("HTTP/1.1"), NULL, 10),
                          .headers = formatted("%.*s", (int)(gap - text), text),
                          .body = gap + strlen("\r\n\r\n")};
}

const char *page(const char *path)
{
    struct reply reply = ask(BEARER, path);

    ck_assert_msg(reply.status == 200, "%s gave %d: %.300s", path, reply.status, reply.body);
    return reply.body;
}

struct reply post(const char *path)
{
    return ask("-X POST " BEARER, path);
}

void add_failed_jobs(int first_id, int last_id, const char *type, const char *error)
{
    sql("insert into pgjobq.failed_jobs (id, created_at, attempts, queue, type, payload, error)"
        " select n, now(), 1, 'default', %s, '{}', %s from generate_series(%d, %d) n",
        literal(type), literal(error), first_id, last_id);
}
