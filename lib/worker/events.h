/* Telling the worker's owner what happens. */
#ifndef PGJOBQ_WORKER_EVENTS_H
#define PGJOBQ_WORKER_EVENTS_H

#include "worker/state.h"

/* Returns what the callback did. */
int pjq_tell(struct dispatcher *d, pgjobq_event_kind kind, const char *message);
void pjq_tell_job(struct dispatcher *d, const struct held *job, pgjobq_event_kind kind);
/* Reports how a job's run ended, counts it, and lets go of the job. */
void pjq_tell_end(struct dispatcher *d, struct held *job, pgjobq_event_kind kind);
/* The event for an outcome that was saved as decided. */
pgjobq_event_kind pjq_event_of(const struct held *job);

/* Says the same thing only once a minute. */
void pjq_warn(struct dispatcher *d, const char *what, const struct error *cause);
/* Makes the worker stop, with this as its error. */
void pjq_give_up(struct dispatcher *d, int status, const char *why);
/* Reports a line's fault, which is the worker's end if it cannot be expected to pass. */
void pjq_tell_fault(struct dispatcher *d, const struct line *line, enum line_news news);

#endif
