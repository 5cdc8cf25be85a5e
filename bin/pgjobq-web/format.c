#include "format.h"

#include "common/report.h"
#include "common/safe_text.h"

#include <assert.h>
#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_INDENT = 32 /* levels; deeper ones would multiply the size of a page */
};

void print_url_part(FILE *out, const char *text)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        fprintf(out, isalnum(*byte) || strchr("-._~", *byte) ? "%c" : "%%%02X", *byte);
}

/* Spells out what is invisible or would reorder the text around it, but keeps lines and tabs. */
static char *made_visible(const char *text)
{
    char *visible, *copy = allocated(strdup(text));
    size_t size;
    FILE *out = allocated(open_memstream(&visible, &size));

    for (char *rest = copy; rest;) {
        print_safely(out, strsep(&rest, "\t\r\n"));
        if (rest)
            putc(text[rest - 1 - copy], out);
    }
    fclose(out);
    free(copy);
    return allocated(visible);
}

static void print_escaped(FILE *out, char c)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    const char *found = strchr(special, c);

    if (found)
        fputs(entities[found - special], out);
    else
        putc(c, out);
}

static void print_text(FILE *out, const char *text)
{
    char *visible = made_visible(text);

    for (const char *c = visible; *c; c++)
        print_escaped(out, *c);
    free(visible);
}

static void break_line(FILE *out, int depth)
{
    fprintf(out, "\n%*s", 2 * (depth < MAX_INDENT ? depth : MAX_INDENT), "");
}

/* Indents the text of a jsonb, which may be cut short. Parsing it could round its numbers. */
static void print_json(FILE *out, const char *text)
{
    char *visible = made_visible(text);
    bool quoted = false, escaped = false;
    int depth = 0;

    for (const char *c = visible; *c; c++) {
        if (!quoted && strchr("]}", *c) && depth > 0 && !strchr("[{", c[-1]))
            break_line(out, --depth);
        print_escaped(out, *c);
        if (!quoted && strchr("[{", *c) && !strchr("]}", c[1]))
            break_line(out, ++depth);
        if (!quoted && strncmp(c, ", ", 2) == 0) {
            break_line(out, depth);
            c++;
        }
        quoted ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
    }
    free(visible);
}

static void print_count(FILE *out, const char *digits)
{
    for (size_t left = strlen(digits); left > 0; left--) {
        print_escaped(out, *digits++);
        if (left > 1 && left % 3 == 1)
            putc(',', out);
    }
}

static void print_seconds(FILE *out, const char *number)
{
    static const struct {
        double seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}, {0.001, "ms"}};
    double seconds = strtod(number, NULL);
    size_t i = 0;

    while (i + 1 < sizeof units / sizeof *units && seconds < units[i].seconds)
        i++;
    double amount = seconds / units[i].seconds;
    fprintf(out,
            amount >= 1 && amount < 100 ? "%.3g %s"
            : amount < 1                ? "%.2f %s"
                                        : "%.0f %s",
            amount, units[i].name);
}

/* The script turns it into an age, with the reader's local time as its title. */
static void print_time(FILE *out, const char *time)
{
    fputs("<time>", out);
    print_text(out, time);
    fputs("</time>", out);
}

void print_value(FILE *out, json_object *value, const char *format)
{
    static const struct format {
        const char *name;
        void (*print)(FILE *out, const char *text);
    } formats[] = {{"", print_text},
                   {"url", print_url_part},
                   {"json", print_json},
                   {"count", print_count},
                   {"seconds", print_seconds},
                   {"time", print_time},
                   {0}};
    const struct format *found = formats;

    while (found->name && strcmp(found->name, format) != 0)
        found++;
    assert(found->print);
    if (value)
        found->print(out, json_object_get_string(value));
}
