/* The files that are built in: pages/ and sql/web/. */
#ifndef WEB_FILES_H
#define WEB_FILES_H

#include <stddef.h>

struct file {
    const char *name; /* without its folder */
    const char *text;
    size_t size;
};

extern const struct file files[];

const struct file *find_file(const char *name); /* or NULL */
const char *file_text(const char *name);        /* of one that must exist */

#endif
