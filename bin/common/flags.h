/* Command lines. One table gives the parsing, the checks and --help:
 *
 *     static const struct flag flags[] = {
 *         FLAG("tries", FLAG_LIMIT, options.tries, "N", "runs allowed; 0 is unlimited"), {0}};
 *     static const struct usage usage = {.summary = "Runs jobs", .flags = {flags}};
 *
 * A value follows its flag after "=" or as the next word. Flags and operands come in any order,
 * and "--" ends the flags. Every program also has --help (or -h) and --version. */
#ifndef COMMON_FLAGS_H
#define COMMON_FLAGS_H

#include "common/flag_value.h"

#include <stdbool.h>

struct flag {
    const char *name; /* without its dashes */
    enum flag_kind kind;
    void *variable;
    size_t size;
    const char *placeholder; /* stands for the value in --help; NULL for a switch */
    const char *help;        /* up to 68 columns */
};
#define FLAG(name, kind, variable, placeholder, help)                                              \
    {                                                                                              \
        name, kind, &(variable), sizeof(variable), placeholder, help                               \
    }

enum { MAX_FLAG_TABLES = 6, ANY_NUMBER = -1 };

struct usage {
    const char *command;  /* the words after the program's name, if any: "batch show" */
    const char *operands; /* as --help shows them, if any: "TYPE [PAYLOAD]" */
    int min_operands;
    int max_operands;     /* or ANY_NUMBER */
    const char *summary;  /* one line, with no full stop */
    const char *details;  /* more lines, if any, each ending in a newline */
    const char *examples; /* likewise */
    const struct flag *flags[MAX_FLAG_TABLES + 1]; /* tables that each end with {0} */
    int (*run)(char **operands);                   /* of a subcommand; returns the exit status */
};

/* Reads `words`, which is argv + 1, and leaves only the operands in it, ending with NULL. Returns
 * their number. Exits with 0 after --help or --version, and with 2 and a message on wrong usage. */
int parse_flags(const struct usage *usage, char **words);
void print_help(const struct usage *usage);

/* The name of the first flag of a table whose variable is not zero, or NULL. */
const char *first_given(const struct flag *flags);
/* Goes through all the flags of `usage`: returns the one at `index`, or NULL after the last. */
const struct flag *flag_at(const struct usage *usage, size_t index);

#endif
