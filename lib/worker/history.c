#include "worker/history.h"

#include "db/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct tally {
    int64_t succeeded, retried, failed, runs;
    double run_ms, max_run_ms, wait_ms, max_wait_ms;
};

static size_t tally_count(const struct settings *settings)
{
    return (size_t)settings->queue_count * settings->registry->type_count;
}

bool pjq_history_open(struct history *history, const struct settings *settings)
{
    *history = (struct history){.settings = settings,
                                .tallies = calloc(tally_count(settings), sizeof(struct tally))};
    return history->tallies != NULL;
}

void pjq_history_close(struct history *history)
{
    free(history->tallies);
}

void pjq_history_count(struct history *history, const struct held *job, pgjobq_event_kind kind)
{
    const pgjobq_registry *registry = history->settings->registry;
    size_t type = (size_t)(job->type - registry->types);
    struct tally *tally = &history->tallies[(size_t)job->queue * registry->type_count + type];
    history->any = true;
    tally->succeeded += kind == PGJOBQ_JOB_DONE;
    tally->retried += kind == PGJOBQ_JOB_RETRIED;
    tally->failed += kind == PGJOBQ_JOB_FAILED;
    if (!job->started)
        return;

    double run_ms = (double)job->duration / MILLISECOND;
    double wait_ms = (double)MAX(job->started - job->ready_since, 0) / MILLISECOND;
    tally->runs++;
    tally->run_ms += run_ms;
    tally->wait_ms += wait_ms;
    tally->max_run_ms = MAX(tally->max_run_ms, run_ms);
    tally->max_wait_ms = MAX(tally->max_wait_ms, wait_ms);
}

static json_object *row_of(const struct tally *tally, const char *queue, const char *type)
{
    const struct {
        const char *name;
        json_object *value;
    } columns[] = {
        {"queue", json_object_new_string(queue)},
        {"type", json_object_new_string(type)},
        {"succeeded", json_object_new_int64(tally->succeeded)},
        {"retried", json_object_new_int64(tally->retried)},
        {"failed", json_object_new_int64(tally->failed)},
        {"runs", json_object_new_int64(tally->runs)},
        {"run_ms", json_object_new_double(tally->run_ms)},
        {"max_run_ms", json_object_new_double(tally->max_run_ms)},
        {"wait_ms", json_object_new_double(tally->wait_ms)},
        {"max_wait_ms", json_object_new_double(tally->max_wait_ms)},
    };
    json_object *row = json_object_new_object();
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        if (!row || json_object_object_add(row, columns[i].name, columns[i].value) != 0)
            json_object_put(columns[i].value);
    return row;
}

json_object *pjq_history_take(struct history *history)
{
    const struct settings *settings = history->settings;
    size_t types = settings->registry->type_count;
    json_object *rows = json_object_new_array();
    for (size_t i = 0; rows && i < tally_count(settings); i++) {
        struct tally *tally = &history->tallies[i];
        if (tally->runs == 0 && tally->failed == 0)
            continue;
        json_object *row =
            row_of(tally, settings->queues[i / types], settings->registry->types[i % types].name);
        if (row && json_object_array_add(rows, row) != 0)
            json_object_put(row);
        memset(tally, 0, sizeof *tally);
    }
    history->any = false;
    return rows;
}
