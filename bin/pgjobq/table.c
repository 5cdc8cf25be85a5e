#include "table.h"

#include "common/report.h"
#include "output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    HELD_ROWS = 1000, /* a later row that is wider widens its column from there on */
    GAP = 2,
    WIDEST_CELL = 200,
    NARROWEST_LAST_CELL = 12
};

static void widen(struct table *table, char **cells)
{
    for (size_t i = 0; table->columns[i].key; i++) {
        int width = text_width(cells[i]);
        table->widths[i] = MAX(table->widths[i], width);
    }
}

static void print_and_free(const struct table *table, char **cells)
{
    int used = 0;

    for (size_t i = 0; table->columns[i].key; i++) {
        bool is_last = !table->columns[i + 1].key;
        bool to_right = table->columns[i].kind >= CELL_NUMBER;
        int padding = table->widths[i] - text_width(cells[i]);

        if (is_last && terminal_width())
            shorten(cells[i], MAX(terminal_width() - used, NARROWEST_LAST_CELL));
        printf("%*s%s%*s", to_right ? padding : 0, "", cells[i],
               is_last ? 0 : GAP + (to_right ? 0 : padding), "");
        used += table->widths[i] + GAP;
        free(cells[i]);
    }
    putchar('\n');
}

static void print_held(struct table *table)
{
    char *titles[MAX_COLUMNS];

    for (size_t i = 0; table->columns[i].key; i++)
        titles[i] = column_title(&table->columns[i]);
    widen(table, titles);
    print_and_free(table, titles);
    for (size_t row = 0; row < table->held_count; row++)
        print_and_free(table, table->held[row]);
    free(table->held);
    table->held = NULL;
}

static void add_aligned(struct table *table, json_object *row)
{
    char *cells[MAX_COLUMNS];

    for (size_t i = 0; table->columns[i].key; i++) {
        char *text = cell_text(row, &table->columns[i]);
        shorten(text, WIDEST_CELL);
        cells[i] = allocated(realloc(text, strlen(text) + 1));
    }
    widen(table, cells);

    if (table->rows == 0)
        table->held = allocated(calloc(HELD_ROWS, sizeof *table->held));
    if (!table->held) {
        print_and_free(table, cells);
        return;
    }
    memcpy(table->held[table->held_count++], cells, sizeof cells);
    if (table->held_count == HELD_ROWS)
        print_held(table);
}

int table_add(json_object *row, void *data)
{
    struct table *table = data;

    if (json_output) {
        fputs(table->rows ? ",\n" : "[\n", stdout);
        print_json(stdout, row);
    } else {
        add_aligned(table, row);
    }
    table->rows++;
    table->last_id = json_object_get_int64(json_object_object_get(row, "id"));
    if (ferror(stdout))
        flush_output();
    return 0;
}

void table_end(struct table *table, const char *if_empty)
{
    if (json_output)
        puts(table->rows ? "\n]" : "[]");
    else if (table->rows == 0)
        puts(if_empty);
    else if (table->held)
        print_held(table);
}

int print_listing(const struct column *columns, struct query query, const char *if_empty)
{
    struct table table = {.columns = columns};

    select_each(query, table_add, &table);
    table_end(&table, if_empty);
    return EXIT_OK;
}

void print_rows(const struct column *columns, json_object *rows, const char *if_empty)
{
    struct table table = {.columns = columns};

    for (size_t i = 0; i < json_object_array_length(rows); i++)
        table_add(json_object_array_get_idx(rows, i), &table);
    table_end(&table, if_empty);
}

void print_record(const struct column *columns, json_object *row)
{
    if (json_output) {
        print_json(stdout, row);
        putchar('\n');
        return;
    }
    for (; columns->key; columns++) {
        if (!json_object_object_get(row, columns->key))
            continue;
        char *title = column_title(columns), *text = cell_text(row, columns);
        printf("%-*s%s\n", RECORD_INDENT, title, text);
        free(title);
        free(text);
    }
}
