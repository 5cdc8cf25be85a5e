/* pgjobq: background jobs for C programs, kept in PostgreSQL.  SPDX-License-Identifier: MIT
 *
 * Throughout:
 * - Options are built with their macro, as in PGJOBQ_JOB(.queue = "high"). NULL, or a field left
 *   at zero, means the default. In C++ give the fields in the order in which they are declared.
 * - Text is UTF-8. Strings that you pass are copied, and pointers that you get back are borrowed.
 * - A pointer for a result, such as `id` or `count`, may be NULL.
 * - The library never prints, exits or installs a signal handler in your process.
 */
#ifndef PGJOBQ_H
#define PGJOBQ_H

#include <json-c/json.h>
#include <libpq-fe.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct pgjobq pgjobq;
typedef struct pgjobq_job pgjobq_job;
typedef struct pgjobq_registry pgjobq_registry;
typedef struct pgjobq_worker pgjobq_worker;
typedef struct pgjobq_chain pgjobq_chain;

/* What calls return. Errors are negative, and pgjobq_error() has their text. */
enum {
    PGJOBQ_OK = 0,
    PGJOBQ_DUPLICATE = 1,   /* a job already held the unique or debounce key; `id` is that job's */
    PGJOBQ_REFUSED = -1,    /* nothing was done, and your transaction is still usable */
    PGJOBQ_ABORTED = -2,    /* the server raised an error; roll back your transaction */
    PGJOBQ_NO_ANSWER = -3,  /* sent but never answered: it may have committed, and is not resent */
    PGJOBQ_UNREACHABLE = -4 /* there is no connection, and nothing was sent */
};

enum {
    PGJOBQ_UNLIMITED = -1, /* lifts a limit, such as `tries` or `timeout_ms` */
    PGJOBQ_MAX_NAME = 128, /* bytes in a type, a queue, a key or any other name */
    PGJOBQ_MAX_PAYLOAD = 16 * 1024 * 1024,
    PGJOBQ_MAX_DEPTH = 256 /* arrays and objects within each other in a payload */
};

const char *pgjobq_version(void);

/* Reads seconds ("1.5") or a number with a unit: ms, s, m, h or d. Returns PGJOBQ_REFUSED for
 * anything else. */
int pgjobq_parse_duration(const char *text, int64_t *ms);

/* ---- Handles ----
 * A handle belongs to one thread at a time. It is set even when opening fails, to carry the error,
 * and must be closed. Only a lack of memory leaves it NULL, which these calls accept. */

typedef struct {
    size_t size;
    const pgjobq_registry *registry; /* for "sync:" and types' own routes; outlives the handle */
    int64_t timeout_ms; /* the wait for an answer; default 30 s, or 1 h for bulk work */
} pgjobq_options;
#define PGJOBQ_OPTIONS(...) PGJOBQ_SIZED(pgjobq_options, __VA_ARGS__)

/* Connects to a libpq connection string or URI; if NULL, to $PGJOBQ_DB, else by the PG* variables.
 * "sync:" runs each job at once in the caller, where its error is PGJOBQ_ABORTED, and "null:"
 * discards it. */
int pgjobq_open(pgjobq **q, const char *conninfo, const pgjobq_options *options);
/* Borrows `conn`, without any I/O. Calls join its transaction and leave it as they found it. */
int pgjobq_attach(pgjobq **q, PGconn *conn, const pgjobq_options *options);
void pgjobq_close(pgjobq *q);
/* The last call's error, or "". Valid until the next call on the handle. */
const char *pgjobq_error(const pgjobq *q);
const char *pgjobq_sqlstate(const pgjobq *q);
/* The handle's connection, for a transaction of your own. NULL if it has none. */
PGconn *pgjobq_conn(pgjobq *q);

/* ---- Dispatch ---- */

