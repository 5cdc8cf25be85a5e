/* Starting pgjobq-web, and asking it with curl. */
#ifndef TESTS_WEB_H
#define TESTS_WEB_H

#include "support/support.h"

#define TOKEN "s3cret+/="
#define BEARER "-H 'Authorization: Bearer " TOKEN "'"

struct reply {
    int status;
    const char *headers, *body;
};

extern const char *web_url; /* of the one last started, without a slash at its end */

/* On a free port, and waits until it listens. */
struct program *start_web_with(const char *flags);
/* The same, with TOKEN in a token file. */
struct program *start_web(const char *flags);

/* `options` are curl's, for the shell. */
struct reply ask(const char *options, const char *path);
/* These send the token. A page must answer 200. */
const char *page(const char *path);
struct reply post(const char *path);

void add_failed_jobs(int first_id, int last_id, const char *type, const char *error);

#endif
