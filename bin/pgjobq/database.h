/* The command's one connection. What fails here ends the program with a message and status 1. */
#ifndef PGJOBQ_DATABASE_H
#define PGJOBQ_DATABASE_H

#include "common/flags.h"

#include <pgjobq.h>

/* --db, --json and --yes. */
extern const struct flag common_flags[];

/* Connects on first use. */
pgjobq *database(void);
/* Passes on what a call on database() returned, unless that is an error. */
int require(int status);

/* A statement and the texts for its $1, $2 ... */
struct query {
    const char *sql;
    const char *const *params;
    size_t count;
};
#define QUERY(sql) ((struct query){sql, NULL, 0})
#define QUERY_WITH(sql, ...)                                                                       \
    ((struct query){sql, (const char *[]){__VA_ARGS__},                                            \
                    sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)})

/* A value as the text of a parameter. In the macros 0 is null, and the text lasts until the end of
 * the C statement. */
struct param {
    char text[32];
};
struct param number_param(int64_t number);
struct param interval_param(int64_t ms);
#define NUMBER_OR_NULL(number) ((number) ? number_param(number).text : NULL)
#define INTERVAL_OR_NULL(ms) ((ms) ? interval_param(ms).text : NULL)

void select_each(struct query query, pgjobq_row_callback *each, void *data);
/* An array of all rows, which the caller frees. */
json_object *select_all(struct query query);
/* The first row, which the caller frees, or NULL. */
json_object *select_first(struct query query);

/* Exiting between these two rolls everything back. */
void begin_transaction(void);
void commit_transaction(void);

#endif
