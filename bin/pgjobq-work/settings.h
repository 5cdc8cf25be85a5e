/* What the command line asks for. */
#ifndef WORK_SETTINGS_H
#define WORK_SETTINGS_H

#include "common/flag_value.h"

#include <pgjobq.h>

struct settings {
    const char *db;
    struct texts modules;
    struct texts commands;   /* each is TYPE=COMMAND */
    struct texts statements; /* each is TYPE=STATEMENT */
    bool watch;
    bool json;
    bool quiet;
    pgjobq_worker_options worker;
};

/* Exits after --help and --version, and on wrong usage. */
const struct settings *read_settings(char **argv);

#endif
