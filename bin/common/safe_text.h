/* Printing users' text so that it cannot steer a terminal or forge a line of a log. */
#ifndef COMMON_SAFE_TEXT_H
#define COMMON_SAFE_TEXT_H

#include <stdio.h>

/* Control characters and marks that reorder text become \n, \t, \u001b and so on, and a byte that
 * is not UTF-8 becomes U+FFFD. The escapes are JSON's, so compact JSON text keeps its meaning. */
void print_safely(FILE *out, const char *text);
/* The same as a JSON string, with its quotes. */
void print_json_string(FILE *out, const char *text);

#endif
