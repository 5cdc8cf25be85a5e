/* The secret that requests must carry. */
#ifndef WEB_TOKEN_H
#define WEB_TOKEN_H

#include <stdbool.h>

enum { MAX_TOKEN = 1024 };

struct token {
    char text[MAX_TOKEN + 1];
    char encoded[3 * MAX_TOKEN + 1]; /* for a URL or a cookie */
};

/* These exit with a message if they fail. */
struct token token_at_random(void);
struct token token_from_file(const char *path);

/* Takes a time that does not depend on how much of `given`, which may be NULL, is right. */
bool is_secret(const char *given, const char *secret);

#endif