typedef struct {
    size_t size;
    const char *queue; /* default: the type's own, else "default" */
    int64_t delay_ms;
    time_t run_at;

    /* The retry policy. What is left out comes from the type, else from the worker. */
    int tries;            /* runs allowed; default 1 */
    const char *backoff;  /* waits after the 1st, 2nd ... error, as "10s,1m"; the last repeats */
    int64_t retry_for_ms; /* no run starts later than this after the first */
    time_t retry_until;   /* no run starts after this */
    int max_exceptions;   /* errors allowed, whatever tries remain */
    int64_t timeout_ms;   /* per run; default 60 s */
    bool fail_on_timeout;

    int64_t batch_id;
    const char *unique_key; /* one job per type and key, until it ends */
    bool unique_until_started;
    const char *debounce_key; /* replaces the waiting job's payload, and delays it anew */
    int64_t debounce_max_ms;  /* the longest that debouncing may hold a job back */
    const char *overlap_key;  /* jobs with the same key never run at once */
    bool overlap_ordered;     /* and they run strictly in the order of their ids */
    const char *limiter;
    const char *limiter_key; /* the limiter counts each key apart */
    int64_t keep_for_ms;     /* keeps the finished job and its result in pgjobq.finished_jobs */
    bool no_notify;          /* for two-phase commit; workers find the job at their next poll */
} pgjobq_job_options;
#define PGJOBQ_JOB(...) PGJOBQ_SIZED(pgjobq_job_options, __VA_ARGS__)

/* `payload` is JSON text, and NULL is {}. */
int pgjobq_dispatch(pgjobq *q, const char *type, const char *payload,
                    const pgjobq_job_options *options, int64_t *id);
/* As everywhere in json-c, a NULL `payload` is JSON's null. */
int pgjobq_dispatch_json(pgjobq *q, const char *type, json_object *payload,
                         const pgjobq_job_options *options, int64_t *id);
/* All or nothing. `ids` has room for `n`. */
int pgjobq_dispatch_many(pgjobq *q, const char *type, const char *const *payloads, size_t n,
                         const pgjobq_job_options *options, int64_t *ids);
/* The same, with a `unique_key` of its own for each payload. PGJOBQ_DUPLICATE if any was held. */
int pgjobq_dispatch_unique(pgjobq *q, const char *type, const char *const *payloads,
                           const char *const *unique_keys, size_t n,
                           const pgjobq_job_options *options, int64_t *ids);
/* Refuses what a dispatch would refuse in `payload`, without any I/O. */
int pgjobq_check_payload(pgjobq *q, const char *payload);

/* ---- Handlers ---- */

/* Returns PGJOBQ_OK, or anything else for an error. An outcome recorded on the job wins. */
typedef int pgjobq_handler(pgjobq_job *job, void *data);

typedef struct {
    size_t size;
    int tries; /* the retry policy, as in pgjobq_job_options */
    const char *backoff;
    int64_t retry_for_ms;
    time_t retry_until;
    int max_exceptions;
    int64_t timeout_ms;
    bool fail_on_timeout;

    bool transactional; /* writes on pgjobq_job_conn() commit with the job's end, exactly once */
    bool at_most_once;  /* a run that is cut off fails, and is never started again unasked */
    /* Runs after a final failure, as a job of type "TYPE.on_failed" whose payload has the failed
     * job's id, type, queue, payload, attempts and error. */
    pgjobq_handler *on_failed;
    const char *queue;      /* these two route dispatches on a handle that has the registry */
    const char *connection; /* a connection string, such as "service=reports" or "sync:" */
    void *data;             /* the `data` of the handler and of on_failed */
} pgjobq_type_options;
#define PGJOBQ_TYPE(...) PGJOBQ_SIZED(pgjobq_type_options, __VA_ARGS__)

/* Fill a registry before anything uses it. From then on any number of threads may share it. */
pgjobq_registry *pgjobq_registry_new(void);
void pgjobq_registry_free(pgjobq_registry *registry);
const char *pgjobq_registry_error(const pgjobq_registry *registry);
/* With a NULL handler the type is only routed, and workers leave its jobs alone. */
int pgjobq_register(pgjobq_registry *registry, const char *type, pgjobq_handler *handler,
                    const pgjobq_type_options *options);

/* Wraps the handler of `type`, or of every type if NULL. The first added is the outermost. */
int pgjobq_register_middleware(pgjobq_registry *registry, const char *type,
                               pgjobq_handler *middleware, void *data);
/* In middleware: runs the rest, down to the handler, and returns what that returned. */
int pgjobq_job_next(pgjobq_job *job);

