#include "common/report.h"

#include "common/safe_text.h"

#include <stdarg.h>
#include <stdlib.h>

int report(int status, const char *format, ...)
{
    char message[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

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
