/* Buffered lines for an inherited descriptor, whose reader may stall or leave at any time. */
#ifndef WORK_OUTLET_H
#define WORK_OUTLET_H

#include <stdbool.h>
#include <stdio.h>

struct outlet {
    int fd;
    int error;      /* the errno that ended all writing, or 0 */
    size_t dropped; /* lines that found the buffer full */
    FILE *stream;   /* appends to `buffer` */
    char *buffer;
    size_t length;
};

void outlet_open(struct outlet *outlet, int fd);
/* Returns the stream to print one line on, or NULL if the line has to be dropped. */
FILE *outlet_begin_line(struct outlet *outlet);
void outlet_end_line(struct outlet *outlet);
/* Writes what the reader will take within a few milliseconds. */
void outlet_flush(struct outlet *outlet);
bool outlet_is_behind(const struct outlet *outlet);
/* Waits for the reader to take the rest, for up to a second. Returns whether any is left. */
bool outlet_drain(struct outlet *outlet);

#endif
