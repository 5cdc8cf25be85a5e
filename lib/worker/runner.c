#include "worker/runner.h"

#include "db/clock.h"
#include "db/text.h"
#include "worker/transaction.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

struct shift {
    struct runner_context context; /* first, so that a job leads back to the rest */
    const struct runner *runner;
    int slot;
};

static const struct shift *shift_of(const pgjobq_job *job)
{
    return (const struct shift *)job->context;
}

static void send_note(const struct runner *runner, struct note note, const char *text)
{
    note.runner = runner->number;
    snprintf(note.text, sizeof note.text, "%.*s", (int)sizeof note.text - 1, text);
    pjq_utf8_mend(note.text, strlen(note.text));
    while (write(runner->notes, &note, sizeof note) < 0 && errno == EINTR)
        continue;
}

static void report_progress(const pgjobq_job *job, int percent, const char *text)
{
    const struct shift *shift = shift_of(job);
    struct note note = {
        .kind = NOTE_PROGRESS, .slot = shift->slot, .percent = percent, .id = job->id};
    send_note(shift->runner, note, text);
}

static bool is_condemned(const pgjobq_job *job)
{
    const struct shift *shift = shift_of(job);
    return pjq_slots_view(shift->runner->slots, shift->slot).state == SLOT_CONDEMNED;
}

static bool is_stopping(const pgjobq_job *job)
{
    return is_condemned(job) || pjq_slots_get(shift_of(job)->runner->slots, FLAG_STOPPING);
}

/* False if the run was condemned. */
static bool run_job(struct shift *shift)
{
    struct slots *slots = shift->runner->slots;
    const struct task *task = pjq_slots_task(slots, shift->slot);
    pgjobq_job job = {.context = &shift->context,
                      .type = task->type,
                      .id = task->id,
                      .batch_id = task->batch_id,
                      .token = task->token,
                      .attempts = task->attempts,
                      .queue = task->queue,
                      .payload_text = task->payload,
                      .checkpoint = task->checkpoint,
                      .text = pjq_slots_text(slots, shift->slot)};
    int64_t started = pjq_now();
    pjq_slots_started(slots, shift->slot, started);

    if (!job.type->transactional || pjq_transaction_begin(&job))
        pjq_job_call(&job);
    bool saved = job.used_client && pjq_transaction_end(&job, !is_condemned(&job));

    /* A member's failure may cancel its batch, and then the members behind it must not start. */
    if (task->in_round && task->batch_id && job.ending != ENDED_OK)
        pjq_slots_set(slots, FLAG_MEMBER_FAILED, true);
    *pjq_slots_report(slots, shift->slot) = (struct report){.ending = job.ending,
                                                            .delay_ms = job.delay_ms,
                                                            .duration = pjq_now() - started,
                                                            .has_text = job.has_text,
                                                            .saved = saved};
    return pjq_slots_finish(slots, shift->slot);
}

static bool has_outgrown(const struct settings *settings)
{
    struct rusage usage;
    return settings->memory_kb != INT64_MAX && getrusage(RUSAGE_SELF, &usage) == 0 &&
           usage.ru_maxrss > settings->memory_kb;
}

static void take_jobs(struct shift *shift)
{
    const struct runner *runner = shift->runner;
    bool owes_news = false, was_in_round = false;
    for (;;) {
        shift->slot = pjq_slots_take(runner->slots, runner->number);
        bool in_round = shift->slot >= 0 && pjq_slots_task(runner->slots, shift->slot)->in_round;
        /* From one job of a round to the next, the dispatcher has no need to know. */
        if (owes_news && !(was_in_round && in_round))
            eventfd_write(runner->bell, 1);
        owes_news = shift->slot >= 0;
        was_in_round = in_round;

        if (shift->slot >= 0) {
            if (!run_job(shift) || has_outgrown(runner->settings))
                return;
        } else if (pjq_slots_get(runner->slots, FLAG_QUIT)) {
            return;
        } else {
            pjq_slots_sleep(runner->slots);
        }
    }
}

void pjq_runner_main(const struct runner *runner)
{
    struct shift shift = {.context = {.registry = runner->settings->registry,
                                      .conninfo = runner->settings->conninfo,
                                      .stopping = is_stopping,
                                      .progress = report_progress},
                          .runner = runner};
    struct error error;
    if (pjq_context_start(&shift.context, &error) == PGJOBQ_OK) {
        send_note(runner, (struct note){.kind = NOTE_READY}, "");
        take_jobs(&shift);
        eventfd_write(runner->bell, 1);
    } else {
        send_note(runner, (struct note){.kind = NOTE_START_FAILED}, error.text);
    }
    pjq_context_stop(&shift.context);
    pgjobq_close(shift.context.client);
}
