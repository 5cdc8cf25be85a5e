/* Rows on standard output: aligned for people, or with --json as they are. */
#ifndef PGJOBQ_TABLE_H
#define PGJOBQ_TABLE_H

#include "cell.h"
#include "database.h"

enum { MAX_COLUMNS = 12 };

/* Start with {.columns = ...}. It holds back only the first rows, to find its widths. */
struct table {
    const struct column *columns; /* ending with {0} */
    int64_t rows;
    int64_t last_id;
    int widths[MAX_COLUMNS];
    char *(*held)[MAX_COLUMNS];
    size_t held_count;
};

/* A pgjobq_row_callback whose `data` is the table. */
int table_add(json_object *row, void *data);
/* A table without rows prints `if_empty` instead. */
void table_end(struct table *table, const char *if_empty);

/* These do all of that for a query, returning EXIT_OK, and for an array of rows. */
int print_listing(const struct column *columns, struct query query, const char *if_empty);
void print_rows(const struct column *columns, json_object *rows, const char *if_empty);

/* One row in full, with a line for each value that it has. */
void print_record(const struct column *columns, json_object *row);

#endif
