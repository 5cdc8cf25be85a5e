#include "settings.h"

#include "common/flags.h"
#include "common/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { NOT_GIVEN = -1 };

static struct texts queues;
static struct settings settings = {
    .worker = {.size = sizeof(pgjobq_worker_options),
               .sleep_ms = NOT_GIVEN,
               .grace_ms = NOT_GIVEN,
               .forked = true},
};

static const struct flag flags[] = {
    FLAG("load", FLAG_TEXTS, settings.modules, "FILE", "a module of handlers; may be repeated"),
    FLAG("exec", FLAG_TEXTS, settings.commands, "TYPE=COMMAND",
         "runs a shell command, with the payload on standard input"),
    FLAG("sql", FLAG_TEXTS, settings.statements, "TYPE=STATEMENT",
         "runs a statement, with the payload as $1, exactly once"),
    FLAG("queue", FLAG_TEXTS, queues, "NAME,...", "queues in order of priority (default: default)"),
    FLAG("concurrency", FLAG_COUNT, settings.worker.concurrency, "N",
         "jobs to run at once (default: 1)"),
    FLAG("tries", FLAG_LIMIT, settings.worker.tries, "N",
         "runs allowed for a job; 0 is unlimited (default: 1)"),
    FLAG("backoff", FLAG_BACKOFF, settings.worker.backoff, "DURATION,...",
         "waits after the 1st, 2nd ... error (default: 0)"),
    FLAG("timeout", FLAG_TIMEOUT, settings.worker.timeout_ms, "DURATION",
         "kills a run after this long; 0 is unlimited (default: 60s)"),
    FLAG("sleep", FLAG_DURATION, settings.worker.sleep_ms, "DURATION",
         "the longest wait between polls (default: 1s)"),
    FLAG("rest", FLAG_DURATION, settings.worker.rest_ms, "DURATION",
         "a runner's pause after each job"),
    FLAG("once", FLAG_SWITCH, settings.worker.once, NULL,
         "runs one job, if there is one, and exits"),
    FLAG("stop-when-empty", FLAG_SWITCH, settings.worker.stop_when_empty, NULL,
         "exits when no job is ready"),
    FLAG("max-jobs", FLAG_NUMBER, settings.worker.max_jobs, "N", "exits after this many runs"),
    FLAG("max-time", FLAG_DURATION, settings.worker.max_time_ms, "DURATION",
         "stops taking jobs after this long, and exits"),
    FLAG("memory", FLAG_NUMBER, settings.worker.memory_mb, "MB",
         "replaces a runner that has grown past this"),
    FLAG("grace", FLAG_DURATION, settings.worker.grace_ms, "DURATION",
         "how long stopping waits for running jobs (default: no limit)"),
    FLAG("lease", FLAG_PERIOD, settings.worker.lease_ms, "DURATION",
         "silence after which this worker counts as dead (default: 15s)"),
    FLAG("watch", FLAG_SWITCH, settings.watch, NULL, "reloads the modules when one is rebuilt"),
    FLAG("name", FLAG_TEXT, settings.worker.name, "NAME", "names this worker in pgjobq.workers"),
    FLAG("db", FLAG_TEXT, settings.db, "CONNINFO",
         "the database (default: $PGJOBQ_DB, else the PG* variables)"),
    FLAG("listen-db", FLAG_TEXT, settings.worker.listen_db, "CONNINFO",
         "a direct connection for LISTEN, when --db is a pooler"),
    FLAG("no-shortcut", FLAG_SWITCH, settings.worker.no_shortcut, NULL,
         "reserves each job, and only for a runner that is idle"),
    FLAG("json", FLAG_SWITCH, settings.json, NULL, "logs JSON Lines"),
    FLAG("quiet", FLAG_SWITCH, settings.quiet, NULL, "logs only warnings"),
    {0}};

static const struct usage usage = {
    .summary = "Runs background jobs from a PostgreSQL database",
    .details = "Give at least one of --load, --exec and --sql. A DURATION is seconds, or a number\n"
               "with a unit: 250ms, 10m, 2h, 7d. TERM or INT waits for running jobs and exits.\n",
    .examples = "pgjobq-work --load=./mail.so --queue=high,default --concurrency=8 --tries=3\n"
                "pgjobq-work --exec='thumbnail=./thumb.sh'\n"
                "pgjobq-work --sql='refresh=call refresh_totals($1)'\n",
    .flags = {flags}};

static void require_assignments(const struct texts *texts, const char *flag, const char *what)
{
    for (size_t i = 0; i < texts->count; i++) {
        const char *text = texts->items[i], *equals = strchr(text, '=');
        if (!equals || equals == text || !equals[1 + strspn(equals + 1, " \t\r\n")])
            exit(report(EXIT_USAGE, "--%s needs TYPE=%s, not \"%s\"", flag, what, text));
    }
}

static const char *join_queues(void)
{
    char *list = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&list, &size));

    for (size_t i = 0; i < queues.count; i++)
        fprintf(out, "%s%s", i ? "," : "", queues.items[i]);
    fclose(out);
    return allocated(list);
}

/* To the library zero means the default, so a wait of zero becomes the shortest that it knows. */
static int64_t wait_or_default(int64_t ms)
{
    return ms == NOT_GIVEN ? 0 : MAX(ms, 1);
}

const struct settings *read_settings(char **argv)
{
    parse_flags(&usage, argv + 1);
    require_assignments(&settings.commands, "exec", "COMMAND");
    require_assignments(&settings.statements, "sql", "STATEMENT");
    if (!settings.modules.count && !settings.commands.count && !settings.statements.count)
        exit(report(EXIT_USAGE, "there are no handlers; give --load, --exec or --sql"));
    if (settings.watch && !settings.modules.count)
        exit(report(EXIT_USAGE, "--watch has nothing to watch; give --load"));

    settings.worker.queue = queues.count ? join_queues() : NULL;
    settings.worker.sleep_ms = wait_or_default(settings.worker.sleep_ms);
    settings.worker.grace_ms = wait_or_default(settings.worker.grace_ms);
    return &settings;
}
