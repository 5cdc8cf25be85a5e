/* The PostgreSQL server of a suite. A DB_TEST may stop it, or add roles, databases and ALTER SYSTEM
 * settings: all is put back before the next. $PGHOST is its folder, with its `log`. It also listens
 * on 127.0.0.1:$PGPORT, for $PGPASSWORD. For more servers, such as a standby, run scratch-postgres,
 * which is on the PATH. */
#ifndef SUPPORT_SERVER_H
#define SUPPORT_SERVER_H

/* Each returns once it is done. The first two close the test's connections. */
void server_stop(void);
void server_crash(void);
void server_start(void);

/* ---- For main() ---- */

void server_create(void);
void server_prepare_test(void);
void server_destroy(void);

#endif