/* Each runner calls `start` before its first job and `stop` after its last; either may be NULL.
 * `start` sets `*state` and returns PGJOBQ_OK, or else the runner takes no job. */
typedef int pgjobq_start_hook(void **state, void *data);
typedef void pgjobq_stop_hook(void *state, void *data);
int pgjobq_register_hooks(pgjobq_registry *registry, pgjobq_start_hook *start,
                          pgjobq_stop_hook *stop, void *data);
/* The state that `start` made for the runner of this job. */
void *pgjobq_job_state(const pgjobq_job *job, pgjobq_start_hook *start);

/* A module for pgjobq-work defines this. It only registers, and runs once, before any fork. */
int pgjobq_module_init(pgjobq_registry *registry);

/* ---- In a handler ----
 * What these return is valid until the handler does. */

json_object *pgjobq_job_payload(pgjobq_job *job); /* parsed on first use; NULL is JSON's null */
const char *pgjobq_job_payload_text(const pgjobq_job *job);
int64_t pgjobq_job_id(const pgjobq_job *job);
const char *pgjobq_job_type(const pgjobq_job *job);
const char *pgjobq_job_queue(const pgjobq_job *job);
int pgjobq_job_attempts(const pgjobq_job *job);     /* 1 on the first run */
int64_t pgjobq_job_batch_id(const pgjobq_job *job); /* 0 outside a batch */
bool pgjobq_job_batch_cancelled(pgjobq_job *job);   /* asks the database */
/* Time to wrap up: the worker is shutting down, or the run has timed out or was cancelled. */
bool pgjobq_job_stopping(const pgjobq_job *job);

/* The runner's own connection, opened on first use, and a handle on it. If there is none to be
 * had they record the cause as the job's error and return NULL. */
PGconn *pgjobq_job_conn(pgjobq_job *job);
pgjobq *pgjobq_job_client(pgjobq_job *job);

/* Outcomes. Each returns a value for the handler to return; the last one recorded counts. */
int pgjobq_job_error(pgjobq_job *job, const char *format, ...) /* retried or failed, by policy */
    __attribute__((format(printf, 2, 3)));
int pgjobq_job_fail(pgjobq_job *job, const char *format, ...) /* failed at once */
    __attribute__((format(printf, 2, 3)));
int pgjobq_job_release(pgjobq_job *job, int64_t delay_ms); /* runs again, and spends a try */
int pgjobq_job_snooze(pgjobq_job *job, int64_t delay_ms);  /* runs again, and spends nothing */

/* Shown in pgjobq.jobs within a second, even from inside a transaction. `note` may be NULL. */
void pgjobq_job_progress(pgjobq_job *job, int percent, const char *note);
/* These two take JSON text of up to 64 KiB. If they fail, they record that as the job's error.
 * A checkpoint is written on pgjobq_job_conn(), so it commits with whatever is open there. */
int pgjobq_job_save_checkpoint(pgjobq_job *job, const char *json);
int pgjobq_job_result(pgjobq_job *job, const char *json); /* kept if the job has `keep_for` */
const char *pgjobq_job_checkpoint(const pgjobq_job *job); /* the last one saved, or NULL */

/* ---- Workers ---- */

typedef enum {
    PGJOBQ_JOB_STARTED,
    PGJOBQ_JOB_LASTING, /* it has run for a second */
    PGJOBQ_JOB_DONE,
    PGJOBQ_JOB_RETRIED, /* an error; it runs again after `delay_ms` */
    PGJOBQ_JOB_RELEASED,
    PGJOBQ_JOB_SNOOZED,
    PGJOBQ_JOB_FAILED,
    PGJOBQ_JOB_INTERRUPTED, /* cut short by shutdown; it is ready again */
    PGJOBQ_JOB_CANCELLED,
    PGJOBQ_JOB_DROPPED, /* it was deleted or given to another worker, so this run did not count */

    PGJOBQ_WORKER_READY, /* it has reached the database, for the first time or again */
    PGJOBQ_WORKER_WARNING,
    PGJOBQ_WORKER_STOPPING,
    PGJOBQ_WORKER_STOPPED,
    PGJOBQ_WORKER_TICK /* it is about to wait, and will for a second at most: flush your log */
} pgjobq_event_kind;

