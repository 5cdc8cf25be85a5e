#include "listener.h"

#include "common/flag_value.h"
#include "common/report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HIGHEST_PORT = 65535 };

/* Cuts `address` down to its host, and returns that. A bare IPv6 address has no port. */
static const char *split(char *address, int *port)
{
    char *bracket = *address == '[' ? strchr(address, ']') : NULL;
    char *colon = strchr(bracket ? bracket : address, ':');

    if (colon && !strchr(colon + 1, ':')) {
        if (read_flag_value(FLAG_NUMBER, colon + 1, port, sizeof *port))
            exit(report(EXIT_USAGE, "--listen takes HOST or HOST:PORT, not \"%.80s\"", address));
        *colon = '\0';
    }
    if (!bracket || bracket[1])
        return address;
    *bracket = '\0';
    return address + 1;
}

static struct addrinfo *resolve(const char *address, int port)
{
    char copy[NI_MAXHOST], service[NI_MAXSERV];
    struct addrinfo *found;

    snprintf(copy, sizeof copy, "%s", address);
    const char *host = split(copy, &port);
    if (port > HIGHEST_PORT)
        exit(report(EXIT_USAGE, "a port is a number up to %d, not %d", HIGHEST_PORT, port));
    /* The resolver would read 8080 as the address 0.0.31.144. */
    if (!host[strspn(host, "0123456789")])
        exit(report(EXIT_USAGE, "--listen needs a host, not \"%.80s\"; for a port use --port",
                    address));
    snprintf(service, sizeof service, "%d", port);
    int error = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        exit(report(EXIT_FAULT, "cannot listen on \"%s\": %s", host, gai_strerror(error)));
    return found;
}

static void describe(struct listener *listener, const struct addrinfo *address)
{
    char host[NI_MAXHOST] = "", service[NI_MAXSERV] = "";

    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, service, sizeof service,
                NI_NUMERICHOST | NI_NUMERICSERV);
    listener->port = (int)strtol(service, NULL, 10);
    listener->loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
    snprintf(listener->name, sizeof listener->name,
             address->ai_family == AF_INET6 ? "[%s]:%d" : "%s:%d", host, listener->port);
}

struct listener listen_on(const char *address, int port)
{
    struct addrinfo *found = resolve(address, port);
    int fd = socket(found->ai_family, SOCK_STREAM, 0);
    struct listener listener = {.socket = fd};
    bool listening =
        fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, found->ai_addr, &found->ai_addrlen) == 0;
    int error = errno;

    describe(&listener, found);
    freeaddrinfo(found);
    if (!listening)
        exit(report(EXIT_FAULT, "cannot listen on %s: %s; choose another %s", listener.name,
                    strerror(error),
                    error == EADDRINUSE || error == EACCES ? "--port" : "address with --listen"));
    return listener;
}
