/* Standard output: results as a sentence or as JSON, and what happens when it cannot be written. */
#ifndef PGJOBQ_OUTPUT_H
#define PGJOBQ_OUTPUT_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

extern bool json_output;

/* Each prints a command's whole result, or with --json an object. They return EXIT_OK. */
int print_id(int64_t id);
/* As in: Retried 3 jobs. `noun` is "job" or "batch", with any adjective. */
int print_count(const char *verb, int64_t count, const char *noun);
/* As in: Paused queue "mail". */
int print_done(const char *what, const char *name);

/* Compact, and safe on a terminal. */
void print_json(FILE *out, json_object *value);
/* The ending that makes `noun` fit `count`. */
const char *plural(int64_t count, const char *noun);
/* Its columns, or 0 if standard output is not a terminal. */
int terminal_width(void);
/* A person reads the output as it comes: it is on a terminal, and not JSON. */
bool is_read_live(void);
/* Exits if the output could not be written: quietly if its reader has gone, else with 1. */
void flush_output(void);

#endif