typedef struct {
    pgjobq_event_kind kind;
    const char *message; /* an error, a warning or a reason; else "" */
    int64_t id;          /* the rest is for the PGJOBQ_JOB_* kinds */
    const char *queue;
    const char *type;
    int attempt;
    int64_t duration_us;
    int64_t delay_ms;
} pgjobq_event;

/* Called by the dispatcher, which it must not hold up. A job's end is reported once it is saved.
 * Returning non-zero for a tick keeps the worker from taking jobs until a later tick gets zero. */
typedef int pgjobq_event_callback(const pgjobq_event *event, void *data);

typedef struct {
    size_t size;
    const char *queue; /* queues in order of priority, as "high,default"; default "default" */
    int concurrency;   /* runners; default 1 */
    int tries;         /* these three stand in where neither job nor type has its own */
    const char *backoff;
    int64_t timeout_ms;
    int64_t sleep_ms; /* the longest wait between polls; default 1 s */
    int64_t rest_ms;  /* a runner's pause after each job */
    bool once;        /* runs one job if there is one, and stops */
    bool stop_when_empty;
    int64_t max_jobs;
    int64_t max_time_ms;
    int64_t memory_mb; /* a forked runner that has grown past this is replaced after its job */
    int64_t grace_ms;  /* how long stopping waits for running jobs; default no limit */
    int64_t lease_ms;  /* silence after which the worker counts as dead; default 15 s */
    const char *name;
    const char *listen_db; /* a direct connection for LISTEN, when `conninfo` is a pooler's */
    bool no_shortcut;      /* reserves each job, and only for a runner that is idle */
    /* Runners are processes, and the dispatcher runs inside pgjobq_worker_wait(). Only for a
     * program with one thread. */
    bool forked;
    pgjobq_event_callback *on_event;
    void *data;
} pgjobq_worker_options;
#define PGJOBQ_WORKER(...) PGJOBQ_SIZED(pgjobq_worker_options, __VA_ARGS__)

/* Starts a worker on threads of its own, and does not wait for the database. As with a handle,
 * `*worker` is set even on failure and must be freed. `registry` must outlive it. */
int pgjobq_worker_start(pgjobq_worker **worker, const char *conninfo,
                        const pgjobq_registry *registry, const pgjobq_worker_options *options);
/* Takes no more jobs; a second call cuts the running ones short. Safe in a signal handler. */
void pgjobq_worker_stop(pgjobq_worker *worker);
/* Waits until the worker has stopped. Negative if a fault stopped it. */
int pgjobq_worker_wait(pgjobq_worker *worker);
/* Turns readable once the worker has stopped, for an event loop. */
int pgjobq_worker_fd(const pgjobq_worker *worker);
/* Why starting or waiting failed. */
const char *pgjobq_worker_error(const pgjobq_worker *worker);
/* Stops the worker and waits for it, if need be. */
void pgjobq_worker_free(pgjobq_worker *worker);

/* ---- Testing without a database ---- */

typedef struct {
    size_t size;
    int attempts; /* default 1 */
    const char *checkpoint;
    PGconn *conn;   /* what pgjobq_job_conn() gives; default none */
    pgjobq *client; /* what pgjobq_job_client() gives; default a "null:" handle */
} pgjobq_run_options;
#define PGJOBQ_RUN(...) PGJOBQ_SIZED(pgjobq_run_options, __VA_ARGS__)

typedef enum {
    PGJOBQ_RUN_OK,
    PGJOBQ_RUN_ERROR,
    PGJOBQ_RUN_FAIL,
    PGJOBQ_RUN_RELEASE,
    PGJOBQ_RUN_SNOOZE
} pgjobq_ending;

typedef struct {
    pgjobq_ending ending;
    int64_t delay_ms; /* of a release or a snooze */
    char text[8192];  /* the start of the error, or of the result */
} pgjobq_outcome;

/* Runs one handler, with its hooks and middleware. Returns how it ended, or PGJOBQ_REFUSED with
 * the cause in `outcome->text`. */
int pgjobq_run(const pgjobq_registry *registry, const char *type, const char *payload,
               const pgjobq_run_options *options, pgjobq_outcome *outcome);
/* The latest jobs that a "null:" handle discarded: an array of {type, queue, payload, options}. */
json_object *pgjobq_discarded(pgjobq *q);

