#include "support/test.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static _Thread_local const char *current_file;
static _Thread_local int current_line;

void test_is_at(const char *file, int line)
{
    current_file = file;
    current_line = line;
}

void fail_test(const char *format, ...)
{
    const char *message = FORMATTED(format);
    /* Check can only report from within a test, and only 4 KiB. */
    if (current_line > 0)
        _ck_assert_failed(current_file, current_line, "", "%.3500s", message);
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

void *kept(void *memory)
{
    /* Staying reachable keeps the memory out of LeakSanitizer's reports. */
    static struct holder {
        void *memory;
        struct holder *next;
    } * _Atomic holders;

    struct holder *holder = malloc(sizeof *holder);
    if (!memory || !holder)
        abort();
    holder->memory = memory;
    holder->next = atomic_exchange(&holders, holder);
    return memory;
}

const char *formatted_list(const char *format, va_list arguments)
{
    char *text;
    return kept(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

const char *formatted(const char *format, ...)
{
    return FORMATTED(format);
}

const char *repeated(const char *text, size_t times)
{
    char *all = kept(calloc(strlen(text) * times + 1, 1));
    for (char *end = all; times > 0; times--)
        end = stpcpy(end, text);
    return all;
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_test("found no \"%s\" in \"%s\"", part, text ? text : "(null)");
}

const char *read_file(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        fail_test("cannot read %s: %s", path, strerror(errno));
    char *text = NULL;
    size_t size = 0;
    bool empty = getdelim(&text, &size, '\0', file) < 0;
    fclose(file);
    kept(text);
    return empty ? "" : text;
}

void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        fail_test("cannot write %s: %s", path, strerror(errno));
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool keep_waiting(double began)
{
    /* Short waits end promptly, and long ones leave the processor to what is awaited. */
    double waited = seconds_now() - began;
    usleep(waited < 0.1 ? 2000 : waited < 2 ? 10000 : 50000);
    return waited < DEADLINE;
}
