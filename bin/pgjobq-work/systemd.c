#include "systemd.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static socklen_t address_size;

void systemd_adopt_socket(void)
{
    const char *path = getenv("NOTIFY_SOCKET");

    if (path && (*path == '/' || *path == '@') && strlen(path) < sizeof address.sun_path) {
        strcpy(address.sun_path, path);
        if (*path == '@') /* stands for the NUL that starts an abstract address */
            address.sun_path[0] = '\0';
        address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
    }
    unsetenv("NOTIFY_SOCKET");
}

void systemd_notify(const char *state)
{
    int fd = address_size ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;

    if (fd >= 0) {
        sendto(fd, state, strlen(state), MSG_DONTWAIT, (struct sockaddr *)&address, address_size);
        close(fd);
    }
}
