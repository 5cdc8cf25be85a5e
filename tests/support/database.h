/* SQL on the database of a DB_TEST, as a superuser. $PGJOBQ_DB and the PG* variables lead there, so
 * pgjobq_open(&q, NULL, NULL), pgjobq and psql all find it.
 *
 * Statements are printf formats, so write a percent sign as %%, and there may be several in one
 * call. The last one's rows come back as `psql -At` shows them: "1|a\n2|b", with null as nothing,
 * booleans as t and f, and no newline at the end. */
#ifndef SUPPORT_DATABASE_H
#define SUPPORT_DATABASE_H

#include "support/test.h"

#include <libpq-fe.h>
#include <stdint.h>

const char *sql(const char *format, ...) PRINTF(1);
const char *sql_on(PGconn *conn, const char *format, ...) PRINTF(2);
int64_t sql_int(const char *format, ...) PRINTF(1);
/* The statement must raise an error, which comes back as "SQLSTATE: message". */
const char *sql_error(const char *format, ...) PRINTF(1);
void assert_sql(const char *expected, const char *format, ...) PRINTF(2);
void await_sql(const char *expected, const char *format, ...) PRINTF(2);
/* `text` as an SQL literal, with its quotes. */
const char *literal(const char *text);

/* The connection that the calls above use. Its application_name is "test". */
PGconn *db(void);
/* Another one, which is closed for you. `settings`, such as "user=ann" or "", override $PGJOBQ_DB.
 */
PGconn *db_connect(const char *settings);
/* Closes them all. The next call of db() connects anew. */
void db_disconnect(void);

#endif
