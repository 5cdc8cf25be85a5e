/* The readiness protocol of sd_notify(3). */
#ifndef WORK_SYSTEMD_H
#define WORK_SYSTEMD_H

/* Takes NOTIFY_SOCKET out of the environment, so that handlers do not speak for the service. */
void systemd_adopt_socket(void);
/* Does nothing outside a service of Type=notify. */
void systemd_notify(const char *state);

#endif
