/* The handler behind --exec. */
#ifndef WORK_COMMAND_H
#define WORK_COMMAND_H

#include <pgjobq.h>

/* Its data is the shell command. */
pgjobq_handler run_command;
/* Sends what commands print to standard error, where it cannot break a log of JSON. */
void divert_command_output(void);

#endif
