/* Who may read, and who may write. Where these say no, they have answered the request. */
#ifndef WEB_ACCESS_H
#define WEB_ACCESS_H

#include "request.h"

bool may_read(struct request *request);
bool may_write(struct request *request);

#endif
