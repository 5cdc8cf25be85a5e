/* Printing values into HTML. This is the one place where users' text enters a page. */
#ifndef WEB_FORMAT_H
#define WEB_FORMAT_H

#include <json-c/json.h>
#include <stdio.h>

/* `format` is "" for text, or url, json, count, seconds or time. Null prints as nothing. */
void print_value(FILE *out, json_object *value, const char *format);
void print_url_part(FILE *out, const char *text);

#endif
