/* Reading JSON from a file, in bounded memory. What fails here ends the program with status 1. */
#ifndef PGJOBQ_INPUT_H
#define PGJOBQ_INPUT_H

#include <stdint.h>
#include <stdio.h>

struct input {
    const char *name;
    FILE *file;
    int64_t size; /* 0 if unknown, as for a pipe */
    int64_t line; /* the number of the line last read */
    char *text;
};

/* "-" is standard input. */
struct input input_open(const char *path);
void input_close(struct input *input);

/* These drop a byte-order mark. Their result is valid until the next call. */
const char *input_next_line(struct input *input); /* skips blank ones; NULL at the end */
const char *input_rest(struct input *input);

/* Exits, saying what is wrong with the line last read. */
_Noreturn void input_refuse(const struct input *input, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
