/* The log: jobs on standard output, and the worker's own state on standard error. */
#ifndef WORK_LOG_H
#define WORK_LOG_H

#include "settings.h"

void log_open(const struct settings *settings);
void log_event(const pgjobq_event *event);
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Never blocks. Returns false while the reader of standard output is too far behind. */
bool log_flush(void);
/* Why standard output takes no more, as an errno; else 0. */
int log_error(void);
/* Waits for the readers to take the rest. Returns false if one has been stalled for a second. */
bool log_drain(void);

#endif
