/* Puts distance between a worker and its server: forwards connections from a socket file to a
 * loopback port, and holds back all that passes, in each direction.
 *
 * Usage: bench-delay SOCKET PORT MICROSECONDS */
#include "bench/clock.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <unistd.h>

struct packet {
    double due;
    char bytes[32768];
};

static bool fork_child(void)
{
    pid_t pid = fork();
    if (pid < 0)
        err(1, "fork");
    return pid == 0;
}

/* One process stamps what arrives and another sends it when due, so delays do not add up. */
static void forward(int from, int to, double delay)
{
    static struct packet packet;
    int queue[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, queue) < 0)
        err(1, "socketpair");
    ssize_t size;
    if (fork_child()) {
        while ((size = read(from, packet.bytes, sizeof packet.bytes)) > 0) {
            packet.due = now() + delay;
            send(queue[1], &packet, sizeof packet.due + size, 0);
        }
        _exit(0);
    }
    close(queue[1]);
    if (fork_child()) {
        while ((size = read(queue[0], &packet, sizeof packet)) > 0) {
            sleep_until(packet.due);
            send(to, packet.bytes, size - sizeof packet.due, MSG_NOSIGNAL);
        }
        shutdown(to, SHUT_RDWR);
        _exit(0);
    }
    close(queue[0]);
}

static int connect_to(uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "port %d", port);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: bench-delay SOCKET PORT MICROSECONDS");
    double delay = strtod(argv[3], NULL) / 1e6;
    signal(SIGCHLD, SIG_IGN);
    prctl(PR_SET_TIMERSLACK, 1);

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 || listen(listener, 64) < 0)
        err(1, "%s", argv[1]);

    for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
        int server = connect_to((uint16_t)strtol(argv[2], NULL, 10));
        forward(client, server, delay);
        forward(server, client, delay);
        close(client);
        close(server);
    }
    err(1, "accept");
}
