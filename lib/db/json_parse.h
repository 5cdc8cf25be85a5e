#ifndef PGJOBQ_DB_JSON_PARSE_H
#define PGJOBQ_DB_JSON_PARSE_H

#include "db/error.h"

/* Deep enough for a payload inside a callback's payload or a row. */
json_tokener *pjq_json_tokener(void);
/* Parses valid JSON, and clamps no number. `tokener` may be NULL, or kept by the caller to save
 * making one each time. `*value` is the caller's to put; it is NULL for null and on failure. */
int pjq_json_parse(json_tokener *tokener, const char *text, json_object **value,
                   struct error *error);

#endif
