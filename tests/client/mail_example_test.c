#include "support/support.h"

static void dispatch_mail(const char *to, const char *subject, const char *body)
{
    sql("select pgjobq.dispatch('send_mail',"
        " jsonb_build_object('to', %s, 'subject', %s, 'body', %s), tries => 2, backoff => '1ms')",
        literal(to), literal(subject), literal(body));
}

DB_TEST(mail_is_sent_retried_or_failed_by_the_servers_reply)
{
    struct program *server = start("env PYTHONUTF8=1 $SOURCE_DIR/tests/client/smtp-server");
    await_output(server, "is the port");
    dispatch_mail("busy@example.org", "a", "b");
    dispatch_mail("gone@example.org", "a", "b");
    dispatch_mail("a@example.org\r\nBcc: b@example.org", "a", "b");
    dispatch_mail("a@example.org", "a\r\nBcc: b@example.org", "b");
    dispatch_mail("a@example.org", "Grüße_?=", "Bcc: b@example.org\n.\nQUIT");

    struct program *worker =
        start("env no_proxy='*' MAIL_URL=smtp://127.0.0.1:%ld MAIL_FROM=shop@example.org"
              " pgjobq-work --load=$BUILD_DIR/examples/.libs/mail.so",
              strtol(server->out, NULL, 10));
    await_sql("0", "select count(*) from pgjobq.jobs");
    kill(worker->pid, SIGTERM);
    ck_assert_int_eq(finish(worker), 0);

    assert_sql("2|smtp: 451 try later\n"
               "1|smtp: 550 no such user\n"
               "1|\"to\" must be one plain address\n"
               "1|a mail needs a \"subject\" of one short line, and a \"body\"",
               "select attempts, error from pgjobq.failed_jobs order by id");
    await_output(server, "['a@example.org']|Grüße_?=|None|Bcc: b@example.org\n.\nQUIT\n");
}
