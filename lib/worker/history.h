/* Tallies of runs by queue and type, kept until they are added to pgjobq.history. */
#ifndef PGJOBQ_WORKER_HISTORY_H
#define PGJOBQ_WORKER_HISTORY_H

#include "worker/ledger.h"
#include "worker/settings.h"

struct history {
    const struct settings *settings;
    struct tally *tallies;
    bool any;
};

/* False if memory ran out. */
bool pjq_history_open(struct history *history, const struct settings *settings);
void pjq_history_close(struct history *history);
void pjq_history_count(struct history *history, const struct held *job, pgjobq_event_kind kind);
/* The tallies as record_history() takes them, or NULL. They start again from nothing. */
json_object *pjq_history_take(struct history *history);

#endif
