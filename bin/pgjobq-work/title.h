/* What ps shows for the dispatcher and its runners. */
#ifndef WORK_TITLE_H
#define WORK_TITLE_H

#include <pgjobq.h>

/* Titles this process as the dispatcher. Call it first: it moves the strings of `argv`. */
void title_dispatcher(char **argv);
pgjobq_start_hook title_runner;

#endif
