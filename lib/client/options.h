/* What a dispatch is given, checked before the server sees it. Each sets the handle's error. */
#ifndef PGJOBQ_CLIENT_OPTIONS_H
#define PGJOBQ_CLIENT_OPTIONS_H

#include "client/handle.h"

/* One line of JSON, with nothing escaped that need not be. */
#define COMPACT_JSON (JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE)

/* Like pjq_check_name(), but NULL is fine. */
int pjq_check_optional_name(pgjobq *q, const char *what, const char *name);
/* NULL, which stands for {}, is fine. */
int pjq_check_payload(pgjobq *q, const char *payload);

/* Checks the type's name and the options, and copies them in full, with the type's own queue. */
int pjq_read_job_options(pgjobq *q, const char *type, const pgjobq_job_options *given,
                         pgjobq_job_options *options);
bool pjq_has_only_queue(const pgjobq_job_options *options);
/* The object that the SQL functions take, from options that were read. NULL if memory ran out. */
json_object *pjq_job_options_json(const pgjobq_job_options *options);
/* The type's own connection, if it has one and that is not the handle's; else NULL. */
const char *pjq_other_connection(const pgjobq *q, const char *type);

/* All of the above, for a job that must live in the handle's own database: a chain's link or a
 * schedule's job. On success the caller puts `*json`. */
int pjq_check_local_job(pgjobq *q, const char *type, const char *payload,
                        const pgjobq_job_options *given, json_object **json);

#endif