/* ---- Batches ---- */

typedef struct {
    size_t size;
    bool allow_failures;    /* else the first failure cancels the batch */
    const char *on_success; /* job types; their payload has the counts, first_error and `payload` */
    const char *on_failure;
    const char *on_finish;
    const char *on_progress;
    const char *queue; /* of the callbacks; default: the first member's */
    const char *payload;
} pgjobq_batch_options;
#define PGJOBQ_BATCH(...) PGJOBQ_SIZED(pgjobq_batch_options, __VA_ARGS__)

typedef struct {
    int64_t id;
    int64_t total_jobs, pending_jobs, succeeded_jobs, failed_jobs, skipped_jobs;
    int progress; /* 0 to 100 */
    bool sealed, cancelled, finished;
} pgjobq_batch_state;

/* Add members with PGJOBQ_JOB(.batch_id = id). The batch cannot finish until it is sealed. */
int pgjobq_batch_open(pgjobq *q, const char *name, const pgjobq_batch_options *options,
                      int64_t *id);
int pgjobq_batch_seal(pgjobq *q, int64_t id);
/* Opens, fills and seals a batch, all or nothing. */
int pgjobq_dispatch_batch(pgjobq *q, const char *name, const pgjobq_batch_options *batch_options,
                          const char *type, const char *const *payloads, size_t n,
                          const pgjobq_job_options *job_options, int64_t *id);
int pgjobq_batch_cancel(pgjobq *q, int64_t id);
int pgjobq_batch_retry(pgjobq *q, int64_t id, int64_t *count);
int pgjobq_batch_find(pgjobq *q, int64_t id, pgjobq_batch_state *state);
int pgjobq_batch_find_newest(pgjobq *q, const char *name, pgjobq_batch_state *state);
int pgjobq_batch_prune(pgjobq *q, int64_t older_than_ms, int64_t *count);

/* ---- Chains ----
 * The builder keeps its first error, and pgjobq_dispatch_chain() reports it. */

typedef struct {
    size_t size;
    const char *on_failure; /* a job type, dispatched once when a link fails */
    const char *payload;    /* passed on to on_failure */
    int64_t batch_id;       /* the links become members of this batch */
} pgjobq_chain_options;
#define PGJOBQ_CHAIN(...) PGJOBQ_SIZED(pgjobq_chain_options, __VA_ARGS__)

pgjobq_chain *pgjobq_chain_new(const pgjobq_chain_options *options);
void pgjobq_chain_free(pgjobq_chain *chain);
void pgjobq_chain_add(pgjobq_chain *chain, const char *type, const char *payload,
                      const pgjobq_job_options *options);
/* What is added until the matching pgjobq_chain_end() goes into a nested batch, or chain. */
void pgjobq_chain_begin_batch(pgjobq_chain *chain, const char *name,
                              const pgjobq_batch_options *options);
void pgjobq_chain_begin_chain(pgjobq_chain *chain, const pgjobq_chain_options *options);
void pgjobq_chain_end(pgjobq_chain *chain);
/* `id` is that of the first job. */
int pgjobq_dispatch_chain(pgjobq *q, const pgjobq_chain *chain, int64_t *id);
/* The same from the JSON form that pgjobq.chain() takes. */
int pgjobq_dispatch_chain_json(pgjobq *q, const char *json, int64_t *id);

/* ---- Limiters and schedules ---- */

typedef struct {
    size_t size;
    int concurrency; /* jobs running at once, for each `limiter_key` */
    int rate;        /* starts in any window of `per_ms`, for each `limiter_key` */
    int64_t per_ms;
    int max_errors; /* so many errors in a row hold the key for `hold_for_ms` */
    int64_t hold_for_ms;
} pgjobq_limiter_options;
#define PGJOBQ_LIMITER(...) PGJOBQ_SIZED(pgjobq_limiter_options, __VA_ARGS__)

int pgjobq_set_limiter(pgjobq *q, const char *name, const pgjobq_limiter_options *options);
int pgjobq_remove_limiter(pgjobq *q, const char *name);
/* Starts nothing under `limiter_key`, or under any key if NULL, for a time. */
int pgjobq_hold_limiter(pgjobq *q, const char *name, const char *limiter_key, int64_t for_ms);
/* In a handler: holds the job's own limiter and key, and snoozes the job as long. */
int pgjobq_job_hold_limiter(pgjobq_job *job, int64_t for_ms);

