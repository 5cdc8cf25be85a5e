/* The jobs that a worker holds, from their claim until their outcome is saved. It is in the
 * dispatcher's own memory, where no handler can damage an id or a token. */
#ifndef PGJOBQ_WORKER_LEDGER_H
#define PGJOBQ_WORKER_LEDGER_H

#include "job/registry.h"
#include "worker/details.h"

/* How far its run has come. */
enum stage { STAGE_FREE, STAGE_FETCHING, STAGE_OFFERED, STAGE_RUNNING, STAGE_ENDED, STAGE_COUNT };

/* What the database knows. */
enum grip {
    GRIP_LOCKED, /* in the open round */
    GRIP_LOOSE,  /* its round broke, and it has to be reserved if it still can be */
    GRIP_RESERVED
};

struct progress {
    int percent;
    char note[256];
};

struct held {
    enum stage stage;
    enum grip grip;
    int slot;
    int shelf; /* where its payload is, or -1 */

    int64_t id, token, version, batch_id;
    char place[6]; /* the ctid, good only in the round that locked it */
    bool plain;
    int queue;
    const struct type *type;
    struct details *details; /* owns the policy's backoff and the checkpoint */
    struct policy policy;
    int64_t ready_since, reserved_at;

    int runner;
    enum ending condemned_for; /* ENDED_OK while it is not */
    int64_t started, duration;
    bool lasting, gone;
    int missed_heartbeats;
    struct progress *progress; /* not yet saved */

    struct run run;
    struct verdict verdict;
    const char *text; /* the result, the error or the reason; may be NULL */
    bool in_doubt;    /* an earlier write may have committed */
    bool refused;     /* the server raised an error when its outcome was sent alone */
    int64_t resend_at;
};

struct ledger {
    struct held *entries; /* by slot */
    struct held **order;  /* in the order of their claims; may hold free ones until tidied */
    int capacity, length;
    int in_stage[STAGE_COUNT];
    int *spare; /* slots that have been used before, and so are warm */
    int spare_count, never_used;
    int *shelf_users;
    int shelf_count;
};

/* Jobs may be released during the loop, but not added. */
#define FOR_EACH_HELD(job, ledger)                                                                 \
    for (int job##_at = 0; job##_at < (ledger)->length; job##_at++)                                \
        for (struct held * (job) = (ledger)->order[job##_at]; (job) && (job)->stage; (job) = NULL)

/* False if memory ran out. Close the ledger either way. */
bool pjq_ledger_open(struct ledger *ledger, int capacity, int shelves);
void pjq_ledger_close(struct ledger *ledger);

int pjq_ledger_count(const struct ledger *ledger);
/* Jobs that have a runner or are about to. */
int pjq_ledger_unfinished(const struct ledger *ledger);
/* Makes the slots of released jobs available, and returns how many jobs can be added. */
int pjq_ledger_tidy(struct ledger *ledger);
struct held *pjq_ledger_add(struct ledger *ledger, enum stage stage, enum grip grip);
void pjq_ledger_move(struct ledger *ledger, struct held *job, enum stage stage);
void pjq_ledger_release(struct ledger *ledger, struct held *job);
/* Whether its round's end simply deletes it. */
bool pjq_is_plain_success(const struct held *job);

/* A shelf that no job uses. There is one, given four for each runner: fewer jobs than that are
 * reserved and unfinished, and a round takes one. */
int pjq_ledger_free_shelf(const struct ledger *ledger);
void pjq_ledger_shelve(struct ledger *ledger, struct held *job, int shelf);

#endif
