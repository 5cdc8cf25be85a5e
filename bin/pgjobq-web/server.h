/* The HTTP server, which takes each request to what answers it. */
#ifndef WEB_SERVER_H
#define WEB_SERVER_H

#include "request.h"

/* Serves on threads of its own. NULL if it cannot. */
struct MHD_Daemon *server_start(int socket, struct site *site);

#endif
