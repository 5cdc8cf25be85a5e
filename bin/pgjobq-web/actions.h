/* What the buttons do. */
#ifndef WEB_ACTIONS_H
#define WEB_ACTIONS_H

#include "request.h"

const struct action *find_action(const char *path); /* or NULL */
void take_action(struct request *request, const struct action *action);

#endif
