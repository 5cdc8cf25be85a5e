/* Operands that are ids of jobs. */
#ifndef PGJOBQ_IDS_H
#define PGJOBQ_IDS_H

#include <pgjobq.h>

/* Exits with status 2 if `operand` is not an id. */
int64_t read_id(const char *operand);

typedef int action_on_ids(pgjobq *q, const int64_t *ids, size_t n, int64_t *count);
/* Applies `action` to the operands (one or more) at once, and prints the count after `verb`. */
int act_on_ids(action_on_ids *action, char **operands, const char *verb);

#endif
