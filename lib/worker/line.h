/* One of the dispatcher's two connections. It comes back by itself, and backs off after faults. */
#ifndef PGJOBQ_WORKER_LINE_H
#define PGJOBQ_WORKER_LINE_H

#include "db/link.h"

/* Start from {.conninfo = ..., .lease = ...}. */
struct line {
    const char *conninfo;
    int64_t lease;
    int64_t worker_id; /* marks its transactions, unless it is 0 */
    bool urgent;       /* others may take our jobs, so keep the waits short */
    struct link link;
    enum { LINE_DOWN, LINE_CONNECTING, LINE_IDLE, LINE_BUSY, LINE_SPOILT, LINE_MENDING } state;
    int64_t retry_at, backoff;
};

enum line_news {
    LINE_NO_NEWS,
    LINE_CONNECTED,
    LINE_UNREACHABLE,
    LINE_ANSWERED /* see the link's status, and read its results before advancing again */
};

enum line_news pjq_line_advance(struct line *line, int64_t now);
/* Whether an exchange can start. */
bool pjq_line_is_free(const struct line *line, int64_t now);
/* When it next needs advancing without news on its socket. */
int64_t pjq_line_due(const struct line *line, int64_t now);
/* Gives up an idle line that turns out to be broken, and then returns true. */
bool pjq_line_has_dropped(struct line *line);

/* Each transaction sets what it needs, as a pooler keeps no session and a DBA may set anything. */
void pjq_line_begin(struct line *line);
int pjq_line_commit(struct line *line);
void pjq_line_submit(struct line *line, int64_t timeout);

#endif
