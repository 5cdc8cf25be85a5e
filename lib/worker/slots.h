/* The memory that a dispatcher shares with its runners.
 *
 * Each job on its way has a slot, whose one atomic word holds a generation, a state and a runner.
 * Taking, taking back, finishing and condemning are each one compare-and-swap on it, so a runner
 * may be killed at any instruction:
 *
 *     FREE -> OFFERED -> RUNNING -> DONE        the runner takes, and finishes
 *                |          +-----> CONDEMNED   the dispatcher, before it kills
 *                +-> FREE                       the dispatcher takes back
 */
#ifndef PGJOBQ_WORKER_SLOTS_H
#define PGJOBQ_WORKER_SLOTS_H

#include "job/job.h"

enum slot_state { SLOT_FREE, SLOT_OFFERED, SLOT_RUNNING, SLOT_DONE, SLOT_CONDEMNED };

/* A shelf holds the payloads of one claim. It takes memory only as far as it is filled. */
#define SHELF_SIZE ((size_t)48 * 1024 * 1024)

/* Written by the dispatcher before it offers. */
struct task {
    int64_t id, token, batch_id;
    int attempts;
    const struct type *type;
    const char *queue;
    const char *payload, *checkpoint; /* on a shelf */
    bool in_round;                    /* only locked, not reserved */
};

/* Written by the runner before it finishes. The text is in pjq_slots_text(). */
struct report {
    enum ending ending;
    int64_t delay_ms, duration;
    bool has_text;
    bool saved; /* a transactional handler's commit has ended the job */
};

struct slot_view {
    enum slot_state state;
    int runner;
    int64_t started; /* 0 if the runner has not said yet */
};

struct slots;

/* NULL, with errno set, on failure. */
struct slots *pjq_slots_new(int capacity, int shelves);
void pjq_slots_free(struct slots *slots);
struct task *pjq_slots_task(struct slots *slots, int slot);
struct report *pjq_slots_report(struct slots *slots, int slot);
char *pjq_slots_text(struct slots *slots, int slot); /* JOB_TEXT_SIZE bytes */
char *pjq_slots_shelf(struct slots *slots, int shelf);
struct slot_view pjq_slots_view(struct slots *slots, int slot);

/* ---- For the dispatcher ---- */

/* How many more offers fit. Offers are taken in the order in which they are made. */
int pjq_slots_room(struct slots *slots);
void pjq_slots_offer(struct slots *slots, int slot);
void pjq_slots_wake(struct slots *slots, int runners);
bool pjq_slots_take_back(struct slots *slots, int slot);
bool pjq_slots_condemn(struct slots *slots, int slot);
/* Give the memory of a shelf, or of all texts, back to the system. */
void pjq_slots_empty_shelf(struct slots *slots, int shelf);
void pjq_slots_empty_texts(struct slots *slots);

/* ---- For runners ---- */

/* The slot of the oldest offer, or -1. */
int pjq_slots_take(struct slots *slots, int runner);
void pjq_slots_started(struct slots *slots, int slot, int64_t now);
/* False if the run was condemned. */
bool pjq_slots_finish(struct slots *slots, int slot);
void pjq_slots_sleep(struct slots *slots);

/* ---- For both ---- */

enum slots_flag {
    FLAG_STOPPING,      /* handlers should wrap up */
    FLAG_QUIT,          /* idle runners should end */
    FLAG_MEMBER_FAILED, /* no more batch members may start in this round */
    FLAG_COUNT
};
void pjq_slots_set(struct slots *slots, enum slots_flag flag, bool value);
bool pjq_slots_get(struct slots *slots, enum slots_flag flag);

#endif