typedef struct {
    size_t size;
    const char *time_zone; /* default "UTC" */
    bool skip_if_exists;   /* no new job while the last one still exists */
    const pgjobq_job_options *job;
} pgjobq_schedule_options;
#define PGJOBQ_SCHEDULE(...) PGJOBQ_SIZED(pgjobq_schedule_options, __VA_ARGS__)

/* Adds or replaces a schedule. `cron` is five fields, a name such as "@daily", or a duration. */
int pgjobq_schedule(pgjobq *q, const char *name, const char *cron, const char *type,
                    const char *payload, const pgjobq_schedule_options *options);
int pgjobq_unschedule(pgjobq *q, const char *name);
/* Dispatches the schedule's job now, without moving its next tick. */
int pgjobq_run_schedule(pgjobq *q, const char *name, int64_t *id);

/* ---- Administration ---- */

/* Brings the schema up to date. Safe to call at any time, and from several hosts at once. */
int pgjobq_migrate(pgjobq *q);
/* PGJOBQ_REFUSED, saying what is missing, if pgjobq_migrate() has work to do. */
int pgjobq_migrate_check(pgjobq *q);
/* The SQL that migrates from schema version `from`, 0 being none. The caller frees it. NULL if
 * there is no such version. */
char *pgjobq_migrate_sql(int from);
/* `level` is "producer", "worker", "reader" or "admin". */
int pgjobq_grant_access(pgjobq *q, const char *role, const char *level);

typedef struct {
    size_t size;
    const char *queue;
    const char *type;
    int64_t older_than_ms;
    int64_t newer_than_ms;
    int64_t before_id; /* these two page through pgjobq_failed() */
    int64_t limit;
} pgjobq_filter;
#define PGJOBQ_FILTER(...) PGJOBQ_SIZED(pgjobq_filter, __VA_ARGS__)

/* Gets one row, as an object keyed by column. Returns non-zero to be given no more. */
typedef int pgjobq_row_callback(json_object *row, void *data);

/* Lists failed jobs, highest id first. */
int pgjobq_failed(pgjobq *q, const pgjobq_filter *filter, pgjobq_row_callback *each, void *data);
/* Streams the rows of any SELECT, such as one on a view. `params` are $1, $2 ... as text. */
int pgjobq_select(pgjobq *q, const char *sql, const char *const *params, size_t n,
                  pgjobq_row_callback *each, void *data);

/* `count` is how many jobs were affected. An id that names no such job refuses the whole call. */
int pgjobq_retry(pgjobq *q, const int64_t *ids, size_t n, int64_t *count);
int pgjobq_forget(pgjobq *q, const int64_t *ids, size_t n, int64_t *count);
int pgjobq_cancel(pgjobq *q, const int64_t *ids, size_t n, int64_t *count);
int pgjobq_retry_all(pgjobq *q, const pgjobq_filter *filter, int64_t *count); /* not cancelled */
int pgjobq_flush(pgjobq *q, const pgjobq_filter *filter, int64_t *count);     /* failed jobs */
int pgjobq_prune(pgjobq *q, int64_t older_than_ms, int64_t *count);           /* failed jobs */
int pgjobq_clear(pgjobq *q, const pgjobq_filter *filter, int64_t *count);     /* waiting jobs */

int pgjobq_pause(pgjobq *q, const char *queue);
int pgjobq_resume(pgjobq *q, const char *queue);
/* Asks the workers that are running now to finish their jobs and stop. */
int pgjobq_restart(pgjobq *q);

#pragma GCC visibility pop

/* Options start with their own size, so that later releases can append fields. */
#ifdef __cplusplus
}
#pragma GCC system_header /* leaving fields out is the point, so it must not warn */
template <typename T> const T *pgjobq_address(const T &options)
{
    return &options;
}
#define PGJOBQ_SIZED(T, ...) pgjobq_address(T{.size = sizeof(T), __VA_ARGS__})
#else
#define PGJOBQ_SIZED(T, ...) (&(const T){.size = sizeof(T), __VA_ARGS__})
#endif

#endif
