#include "metrics.h"

#include "database.h"

#include <string.h>

/* All are gauges: the database keeps no total that only ever grows. */
static const struct metric {
    const char *name;
    const char *rows;   /* a list in metrics.sql */
    const char *column; /* of its rows */
    const char *labels[4];
    const char *help;
} metrics[] = {
    {"jobs", "jobs", "jobs", {"queue", "state"}, "Jobs in a queue, by state."},
    {"queue_oldest_ready_seconds", "queues", "oldest", {"queue"}, "Wait of the first ready job."},
    {"queue_workers", "queues", "workers", {"queue"}, "Live workers that take jobs from a queue."},
    {"queue_paused", "queues", "paused", {"queue"}, "1 if a queue is paused."},
    {"queue_estimated", "queues", "estimated", {"queue"}, "1 if a count comes from a sample."},
    {"workers", "workers", "workers", {"state"}, "Workers that are alive or silent."},
    {"runners", "workers", "runners", {"state"}, "Jobs that those workers can run at once."},
    {"recent_runs", "outcomes", "runs", {"queue", "type", "outcome"}, "Runs of the last 5 min."},
    {"recent_run_seconds", "recent", "run", {"queue", "type"}, "Their mean run time."},
    {"recent_wait_seconds", "recent", "wait", {"queue", "type"}, "Their mean wait."},
    {"unfinished_batches", "batches", "batches", {0}, "Batches that have not finished."},
    {"limiter_running_jobs", "limiters", "running", {"limiter"}, "Jobs running under a limiter."},
    {"limiter_waiting_jobs", "limiters", "waiting", {"limiter"}, "Jobs held back by a limiter."},
    {"warnings", "warnings", "warnings", {"kind"}, "Rows of pgjobq.warnings."},
    {0},
};

static const char *text_of(json_object *row, const char *column)
{
    return json_object_get_string(json_object_object_get(row, column));
}

static void print_label(FILE *out, const char *name, const char *value)
{
    fprintf(out, "%s=\"", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            putc('\\', out);
        putc(*value == '\n' ? 'n' : *value, out);
    }
    putc('"', out);
}

static void print_sample(FILE *out, const struct metric *metric, json_object *row)
{
    fprintf(out, "pgjobq_%s", metric->name);
    for (const char *const *label = metric->labels; *label; label++) {
        putc(label == metric->labels ? '{' : ',', out);
        print_label(out, *label, text_of(row, *label));
    }
    fprintf(out, "%s %s\n", *metric->labels ? "}" : "", text_of(row, metric->column));
}

void answer_metrics(struct request *request)
{
    json_object *data;

    if (!database_read(request, "metrics.sql", NULL, 0, &data))
        return;
    answer_header(request, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    for (const struct metric *metric = metrics; metric->name; metric++) {
        json_object *rows = json_object_object_get(data, metric->rows);

        fprintf(request->body, "# HELP pgjobq_%s %s\n# TYPE pgjobq_%s gauge\n", metric->name,
                metric->help, metric->name);
        for (size_t i = 0; i < json_object_array_length(rows); i++)
            print_sample(request->body, metric, json_object_array_get_idx(rows, i));
    }
    json_object_put(data);
}
