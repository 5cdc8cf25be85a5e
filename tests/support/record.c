#include "support/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_FIELD = 4096 };

static double wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void put_field(FILE *line, const char *text)
{
    if (text && strnlen(text, LONGEST_FIELD + 1) <= LONGEST_FIELD) {
        for (; *text; text++)
            putc_unlocked(*text == '\t' || *text == '\n' ? ' ' : *text, line);
    }
    putc_unlocked('\t', line);
}

/* One write to a file in append mode, so that lines of different runners never mix. */
static void append(const char *text, size_t size)
{
    const char *path = getenv("TEST_RUNS");
    if (!path)
        return;
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0 || write(fd, text, size) < 0)
        abort();
    close(fd);
}

static void record(const struct run *run)
{
    char *text;
    size_t size;
    FILE *line = open_memstream(&text, &size);
    if (!line)
        abort();
    const char *payload = pgjobq_job_payload_text(run->job);
    fprintf(line, "%" PRId64 "\t%d\t", pgjobq_job_id(run->job), pgjobq_job_attempts(run->job));
    put_field(line, pgjobq_job_type(run->job));
    put_field(line, pgjobq_job_queue(run->job));
    put_field(line, run->tag);
    put_field(line, payload);
    fprintf(line, "%zu\t", strlen(payload));
    put_field(line, pgjobq_job_checkpoint(run->job));
    fprintf(line, "%d\t%d\t%d\t%d\t%.6f\t%.6f\t%s\n", run->worker, getpid(), gettid(), run->child,
            run->started_at, run->ended_at, run->child || run->ended_at > 0 ? "" : "start");
    fclose(line);
    append(text, size);
    free(text);
}

struct run record_start(pgjobq_job *job, const char *tag)
{
    const char *worker = getenv("TEST_PROGRAM_PID");
    struct run run = {job, tag, worker ? (pid_t)strtol(worker, NULL, 10) : 0, 0, wall_clock(), 0};
    record(&run);
    return run;
}

void record_child(struct run *run, pid_t child)
{
    run->child = child;
    record(run);
}

void record_end(struct run *run)
{
    run->ended_at = wall_clock();
    record(run);
}

size_t count_runs(int64_t job_id)
{
    const char *path = getenv("TEST_RUNS");
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file)
        return 0;
    size_t count = 0, size = 0;
    char *line = NULL;
    while (getline(&line, &size, file) > 0)
        count += strtoll(line, NULL, 10) == job_id && strstr(line, "\tstart\n");
    free(line);
    fclose(file);
    return count;
}
