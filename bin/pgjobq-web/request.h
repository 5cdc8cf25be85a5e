/* One request, and the answer that is being made for it. */
#ifndef WEB_REQUEST_H
#define WEB_REQUEST_H

#include "token.h"

#include <json-c/json.h>
#include <microhttpd.h>
#include <stdio.h>

/* The end of every Content-Security-Policy: what default-src does not cover. */
#define FRAMING_POLICY "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

struct site {
    const struct token *token;
    int port;
    bool allow_write;
};

struct request {
    const struct site *site;
    struct MHD_Connection *connection;
    const char *path;

    unsigned status;
    json_object *headers; /* of the answer, by name */
    FILE *body;
};

/* These give NULL for one that is missing. An empty argument counts as missing. */
const char *request_header(const struct request *request, const char *name);
const char *request_argument(const struct request *request, const char *name);
/* A NUL would cut an argument short, and make it name something else. */
bool request_has_nul(const struct request *request);

void answer_header(struct request *request, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Fills a template with `data`, which it frees. */
void answer_html(struct request *request, const char *template, json_object *data);
/* The same, inside the layout. */
void answer_page(struct request *request, const char *title, const char *template,
                 json_object *data);
/* A page for a browser, and a line of text for any other client. */
void answer_message(struct request *request, unsigned status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool request_is_from_browser(const struct request *request);
/* Sets a member of template data, unless `text` is NULL. */
void set_text(json_object *data, const char *key, const char *text);

#endif
