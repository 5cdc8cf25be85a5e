#include "worker/slots.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* A multiple of every page size, so that each part can be given back by itself. */
#define ALIGNMENT ((size_t)64 * 1024)

struct slot {
    _Alignas(64) _Atomic uint64_t word; /* generation << 32 | runner << 8 | state */
    _Atomic int64_t started;
    struct task task;
    struct report report;
};

/* Offers queue up in a ring, as generation << 32 | slot, with a mark on a round's batch members.
 * The head is only a hint: whoever finds it on an offer that is gone moves it on. */
#define ROUND_MEMBER (UINT64_C(1) << 31)

struct slots {
    _Alignas(64) _Atomic uint64_t head;
    _Alignas(64) _Atomic uint64_t tail;
    size_t size;
    uint64_t capacity;
    struct slot *slots;
    _Atomic uint64_t *ring;
    char *texts, *shelves;
    atomic_bool flags[FLAG_COUNT];
    sem_t wake;
};

static uint64_t word_of(uint64_t offer, int runner, enum slot_state state)
{
    return (offer >> 32 << 32) | (uint64_t)runner << 8 | state;
}

static enum slot_state state_of(uint64_t word)
{
    return (enum slot_state)(word & 0xff);
}

/* A memfd counts against the system's commit limit only as its pages are touched. */
static char *map_shared(size_t size)
{
    int fd = memfd_create("pgjobq", MFD_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *memory = ftruncate(fd, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    close(fd);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}

struct slots *pjq_slots_new(int capacity, int shelves)
{
    size_t count = (size_t)capacity;
    size_t ring_at = sizeof(struct slots) + count * sizeof(struct slot);
    size_t texts_at = roundup(ring_at + count * sizeof(uint64_t), ALIGNMENT);
    size_t shelves_at = roundup(texts_at + count * JOB_TEXT_SIZE, ALIGNMENT);
    size_t size = shelves_at + (size_t)shelves * SHELF_SIZE;
    char *memory = map_shared(size);
    if (!memory)
        return NULL;

    struct slots *slots = (struct slots *)memory;
    slots->size = size;
    slots->capacity = count;
    slots->slots = (struct slot *)(slots + 1);
    slots->ring = (_Atomic uint64_t *)(memory + ring_at);
    slots->texts = memory + texts_at;
    slots->shelves = memory + shelves_at;
    sem_init(&slots->wake, 1, 0);
    return slots;
}

void pjq_slots_free(struct slots *slots)
{
    if (slots)
        munmap(slots, slots->size);
}

struct task *pjq_slots_task(struct slots *slots, int slot)
{
    return &slots->slots[slot].task;
}

struct report *pjq_slots_report(struct slots *slots, int slot)
{
    return &slots->slots[slot].report;
}

char *pjq_slots_text(struct slots *slots, int slot)
{
    return slots->texts + (size_t)slot * JOB_TEXT_SIZE;
}

char *pjq_slots_shelf(struct slots *slots, int shelf)
{
    return slots->shelves + (size_t)shelf * SHELF_SIZE;
}

void pjq_slots_empty_shelf(struct slots *slots, int shelf)
{
    madvise(pjq_slots_shelf(slots, shelf), SHELF_SIZE, MADV_REMOVE);
}

void pjq_slots_empty_texts(struct slots *slots)
{
    madvise(slots->texts, (size_t)(slots->shelves - slots->texts), MADV_REMOVE);
}

struct slot_view pjq_slots_view(struct slots *slots, int slot)
{
    uint64_t word = atomic_load(&slots->slots[slot].word);
    return (struct slot_view){.state = state_of(word),
                              .runner = (int)((uint32_t)word >> 8),
                              .started = atomic_load(&slots->slots[slot].started)};
}

static struct slot *slot_of(struct slots *slots, uint64_t offer)
{
    return &slots->slots[offer & (ROUND_MEMBER - 1)];
}

/* The oldest offer that still stands, or 0. */
static uint64_t first_offer(struct slots *slots)
{
    uint64_t head = atomic_load(&slots->head);
    while (head < atomic_load(&slots->tail)) {
        uint64_t offer = atomic_load(&slots->ring[head % slots->capacity]);
        if (atomic_load(&slot_of(slots, offer)->word) == word_of(offer, 0, SLOT_OFFERED))
            return offer;
        if (atomic_compare_exchange_strong(&slots->head, &head, head + 1))
            head++;
    }
    return 0;
}

int pjq_slots_room(struct slots *slots)
{
    first_offer(slots);
    return (int)(slots->capacity - (atomic_load(&slots->tail) - atomic_load(&slots->head)));
}

void pjq_slots_offer(struct slots *slots, int index)
{
    struct slot *slot = &slots->slots[index];
    uint32_t generation = (uint32_t)(atomic_load(&slot->word) >> 32) + 1;
    uint64_t mark = slot->task.in_round && slot->task.batch_id ? ROUND_MEMBER : 0;
    uint64_t offer = (uint64_t)MAX(generation, 1) << 32 | mark | (uint64_t)index;
    uint64_t tail = atomic_load(&slots->tail);

    atomic_store_explicit(&slot->started, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->word, word_of(offer, 0, SLOT_OFFERED), memory_order_release);
    atomic_store_explicit(&slots->ring[tail % slots->capacity], offer, memory_order_release);
    atomic_store_explicit(&slots->tail, tail + 1, memory_order_release);
}

int pjq_slots_take(struct slots *slots, int runner)
{
    for (uint64_t offer; (offer = first_offer(slots));) {
        if (offer & ROUND_MEMBER && atomic_load(&slots->flags[FLAG_MEMBER_FAILED]))
            break;
        struct slot *slot = slot_of(slots, offer);
        uint64_t offered = word_of(offer, 0, SLOT_OFFERED);
        if (atomic_compare_exchange_strong(&slot->word, &offered,
                                           word_of(offer, runner, SLOT_RUNNING)))
            return (int)(slot - slots->slots);
    }
    return -1;
}

void pjq_slots_started(struct slots *slots, int slot, int64_t now)
{
    atomic_store_explicit(&slots->slots[slot].started, now, memory_order_relaxed);
}

static bool change_state(struct slots *slots, int slot, enum slot_state from, enum slot_state to)
{
    uint64_t word = atomic_load(&slots->slots[slot].word);
    return state_of(word) == from &&
           atomic_compare_exchange_strong(&slots->slots[slot].word, &word, word - from + to);
}

bool pjq_slots_take_back(struct slots *slots, int slot)
{
    return change_state(slots, slot, SLOT_OFFERED, SLOT_FREE);
}

bool pjq_slots_condemn(struct slots *slots, int slot)
{
    return change_state(slots, slot, SLOT_RUNNING, SLOT_CONDEMNED);
}

bool pjq_slots_finish(struct slots *slots, int slot)
{
    return change_state(slots, slot, SLOT_RUNNING, SLOT_DONE);
}

void pjq_slots_wake(struct slots *slots, int runners)
{
    while (runners-- > 0)
        sem_post(&slots->wake);
}

void pjq_slots_sleep(struct slots *slots)
{
    sem_wait(&slots->wake);
}

void pjq_slots_set(struct slots *slots, enum slots_flag flag, bool value)
{
    atomic_store(&slots->flags[flag], value);
}

bool pjq_slots_get(struct slots *slots, enum slots_flag flag)
{
    return atomic_load(&slots->flags[flag]);
}
