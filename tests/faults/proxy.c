/* A network that misbehaves on demand.
 *
 *   proxy SOCKET [TEXT]   forwards a free loopback port, which it prints, to the Unix socket
 *
 *   USR1   the open connections stop forwarding, and stay open; new ones work
 *   USR2   they go on, and deliver what they held back
 *   HUP    the next reply to a commit is lost, with its connection
 *
 * The first request that contains TEXT stalls its own connection as USR1 would. */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

struct connection {
    int client, server;
    int number;
    atomic_bool caught;
};

static atomic_int accepted, stalled_below;
static atomic_bool loses_commit, holds_caught;
static const char *_Atomic bait;

static void obey(int signal_number)
{
    if (signal_number == SIGHUP) {
        loses_commit = true;
    } else {
        stalled_below = signal_number == SIGUSR1 ? accepted : 0;
        holds_caught = signal_number == SIGUSR1;
    }
}

static void say(const char *what)
{
    puts(what);
    fflush(stdout);
}

static void check_request(struct connection *connection, const char *bytes, size_t length)
{
    const char *text = bait;
    if (text && memmem(bytes, length, text, strlen(text)) && atomic_exchange(&bait, NULL)) {
        holds_caught = connection->caught = true;
        say("caught a request");
    }
}

static bool loses_reply(const char *bytes, size_t length)
{
    bool lost = loses_commit && memmem(bytes, length, "COMMIT", sizeof "COMMIT") &&
                atomic_exchange(&loses_commit, false);
    if (lost)
        say("lost a reply");
    return lost;
}

static void forward(struct connection *connection, int from, int to)
{
    char bytes[65536];
    for (;;) {
        ssize_t length = read(from, bytes, sizeof bytes);
        if (length > 0 && from == connection->client)
            check_request(connection, bytes, (size_t)length);
        while (connection->number < stalled_below || (connection->caught && holds_caught))
            usleep(2000);
        if (length <= 0 || (from == connection->server && loses_reply(bytes, (size_t)length)) ||
            send(to, bytes, (size_t)length, MSG_NOSIGNAL) != length)
            break;
    }
    shutdown(to, to == connection->server ? SHUT_WR : SHUT_RDWR);
}

static void *forward_requests(void *argument)
{
    struct connection *connection = argument;
    forward(connection, connection->client, connection->server);
    return NULL;
}

static void *serve(void *argument)
{
    struct connection *connection = argument;
    pthread_t requests;
    if (pthread_create(&requests, NULL, forward_requests, connection) != 0)
        errx(EXIT_FAILURE, "cannot start a thread");
    forward(connection, connection->server, connection->client);
    pthread_join(requests, NULL);
    close(connection->client);
    close(connection->server);
    free(connection);
    return NULL;
}

static void admit(int client, const struct sockaddr_un *target)
{
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(server, (const struct sockaddr *)target, sizeof *target) != 0) {
        close(server);
        close(client);
        return;
    }
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct connection *connection = malloc(sizeof *connection);
    if (!connection)
        errx(EXIT_FAILURE, "out of memory");
    *connection = (struct connection){client, server, accepted++, false};

    /* A signal would cut a thread's send short, so only the main one takes them. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, connection) != 0)
        errx(EXIT_FAILURE, "cannot start a thread");
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: proxy SOCKET [TEXT]");
    struct sockaddr_un target = {.sun_family = AF_UNIX};
    snprintf(target.sun_path, sizeof target.sun_path, "%s", argv[1]);
    bait = argv[2];
    signal(SIGUSR1, obey);
    signal(SIGUSR2, obey);
    signal(SIGHUP, obey);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, 64) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        err(EXIT_FAILURE, "cannot listen");
    printf("%d\n", ntohs(address.sin_port));
    say("listening");

    for (;;) {
        int client = accept(listener, NULL, NULL);
        if (client >= 0)
            admit(client, &target);
    }
}
