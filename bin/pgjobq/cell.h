/* The values of a row, as text for people. */
#ifndef PGJOBQ_CELL_H
#define PGJOBQ_CELL_H

#include <json-c/json.h>

enum cell_kind {
    CELL_TEXT,
    CELL_LINES, /* in a record: text that keeps its lines */
    CELL_JSON,
    CELL_TIME, /* ISO 8601, shown to the second */
    /* The rest are aligned to the right. */
    CELL_NUMBER,
    CELL_COUNT, /* marked with "~" if the row says that it is `estimated` */
    CELL_PERCENT,
    CELL_SECONDS
};

enum {
    RECORD_INDENT = 16 /* where the values of a record start */
};

struct column {
    const char *key;
    enum cell_kind kind;
};

/* The key in capitals, less an ending of "_jobs" or "_seconds". The caller frees it. */
char *column_title(const struct column *column);
/* The row's value for `column`, safe to print, and "-" if it has none. The caller frees it. */
char *cell_text(json_object *row, const struct column *column);

/* How many columns of a terminal `text` takes. */
int text_width(const char *text);
/* Cuts `text` to `width`, ending it with dots if anything is lost. */
void shorten(char *text, int width);

struct duration_text {
    char text[48];
};
/* As in 250ms, 45s, 3m20s or 2d4h. */
struct duration_text format_duration(double seconds);

#endif
