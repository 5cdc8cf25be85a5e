#include "worker/ledger.h"

#include <assert.h>
#include <stdlib.h>

bool pjq_ledger_open(struct ledger *ledger, int capacity, int shelves)
{
    *ledger = (struct ledger){
        .entries = calloc((size_t)capacity, sizeof(struct held)),
        .capacity = capacity,
        .order = calloc((size_t)capacity, sizeof(struct held *)),
        .spare = calloc((size_t)capacity, sizeof(int)),
        .shelf_users = calloc((size_t)shelves, sizeof(int)),
        .shelf_count = shelves,
    };
    return ledger->entries && ledger->order && ledger->spare && ledger->shelf_users;
}

void pjq_ledger_close(struct ledger *ledger)
{
    FOR_EACH_HELD (job, ledger)
        pjq_ledger_release(ledger, job);
    free(ledger->entries);
    free(ledger->order);
    free(ledger->spare);
    free(ledger->shelf_users);
}

int pjq_ledger_unfinished(const struct ledger *ledger)
{
    return ledger->in_stage[STAGE_FETCHING] + ledger->in_stage[STAGE_OFFERED] +
           ledger->in_stage[STAGE_RUNNING];
}

int pjq_ledger_count(const struct ledger *ledger)
{
    return pjq_ledger_unfinished(ledger) + ledger->in_stage[STAGE_ENDED];
}

int pjq_ledger_tidy(struct ledger *ledger)
{
    if (ledger->in_stage[STAGE_FREE] > 0) {
        int kept = 0;
        for (int i = 0; i < ledger->length; i++) {
            if (ledger->order[i]->stage == STAGE_FREE)
                ledger->spare[ledger->spare_count++] = ledger->order[i]->slot;
            else
                ledger->order[kept++] = ledger->order[i];
        }
        ledger->length = kept;
        ledger->in_stage[STAGE_FREE] = 0;
    }
    return ledger->capacity - ledger->length;
}

struct held *pjq_ledger_add(struct ledger *ledger, enum stage stage, enum grip grip)
{
    assert(ledger->length < ledger->capacity);
    int slot = ledger->spare_count ? ledger->spare[--ledger->spare_count] : ledger->never_used++;
    struct held *job = ledger->order[ledger->length++] = &ledger->entries[slot];
    *job = (struct held){.stage = stage, .grip = grip, .slot = slot, .shelf = -1};
    ledger->in_stage[stage]++;
    return job;
}

void pjq_ledger_move(struct ledger *ledger, struct held *job, enum stage stage)
{
    ledger->in_stage[job->stage]--;
    ledger->in_stage[stage]++;
    job->stage = stage;
    if (job->shelf >= 0 && (stage == STAGE_ENDED || stage == STAGE_FREE)) {
        ledger->shelf_users[job->shelf]--;
        job->shelf = -1;
    }
}

void pjq_ledger_release(struct ledger *ledger, struct held *job)
{
    pjq_ledger_move(ledger, job, STAGE_FREE);
    free(job->details);
    free(job->progress);
}

bool pjq_is_plain_success(const struct held *job)
{
    return job->grip == GRIP_LOCKED && job->plain && job->stage == STAGE_ENDED &&
           job->verdict.action == VERDICT_DONE;
}

int pjq_ledger_free_shelf(const struct ledger *ledger)
{
    int shelf = 0;
    while (shelf < ledger->shelf_count && ledger->shelf_users[shelf] > 0)
        shelf++;
    assert(shelf < ledger->shelf_count);
    return shelf;
}

void pjq_ledger_shelve(struct ledger *ledger, struct held *job, int shelf)
{
    job->shelf = shelf;
    ledger->shelf_users[shelf]++;
}
