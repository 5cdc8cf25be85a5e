/* Listings by falling id, a page at a time. */
#ifndef PGJOBQ_PAGE_H
#define PGJOBQ_PAGE_H

#include "table.h"

extern const struct flag page_flags[];
extern int64_t page_before_id;

/* Rows to ask for, or 0 for all. Only a person gets a page unasked; a script would miss the rest.
 */
int64_t page_size(void);
/* Ends the table, and tells a person how to get the next page. */
void end_page(struct table *table, const char *if_empty);

#endif
