#include "request.h"

#include "common/report.h"
#include "common/safe_text.h"
#include "template.h"

#include <pgjobq.h>
#include <stdarg.h>
#include <string.h>

enum { MAX_LINE = 4096 };

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_argument(const struct request *request, const char *name)
{
    const char *value =
        MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);

    return value && *value ? value : NULL;
}

static enum MHD_Result find_nul(void *found, enum MHD_ValueKind kind, const char *key,
                                size_t key_size, const char *value, size_t size)
{
    (void)kind;
    *(bool *)found |= strlen(key) < key_size || (value && strlen(value) < size);
    return MHD_YES;
}

bool request_has_nul(const struct request *request)
{
    bool found = false;

    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, find_nul, &found);
    return found;
}

bool request_is_from_browser(const struct request *request)
{
    const char *accepted = request_header(request, "Accept");

    return accepted && strstr(accepted, "text/html");
}

void set_text(json_object *data, const char *key, const char *text)
{
    if (text)
        json_object_object_add(data, key, allocated(json_object_new_string(text)));
}

void answer_header(struct request *request, const char *name, const char *format, ...)
{
    char value[MAX_LINE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    set_text(request->headers, name, value);
}

void answer_html(struct request *request, const char *template, json_object *data)
{
    answer_header(request, "Content-Type", "text/html; charset=utf-8");
    fill_template(request->body, template, data);
    json_object_put(data);
}

void answer_page(struct request *request, const char *title, const char *template,
                 json_object *data)
{
    set_text(data, "title", title);
    set_text(data, "content", template);
    set_text(data, "version", pgjobq_version());
    json_object_object_add(data, "writable", json_object_new_boolean(request->site->allow_write));
    answer_html(request, "layout.html", data);
}

void answer_message(struct request *request, unsigned status, const char *format, ...)
{
    char message[MAX_LINE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    request->status = status;
    if (!request_is_from_browser(request)) {
        print_safely(request->body, message);
        putc('\n', request->body);
        return;
    }
    json_object *data = allocated(json_object_new_object());
    bool away = status == MHD_HTTP_SERVICE_UNAVAILABLE;
    set_text(data, "message", message);
    json_object_object_add(data, "away", json_object_new_boolean(away));
    answer_page(request, away ? "The database is not available" : MHD_get_reason_phrase_for(status),
                "message.html", data);
}
