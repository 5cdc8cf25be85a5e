#include "output.h"

#include "common/report.h"
#include "common/safe_text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool json_output;

int print_id(int64_t id)
{
    printf(json_output ? "{\"id\":%" PRId64 "}\n" : "%" PRId64 "\n", id);
    return EXIT_OK;
}

const char *plural(int64_t count, const char *noun)
{
    return count == 1 ? "" : noun[strlen(noun) - 1] == 'h' ? "es" : "s";
}

int print_count(const char *verb, int64_t count, const char *noun)
{
    if (json_output)
        printf("{\"count\":%" PRId64 "}\n", count);
    else
        printf("%s %" PRId64 " %s%s.\n", verb, count, noun, plural(count, noun));
    return EXIT_OK;
}

int print_done(const char *what, const char *name)
{
    if (json_output) {
        puts("{\"ok\":true}");
        return EXIT_OK;
    }
    fputs(what, stdout);
    if (name) {
        putchar(' ');
        print_json_string(stdout, name);
    }
    puts(".");
    return EXIT_OK;
}

void print_json(FILE *out, json_object *value)
{
    print_safely(out, json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE));
}

int terminal_width(void)
{
    static bool is_file; /* spares a long listing a system call for each row */
    struct winsize size;

    if (is_file || (is_file = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0))
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

bool is_read_live(void)
{
    return terminal_width() && !json_output;
}

void flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    exit(errno == EPIPE ? EXIT_OK : report(EXIT_FAULT, "cannot write the output: %m"));
}
