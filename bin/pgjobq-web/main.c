/* pgjobq-web: the dashboard, and metrics for Prometheus. */
#include "common/flags.h"
#include "common/report.h"
#include "database.h"
#include "listener.h"
#include "server.h"
#include "token.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

const char program_name[] = "pgjobq-web";

static const char *conninfo, *token_file, *address = "127.0.0.1";
static int port = 8470;
static bool allow_write;

static const struct flag flags[] = {
    FLAG("db", FLAG_TEXT, conninfo, "CONNINFO", "the database; default $PGJOBQ_DB, else by PG*"),
    FLAG("listen", FLAG_TEXT, address, "HOST[:PORT]", "the address; default 127.0.0.1"),
    FLAG("port", FLAG_NUMBER, port, "N", "the port; default 8470, and 0 picks a free one"),
    FLAG("token-file", FLAG_TEXT, token_file, "FILE", "take the token from here, not at random"),
    FLAG("allow-write", FLAG_SWITCH, allow_write, NULL, "allow retry, forget, pause and cancel"),
    {0},
};

static const struct usage usage = {
    .summary = "Serves a dashboard of the job queues, and /metrics for Prometheus",
    .details = "Open the URL that it prints. Everything but /healthz needs the token.\n",
    .examples = "pgjobq-web\n"
                "pgjobq-web --db=service=app --allow-write\n"
                "pgjobq-web --listen=0.0.0.0:9000 --token-file=/etc/pgjobq/token\n",
    .flags = {flags},
};

static void leave(int signal_number)
{
    (void)signal_number;
    _exit(EXIT_OK);
}

/* A fixed token outlives the process, so it stays out of logs. */
static void announce(const struct listener *listener, const struct token *token)
{
    if (!listener->loopback)
        report(EXIT_OK, "other hosts can connect, and HTTP is not encrypted; use a TLS proxy");
    printf("http://%s/%s%s\n", listener->name,
           token_file ? "" : "?token=", token_file ? "" : token->encoded);
    fflush(stdout);
}

static int serve(const struct listener *listener, const struct token *token)
{
    sigset_t stops;
    int received;

    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    struct site site = {.token = token, .port = listener->port, .allow_write = allow_write};
    struct MHD_Daemon *server = server_start(listener->socket, &site);
    if (!server)
        return report(EXIT_FAULT, "cannot start the HTTP server on %s", listener->name);
    announce(listener, token);
    sigwait(&stops, &received);

    /* A request that still waits for the database after a second is left behind. */
    alarm(1);
    MHD_stop_daemon(server);
    database_close();
    return EXIT_OK;
}

int main(int argc, char **argv)
{
    (void)argc;
    parse_flags(&usage, argv + 1);
    signal(SIGTERM, leave);
    signal(SIGINT, leave);
    signal(SIGALRM, leave);
    signal(SIGPIPE, SIG_IGN);

    struct token token = token_file ? token_from_file(token_file) : token_at_random();
    struct listener listener = listen_on(address, port);
    int status = database_open(conninfo);
    return status == EXIT_OK ? serve(&listener, &token) : status;
}
