/* The listening socket. */
#ifndef WEB_LISTENER_H
#define WEB_LISTENER_H

#include <netdb.h>
#include <stdbool.h>

struct listener {
    int socket;
    int port;
    bool loopback;
    char name[NI_MAXHOST + NI_MAXSERV]; /* host and port, as in a URL */
};

/* `address` is HOST, HOST:PORT or [HOST]:PORT, and a port in it wins. Exits with a message if it
 * cannot listen there. */
struct listener listen_on(const char *address, int port);

#endif
