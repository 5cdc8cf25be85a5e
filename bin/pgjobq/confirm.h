/* Asking before many jobs are destroyed. */
#ifndef PGJOBQ_CONFIRM_H
#define PGJOBQ_CONFIRM_H

#include <pgjobq.h>

extern bool assume_yes;

/* Returns if the user agrees to deleting the jobs, or if there are none, and else exits.
 * `count_sql` counts them from the filter's four conditions. `noun` is like "failed job". */
void confirm_deletion(const char *count_sql, const pgjobq_filter *filter, const char *noun);

#endif
