/* pgjobq status. */
#include "batch.h"
#include "command.h"
#include "common/safe_text.h"
#include "output.h"
#include "table.h"

#include <unistd.h>

enum { WATCH_SECONDS = 2, DEFAULT_MAX_WAIT_MS = 5 * 60 * 1000 };

static const struct column queue_columns[] = {{"queue", CELL_TEXT},
                                              {"ready", CELL_COUNT},
                                              {"delayed", CELL_COUNT},
                                              {"waiting", CELL_COUNT},
                                              {"running", CELL_NUMBER},
                                              {"failed", CELL_COUNT},
                                              {"oldest_seconds", CELL_SECONDS},
                                              {"workers", CELL_NUMBER},
                                              {"paused", CELL_TEXT},
                                              {0}};
static const struct column worker_columns[] = {
    {"id", CELL_NUMBER},  {"name", CELL_TEXT},      {"host", CELL_TEXT},
    {"pid", CELL_NUMBER}, {"running", CELL_NUMBER}, {"concurrency", CELL_NUMBER},
    {"alive", CELL_TEXT}, {"queues", CELL_TEXT},    {0}};
static const struct column failure_columns[] = {{"jobs", CELL_COUNT},
                                                {"type", CELL_TEXT},
                                                {"last_failed_at", CELL_TIME},
                                                {"error", CELL_TEXT},
                                                {0}};

static const struct section {
    const char *key;
    const char *title;
    const char *if_empty; /* NULL leaves an empty section out */
    const struct column *columns;
    const char *sql;
} sections[] = {
    {"queues", "Queues", "No jobs.", queue_columns,
     "select *, extract(epoch from oldest_ready)::float8 as oldest_seconds from "
     "pgjobq.queue_stats"},
    {"workers", "Workers", "No workers.", worker_columns,
     "select * from pgjobq.worker_status order by id"},
    {"failures", "Most common failures", NULL, failure_columns,
     "select * from pgjobq.failure_groups limit 5"},
    {"batches", "Unfinished batches", NULL, batch_columns,
     "select * from pgjobq.batch_status where finished_at is null order by id desc limit 10"},
    {0},
};

static bool watch, check;
static int64_t max_wait_ms = DEFAULT_MAX_WAIT_MS, max_ready = INT64_MAX, max_failed = INT64_MAX;

static const struct flag status_flags[] = {
    FLAG("watch", FLAG_SWITCH, watch, NULL, "show it again every two seconds"),
    FLAG("check", FLAG_SWITCH, check, NULL, "print only warnings, and exit 1 if there are any"),
    FLAG("max-wait", FLAG_DURATION, max_wait_ms, "DURATION",
         "warn of a job ready for longer; default 5m"),
    FLAG("max-ready", FLAG_NUMBER, max_ready, "N", "warn of a queue with more ready jobs"),
    FLAG("max-failed", FLAG_NUMBER, max_failed, "N", "warn of a queue with more failed jobs"),
    {0},
};

static void add_warning(json_object *warnings, const char *kind, json_object *queue,
                        const char *what, const char *amount)
{
    json_object *warning = json_object_new_object(), *name = json_object_object_get(queue, "queue");
    char message[512];

    snprintf(message, sizeof message, "queue \"%s\" has %s: %s", json_object_get_string(name), what,
             amount);
    json_object_object_add(warning, "kind", json_object_new_string(kind));
    json_object_object_add(warning, "queue", json_object_get(name));
    json_object_object_add(warning, "message", json_object_new_string(message));
    json_object_array_add(warnings, warning);
}

static void apply_thresholds(json_object *queue, json_object *warnings)
{
    json_object *ready = json_object_object_get(queue, "ready");
    json_object *failed = json_object_object_get(queue, "failed");
    double wait = json_object_get_double(json_object_object_get(queue, "oldest_seconds"));
    bool paused = json_object_get_boolean(json_object_object_get(queue, "paused"));

    if (wait * 1000 > (double)max_wait_ms && !paused)
        add_warning(warnings, "max_wait", queue, "a job that has been ready too long",
                    format_duration(wait).text);
    if (json_object_get_int64(ready) > max_ready)
        add_warning(warnings, "max_ready", queue, "too many ready jobs",
                    json_object_get_string(ready));
    if (json_object_get_int64(failed) > max_failed)
        add_warning(warnings, "max_failed", queue, "too many failed jobs",
                    json_object_get_string(failed));
}

static json_object *read_status(void)
{
    json_object *status = allocated(json_object_new_object());

    for (const struct section *section = sections; section->key; section++)
        json_object_object_add(status, section->key, select_all(QUERY(section->sql)));
    json_object *warnings = select_all(QUERY("select * from pgjobq.warnings"));
    json_object *queues = json_object_object_get(status, "queues");
    for (size_t i = 0; i < json_object_array_length(queues); i++)
        apply_thresholds(json_object_array_get_idx(queues, i), warnings);
    json_object_object_add(status, "warnings", warnings);
    return status;
}

static void print_sections(json_object *status)
{
    for (const struct section *section = sections; section->key; section++) {
        json_object *rows = json_object_object_get(status, section->key);
        if (json_object_array_length(rows) == 0 && !section->if_empty)
            continue;
        fputs(section == sections ? "" : "\n", stdout);
        if (json_object_array_length(rows) > 0)
            printf(is_read_live() ? "\033[1m%s\033[m\n" : "%s\n", section->title);
        print_rows(section->columns, rows, section->if_empty);
    }
}

static void print_warnings(json_object *warnings)
{
    size_t count = json_object_array_length(warnings);

    if (check && count == 0)
        puts("OK");
    if (!check && count > 0)
        putchar('\n');
    for (size_t i = 0; i < count; i++) {
        json_object *warning = json_object_array_get_idx(warnings, i);
        fputs("Warning: ", stdout);
        print_safely(stdout, json_object_get_string(json_object_object_get(warning, "message")));
        putchar('\n');
    }
}

/* Returns whether all is well. */
static bool show_status(void)
{
    json_object *status = read_status(), *warnings = json_object_object_get(status, "warnings");
    bool healthy = json_object_array_length(warnings) == 0;

    if (json_output) {
        print_record(NULL, status);
    } else {
        if (watch)
            fputs(is_read_live() ? "\033[H\033[J" : "\n", stdout);
        if (!check)
            print_sections(status);
        print_warnings(warnings);
    }
    json_object_put(status);
    flush_output();
    return healthy;
}

static int status(char **operands)
{
    (void)operands;
    bool healthy = show_status();
    while (watch) {
        sleep(WATCH_SECONDS);
        show_status();
    }
    return check && !healthy ? EXIT_FAULT : EXIT_OK;
}

const struct usage status_command = {
    .command = "status",
    .summary = "Show queues, workers, failures and batches",
    .details = "It warns of a queue with no worker, a type that no worker handles, and an old\n"
               "transaction that holds back vacuum. \"~\" marks a count that may be an "
               "estimate.\n",
    .examples = "pgjobq status --watch\n"
                "pgjobq status --check --max-wait=1m --max-failed=0\n",
    .flags = {status_flags, common_flags},
    .run = status,
};
