#include "common/report.h"

#include "common/safe_text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static bool progress_shown;

void end_progress(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

void report_progress(const char *format, ...)
{
    va_list arguments;

    end_progress();
    progress_shown = isatty(STDERR_FILENO);
    va_start(arguments, format);
    if (progress_shown)
        vfprintf(stderr, format, arguments);
    va_end(arguments);
}

int report(int status, const char *format, ...)
{
    char message[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    end_progress();
    fflush(stdout);
    fprintf(stderr, "%s: ", program_name);
    print_safely(stderr, message);
    putc('\n', stderr);
    return status;
}

void *allocated(void *memory)
{
    if (!memory)
        exit(report(EXIT_FAULT, "out of memory"));
    return memory;
}
