/* The pages. Each is one query in sql/web/, whose row fills a template in pages/. */
#ifndef WEB_PAGES_H
#define WEB_PAGES_H

#include "request.h"

/* False, without answering, if the request is not for a page. */
bool show_page(struct request *request);
/* A job's whole payload, of which its page shows only the start. */
void answer_payload(struct request *request);

#endif
