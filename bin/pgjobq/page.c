#include "page.h"

#include "output.h"

#include <inttypes.h>

enum { TERMINAL_PAGE = 50 };

int64_t page_before_id;
static int64_t limit;

const struct flag page_flags[] = {
    FLAG("limit", FLAG_LIMIT, limit, "N", "0 is all; default 50 on a terminal, else all"),
    FLAG("before-id", FLAG_COUNT, page_before_id, "ID", "the next page: only lower ids"),
    {0},
};

int64_t page_size(void)
{
    if (limit)
        return limit == PGJOBQ_UNLIMITED ? 0 : limit;
    return is_read_live() ? TERMINAL_PAGE : 0;
}

void end_page(struct table *table, const char *if_empty)
{
    table_end(table, if_empty);
    if (is_read_live() && table->rows && table->rows == page_size())
        printf("\nFor the next page, add --before-id=%" PRId64 ".\n", table->last_id);
}
