#include "log.h"

#include "common/report.h"
#include "common/safe_text.h"
#include "outlet.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"

/* A kind with no entry is not logged. */
static const struct style {
    const char *word;
    const char *json;
    const char *colour; /* only jobs have one */
    bool has_delay;
} styles[] = {
    [PGJOBQ_JOB_LASTING] = {"RUNNING", "running", CYAN, false},
    [PGJOBQ_JOB_DONE] = {"DONE", "done", GREEN, false},
    [PGJOBQ_JOB_RETRIED] = {"RETRY", "retry", YELLOW, true},
    [PGJOBQ_JOB_RELEASED] = {"RELEASED", "released", YELLOW, true},
    [PGJOBQ_JOB_SNOOZED] = {"SNOOZED", "snoozed", CYAN, true},
    [PGJOBQ_JOB_FAILED] = {"FAILED", "failed", RED, false},
    [PGJOBQ_JOB_INTERRUPTED] = {"INTERRUPTED", "interrupted", YELLOW, false},
    [PGJOBQ_JOB_CANCELLED] = {"CANCELLED", "cancelled", YELLOW, false},
    [PGJOBQ_JOB_DROPPED] = {"DROPPED", "dropped", YELLOW, false},
    [PGJOBQ_WORKER_READY] = {"ready", "ready", NULL, false},
    [PGJOBQ_WORKER_WARNING] = {"warning", "warning", NULL, false},
    [PGJOBQ_WORKER_STOPPING] = {"stopping", "stopping", NULL, false},
};

static struct outlet jobs, notes;
static bool json, coloured, logs_jobs, logs_state;

void log_open(const struct settings *settings)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

    outlet_open(&jobs, STDOUT_FILENO);
    outlet_open(&notes, STDERR_FILENO);
    json = settings->json;
    coloured = isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
               !(terminal && strcmp(terminal, "dumb") == 0);
    logs_jobs = !settings->quiet;
    /* A worker that cron starts should have nothing to mail when all is well. */
    logs_state = !settings->quiet && !settings->worker.once && !settings->worker.stop_when_empty;
}

static const char *timestamp(void)
{
    static char text[] = "2000-01-01T00:00:00.000Z";
    static time_t formatted;
    char *point = text + sizeof "2000-01-01T00:00:00" - 1;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    if (now.tv_sec != formatted) {
        formatted = now.tv_sec;
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&formatted, &(struct tm){0}));
        *point = '.';
    }
    for (long place = 3, ms = now.tv_nsec / 1000000; place > 0; place--, ms /= 10)
        point[place] = (char)('0' + ms % 10);
    return text;
}

/* In integers, which are quicker than %f and ignore a locale that a module may have set. */
static void print_duration(FILE *out, int64_t us)
{
    if (us < 1000000)
        fprintf(out, "%" PRId64 ".%02" PRId64 "ms", us / 1000, us % 1000 / 10);
    else
        fprintf(out, "%" PRId64 ".%02" PRId64 "s", us / 1000000, us % 1000000 / 10000);
}

static void print_job(FILE *out, const pgjobq_event *event, const struct style *style)
{
    print_safely(out, event->queue);
    putc(' ', out);
    print_safely(out, event->type);
    fprintf(out, " id=%" PRId64 " try=%d ", event->id, event->attempt);
    print_duration(out, event->duration_us);
    fprintf(out, " %s%s%s", coloured ? style->colour : "", style->word, coloured ? PLAIN : "");
    if (style->has_delay && event->delay_ms > 0) {
        fputs(" next in ", out);
        print_duration(out, event->delay_ms * 1000);
    }
}

static void print_text(FILE *out, const pgjobq_event *event, const struct style *style)
{
    fputs(timestamp(), out);
    putc(' ', out);
    if (style->colour)
        print_job(out, event, style);
    else
        fprintf(out, "%s: %s", program_name, style->word);
    if (*event->message) {
        fputs(": ", out);
        print_safely(out, event->message);
    }
}

static void print_json_job(FILE *out, const pgjobq_event *event, const struct style *style)
{
    fputs("\"queue\":", out);
    print_json_string(out, event->queue);
    fputs(",\"type\":", out);
    print_json_string(out, event->type);
    fprintf(out,
            ",\"id\":%" PRId64 ",\"try\":%d,\"duration\":%" PRId64 ".%06" PRId64
            ",\"result\":\"%s\"",
            event->id, event->attempt, event->duration_us / 1000000, event->duration_us % 1000000,
            style->json);
    if (style->has_delay)
        fprintf(out, ",\"delay\":%" PRId64 ".%03" PRId64, event->delay_ms / 1000,
                event->delay_ms % 1000);
}

static void print_json(FILE *out, const pgjobq_event *event, const struct style *style)
{
    fprintf(out, "{\"time\":\"%s\",", timestamp());
    if (style->colour)
        print_json_job(out, event, style);
    else
        fprintf(out, "\"worker\":\"%s\"", style->json);
    if (*event->message) {
        fputs(style->colour ? ",\"error\":" : ",\"message\":", out);
        print_json_string(out, event->message);
    }
    putc('}', out);
}

void log_event(const pgjobq_event *event)
{
    if (event->kind >= sizeof styles / sizeof *styles || !styles[event->kind].word)
        return;
    const struct style *style = &styles[event->kind];
    if (!(style->colour ? logs_jobs : logs_state) && event->kind != PGJOBQ_WORKER_WARNING)
        return;

    struct outlet *outlet = style->colour ? &jobs : &notes;
    FILE *out = outlet_begin_line(outlet);
    if (out) {
        (json ? print_json : print_text)(out, event, style);
        outlet_end_line(outlet);
    }
}

void log_warning(const char *format, ...)
{
    char message[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_event(&(pgjobq_event){.kind = PGJOBQ_WORKER_WARNING, .message = message});
}

bool log_flush(void)
{
    size_t dropped = jobs.dropped + notes.dropped;

    if (dropped > 0 && !outlet_is_behind(&jobs) && !outlet_is_behind(&notes)) {
        jobs.dropped = notes.dropped = 0;
        log_warning("%zu lines of the log were dropped while its reader was stalled", dropped);
    }
    outlet_flush(&notes);
    outlet_flush(&jobs);
    return !outlet_is_behind(&jobs);
}

int log_error(void)
{
    return jobs.error;
}

bool log_drain(void)
{
    bool jobs_left = outlet_drain(&jobs);

    log_flush();
    return !outlet_drain(&notes) && !jobs_left;
}
