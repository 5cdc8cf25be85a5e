/* Turning TERM and INT into requests to stop the worker. */
#ifndef WORK_SIGNALS_H
#define WORK_SIGNALS_H

#include <pgjobq.h>

void signals_install(void);
/* Names the worker that signals stop, or none. One that came earlier stops it now. */
void signals_aim_at(pgjobq_worker *worker);
/* Stops that worker as a first signal would, so that it still takes two to cut jobs short. */
void stop_gently(void);
bool was_signalled(void);

#endif
