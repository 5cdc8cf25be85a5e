#include "cell.h"

#include "common/report.h"
#include "common/safe_text.h"
#include "output.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

struct duration_text format_duration(double seconds)
{
    static const struct {
        long long ms;
        const char *name;
    } units[] = {{86400000, "d"}, {3600000, "h"}, {60000, "m"}, {1000, "s"}, {1, "ms"}};
    long long ms = seconds > 0 ? (long long)(seconds * 1000 + 0.5) : 0;
    struct duration_text result = {"0s"};
    size_t unit = 0;

    if (ms == 0)
        return result;
    while (ms < units[unit].ms)
        unit++;
    long long whole = ms / units[unit].ms;
    long long rest = ms >= 60000 ? ms % units[unit].ms / units[unit + 1].ms : 0;
    if (ms >= 1000 && ms < 60000)
        snprintf(result.text, sizeof result.text, "%.3gs", (double)ms / 1000);
    else if (rest)
        snprintf(result.text, sizeof result.text, "%lld%s%lld%s", whole, units[unit].name, rest,
                 units[unit + 1].name);
    else
        snprintf(result.text, sizeof result.text, "%lld%s", whole, units[unit].name);
    return result;
}

char *column_title(const struct column *column)
{
    char *title = allocated(strdup(column->key)), *ending = strrchr(title, '_');

    if (ending && (strcmp(ending, "_jobs") == 0 || strcmp(ending, "_seconds") == 0))
        *ending = '\0';
    for (char *letter = title; *letter; letter++)
        *letter = *letter == '_' ? ' ' : (char)toupper((unsigned char)*letter);
    return title;
}

/* 2030-01-31T09:00:00.123+01:00 becomes 2030-01-31 09:00:00+01. */
static void print_time(FILE *out, const char *iso)
{
    char day[11], time[9], zone[7];
    int end = 0;

    if (sscanf(iso, "%10[0-9-]T%8[0-9:]%n", day, time, &end) < 2) {
        print_safely(out, iso);
        return;
    }
    snprintf(zone, sizeof zone, "%s", iso + end + strspn(iso + end, ".0123456789"));
    fprintf(out, "%s %s%.*s", day, time, strstr(zone, ":00") ? 3 : 6, zone);
}

/* Indented, so that no line can pass for another field. */
static void print_lines(FILE *out, const char *text)
{
    char *copy = allocated(strdup(text)), *rest;

    for (char *line = strtok_r(copy, "\n", &rest); line;) {
        print_safely(out, line);
        if ((line = strtok_r(NULL, "\n", &rest)))
            fprintf(out, "\n%*s", RECORD_INDENT, "");
    }
    free(copy);
}

static void print_value(FILE *out, json_object *value, enum cell_kind kind)
{
    if (!value) {
        putc('-', out);
    } else if (kind == CELL_JSON) {
        print_json(out, value);
    } else if (json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(value); i++) {
            fputs(i ? ", " : "", out);
            print_value(out, json_object_array_get_idx(value, i), kind);
        }
    } else if (json_object_is_type(value, json_type_boolean)) {
        fputs(json_object_get_boolean(value) ? "yes" : "no", out);
    } else if (kind == CELL_LINES) {
        print_lines(out, json_object_get_string(value));
    } else if (kind == CELL_TIME) {
        print_time(out, json_object_get_string(value));
    } else if (kind == CELL_SECONDS) {
        fputs(format_duration(json_object_get_double(value)).text, out);
    } else {
        print_safely(out, json_object_get_string(value));
        fputs(kind == CELL_PERCENT ? "%" : "", out);
    }
}

char *cell_text(json_object *row, const struct column *column)
{
    char *text = NULL;
    size_t length;
    FILE *out = allocated(open_memstream(&text, &length));
    json_object *value = json_object_object_get(row, column->key);

    if (column->kind == CELL_COUNT && json_object_get_int64(value) > 0 &&
        json_object_get_boolean(json_object_object_get(row, "estimated")))
        putc('~', out);
    print_value(out, value, column->kind);
    fclose(out);
    return allocated(text);
}

/* Returns how many bytes of `text` fit into `room` columns, and sets the width that they take. */
static size_t measure(const char *text, int room, int *width)
{
    size_t bytes = 0;

    for (*width = 0; text[bytes];) {
        wchar_t character = (unsigned char)text[bytes];
        int length = character < 0x80 ? 1 : mbtowc(&character, text + bytes, MB_LEN_MAX);
        int columns = abs(wcwidth(character)); /* an unknown character gives -1, and takes 1 */
        if (*width + columns > room)
            break;
        *width += columns;
        bytes += length > 0 ? (size_t)length : 1;
    }
    return bytes;
}

int text_width(const char *text)
{
    int width;

    measure(text, INT_MAX / 2, &width);
    return width;
}

void shorten(char *text, int width)
{
    static const char dots[] = "...";
    int used;

    /* What is cut off takes over three columns, and so at least the three bytes of the dots. */
    if (text[measure(text, width, &used)])
        memcpy(text + measure(text, width - (int)strlen(dots), &used), dots, sizeof dots);
}
