/* What a dispatcher knows. Only its own thread touches this. */
#ifndef PGJOBQ_WORKER_STATE_H
#define PGJOBQ_WORKER_STATE_H

#include "worker/history.h"
#include "worker/ledger.h"
#include "worker/line.h"
#include "worker/pace.h"
#include "worker/pool.h"

/* The second connection: heartbeats and notices. */
struct lease {
    struct line line;
    int64_t worker_id; /* 0 until the first heartbeat */
    int64_t beat_at, sent_at;
    int64_t renewed_at;     /* when the last heartbeat that got through was sent */
    int64_t heard_at;       /* when its answer came */
    int64_t answered_token; /* the last claim that was over when this heartbeat was sent */
    int schema_statement, beat_statement;
    bool listening, will_listen;
    bool restart_asked, chores_due, has_strays;
    bool left_session; /* the main connection was given up, and may live on in the server */
};

/* Looking for jobs. */
struct search {
    int *streaks; /* by type */
    const struct type *last_type;
    bool last_row_allowed;
    bool last_was_member;
    int64_t allowed_in_a_row; /* rows that could take the shortcut */
    size_t largest_payload;
    int round_size;
    int64_t usual_trip, usual_run; /* how long a claim and a job take; 0 if unknown */
    char *bookmarks;               /* opaque; where to go on in queues whose head is dear */
    int64_t quiet_until;           /* no claims before this */
    int64_t suspect_since;         /* a job that must run alone is next, or 0 */
    bool alone;                    /* such a job is running */
    bool found_empty;
    int64_t member_ended_at; /* the last end of a batch's member */
    int64_t jobs_left;       /* of max_jobs */
    int64_t last_token;      /* counts up from a random start */
    int64_t clock_offset_ms; /* from our clock to the database's */
    size_t shelved_bytes;    /* the most that a shelf has held since they were emptied */
};

/* The rows of the latest claim, whose payloads share a shelf. */
struct delivery {
    int found, offers;
    bool is_closed; /* no more of them are taken */
    bool has_members;
    int shelf;
    size_t used;
};

struct round {
    bool open;
    int taken_back;
    int next_piece; /* the statement whose rows are to come */
    int64_t ends_at;
    int64_t unbroken_since; /* the connection has been in a transaction since then */
};

/* A statement of the exchange under way, and the jobs that it is about. */
struct part {
    int statement, commit; /* their numbers in the exchange; -1 if it was not sent */
    struct held **jobs;
    int count;
};

struct exchange {
    struct part reserve, finish, strays, settle, fetch, claim;
    bool locks_only, reserves_ahead, is_bare_search;
    bool leaves_offers; /* it closes a round, and reserves some jobs that have not started */
    int wanted;
    int64_t sent_at, timeout;
    int settle_limit;
    int64_t retry_refused_at;
};

struct shutdown {
    int requests;
    int64_t cut_at;     /* what still runs is cut short then */
    int64_t give_up_at; /* the database is not waited for after that; 0 until it is known */
};

struct dispatcher {
    const struct settings *settings;
    struct array queues, types, at_most_once_types;
    struct slots *slots;
    struct pool pool;
    struct ledger ledger;
    struct history history;
    struct pace pace;
    struct line line;
    struct lease lease;
    struct search search;
    struct delivery delivery;
    struct round round;
    struct exchange exchange;
    struct shutdown shutdown;
    struct pollfd *fds;

    int64_t now, began;
    int64_t wake_at; /* the earliest time that any part has asked for in this turn */
    int64_t progress_at, history_at;
    bool bell_rang, held_back, stopping, retiring, retired, texts_used;
    bool in_touch; /* with the database, as last reported */
    int64_t out_of_touch_since;
    struct error warning, fault;
    int64_t warned_at;
    int status; /* negative once a fault has made it stop */
};

/* Whether the time has come. If not, the dispatcher will wake then. */
static inline bool is_due(struct dispatcher *d, int64_t time)
{
    if (time > d->now && time < d->wake_at)
        d->wake_at = time;
    return time <= d->now;
}

#endif
