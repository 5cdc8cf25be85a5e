/* Noticing that a module was rebuilt. */
#ifndef WORK_WATCH_H
#define WORK_WATCH_H

#include "common/flag_value.h"

#include <stdbool.h>

/* Takes the files as they are now for unchanged. Call it before loading them. */
void watch_files(const struct texts *paths);
/* Whether one has changed since, and the build seems to be over. Cheap enough for every tick. */
bool watch_has_news(void);

#endif
