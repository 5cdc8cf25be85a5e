/* Filling the templates in pages/. They are a subset of Mustache, with no way to skip escaping:
 *
 *     {{key}}  {{key|format}}   a value, from the innermost object that has the key; "." is itself
 *     {{#key}} ... {{/key}}     for each element of an array, or once for any other true value
 *     {{?key}} ... {{/key}}     once, if it is true: not null, false, 0 or empty
 *     {{^key}} ... {{/key}}     once, if it is not
 *     {{>file}}  {{*key}}       another template, by its name or by a value that has its name */
#ifndef WEB_TEMPLATE_H
#define WEB_TEMPLATE_H

#include <json-c/json.h>
#include <stdio.h>

void fill_template(FILE *out, const char *name, json_object *data);

#endif
