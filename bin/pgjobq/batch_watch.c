#include "batch_watch.h"

#include "cell.h"
#include "common/report.h"
#include "database.h"
#include "output.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    POLL_MS = 200,
    POLLS_PER_LINE = 5, /* a log gets a line a second at most */
    RATE_POLLS = 150,   /* the rate is that of the last half minute */
    WIDEST_BAR = 30,
    USUAL_TEXT_WIDTH = 54 /* room kept beside the bar, so that it keeps its size */
};

struct pace {
    struct {
        double at;
        int64_t ended;
    } samples[RATE_POLLS];
    size_t count;
};

static int64_t ended_jobs(const pgjobq_batch_state *batch)
{
    return batch->total_jobs - batch->pending_jobs;
}

/* Records a sample, and returns jobs a second. */
static double measure_rate(struct pace *pace, int64_t ended)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;

    if (pace->count == 1 && pace->samples[0].ended == ended)
        pace->count = 0; /* the wait for a first worker says nothing about the pace */
    size_t newest = pace->count++ % RATE_POLLS;
    size_t oldest = pace->count < RATE_POLLS ? 0 : pace->count % RATE_POLLS;
    pace->samples[newest].at = now;
    pace->samples[newest].ended = ended;
    int64_t gained = ended - pace->samples[oldest].ended;
    return gained > 0 ? (double)gained / (now - pace->samples[oldest].at) : 0;
}

static void describe(FILE *out, const pgjobq_batch_state *batch, double rate)
{
    fprintf(out, "%3d%%  %" PRId64 "/%" PRId64, batch->progress, ended_jobs(batch),
            batch->total_jobs);
    if (batch->failed_jobs)
        fprintf(out, ", %" PRId64 " failed", batch->failed_jobs);
    if (batch->skipped_jobs)
        fprintf(out, ", %" PRId64 " skipped", batch->skipped_jobs);
    if (rate > 0)
        fprintf(out, rate < 10 ? "  %.2g/s" : "  %.0f/s", rate);
    if (rate > 0 && batch->pending_jobs)
        fprintf(out, "  %s left",
                format_duration((double)(int64_t)((double)batch->pending_jobs / rate + 1)).text);
    if (!batch->sealed && !batch->finished)
        fputs("  (not sealed yet)", out);
}

static void draw_bar(const pgjobq_batch_state *batch, double rate)
{
    char text[256] = "";
    FILE *out = allocated(fmemopen(text, sizeof text, "w"));
    describe(out, batch, rate);
    fclose(out);

    /* A line that wrapped could not be drawn over. */
    int room = terminal_width() - 2, bar = MAX(0, MIN(WIDEST_BAR, room - USUAL_TEXT_WIDTH));
    putchar('\r');
    for (int i = 0; i < bar; i++)
        fputs(i < bar * batch->progress / 100 ? "\u2588" : "\u2591", stdout);
    printf(" %.*s\033[K%s", room - bar, text, batch->finished ? "\n" : "");
}

static void print_line(const pgjobq_batch_state *batch, double rate)
{
    if (json_output)
        printf("{\"id\":%" PRId64 ",\"progress\":%d,\"total_jobs\":%" PRId64
               ",\"pending_jobs\":%" PRId64 ",\"succeeded_jobs\":%" PRId64
               ",\"failed_jobs\":%" PRId64 ",\"skipped_jobs\":%" PRId64
               ",\"rate\":%.2f,\"finished\":%s}",
               batch->id, batch->progress, batch->total_jobs, batch->pending_jobs,
               batch->succeeded_jobs, batch->failed_jobs, batch->skipped_jobs, rate,
               batch->finished ? "true" : "false");
    else
        describe(stdout, batch, rate);
    putchar('\n');
}

/* A long import outlives a restart of the server, and so must its watcher. */
static void poll_again(pgjobq_batch_state *batch)
{
    int64_t id = batch->id;

    usleep(POLL_MS * 1000);
    for (bool warned = false;; warned = true) {
        int status = pgjobq_batch_find(database(), id, batch);
        if (status != PGJOBQ_UNREACHABLE && status != PGJOBQ_NO_ANSWER) {
            require(status);
            return;
        }
        if (!warned && is_read_live())
            putchar('\n');
        if (!warned)
            report(EXIT_OK, "%s; still watching", pgjobq_error(database()));
        sleep(1);
    }
}

static int verdict(const pgjobq_batch_state *batch)
{
    if (batch->cancelled || batch->succeeded_jobs != batch->total_jobs)
        return report(EXIT_FAULT, "batch %" PRId64 " %s; see \"pgjobq batch show %" PRId64 "\"",
                      batch->id,
                      batch->failed_jobs ? "has failed jobs"
                      : batch->cancelled ? "was cancelled"
                                         : "has skipped jobs",
                      batch->id);
    if (!json_output)
        printf("Batch %" PRId64 " succeeded.\n", batch->id);
    return EXIT_OK;
}

int watch_batch(int64_t id)
{
    pgjobq_batch_state batch, shown = {.total_jobs = -1};
    struct pace pace = {0};

    require(pgjobq_batch_find(database(), id, &batch));
    for (unsigned polls = 0;; polls++) {
        double rate = measure_rate(&pace, ended_jobs(&batch));
        bool changed =
            batch.total_jobs != shown.total_jobs || batch.pending_jobs != shown.pending_jobs;

        if (is_read_live()) {
            draw_bar(&batch, rate);
        } else if (batch.finished || (changed && polls % POLLS_PER_LINE == 0)) {
            print_line(&batch, rate);
            shown = batch;
        }
        flush_output();
        if (batch.finished)
            return verdict(&batch);
        poll_again(&batch);
    }
}
