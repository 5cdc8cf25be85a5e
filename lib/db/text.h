/* What the server accepts as text. */
#ifndef PGJOBQ_DB_TEXT_H
#define PGJOBQ_DB_TEXT_H

#include "db/error.h"

/* The length of the valid UTF-8 character at `text`, or 0 if it is broken or a NUL. */
size_t pjq_utf8_length(const char *text, size_t available);
/* Replaces each broken byte with '?', because the server would refuse the whole text. */
void pjq_utf8_mend(char *text, size_t length);
/* Refuses a name that is NULL, empty, too long or not UTF-8. `what` is "type", "queue" ... */
int pjq_check_name(struct error *error, const char *what, const char *name);

#endif
