/* What "pgjobq status" shares with "pgjobq batch list". */
#ifndef PGJOBQ_BATCH_H
#define PGJOBQ_BATCH_H

#include "cell.h"

extern const struct column batch_columns[];

#endif
