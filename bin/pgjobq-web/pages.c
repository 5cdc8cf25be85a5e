#include "pages.h"

#include "database.h"

#include <string.h>

enum { MAX_ARGUMENTS = 4 };

#define NO_JOB "there is no such job; one that succeeded is kept only if it has keep_for"

static const struct page {
    const char *path;
    const char *name; /* of its query and its template */
    const char *title;
    const char *arguments[MAX_ARGUMENTS + 1]; /* $1, $2 ... there, and "given.NAME" here */
    const char *if_no_row;
} pages[] = {
    {"/", "overview", "Overview", {0}, NULL},
    {"/charts", "charts", "Charts", {"span", "queue", "type"}, "a span is 1h, 6h, 24h or 7d"},
    {"/queues", "queues", "Queues", {0}, NULL},
    {"/queue", "queue", "Queue", {"name"}, "name a queue"},
    {"/workers", "workers", "Workers", {0}, NULL},
    {"/batches", "batches", "Batches", {"before"}, NULL},
    {"/batch", "batch", "Batch", {"id", "before"}, "there is no such batch"},
    {"/schedules", "schedules", "Schedules", {0}, NULL},
    {"/limiters", "limiters", "Limiters", {0}, NULL},
    {"/failed", "failed", "Failed jobs", {"queue", "type", "error", "before"}, NULL},
    {"/search", "search", "Search", {"q", "before"}, NULL},
    {"/job", "job", "Job", {"id"}, NO_JOB},
    {0},
};

static void show(struct request *request, const struct page *page)
{
    const char *params[MAX_ARGUMENTS];
    char name[32];
    json_object *data;
    size_t n = 0;

    for (; page->arguments[n]; n++)
        params[n] = request_argument(request, page->arguments[n]);
    snprintf(name, sizeof name, "%s.sql", page->name);
    if (!database_read(request, name, params, n, &data))
        return;
    if (!data) {
        answer_message(request, MHD_HTTP_NOT_FOUND, "%s", page->if_no_row);
        return;
    }
    for (size_t i = 0; i < n; i++) {
        snprintf(name, sizeof name, "given.%s", page->arguments[i]);
        set_text(data, name, params[i]);
    }
    snprintf(name, sizeof name, "%s.html", page->name);
    answer_page(request, page->title, name, data);
}

bool show_page(struct request *request)
{
    for (const struct page *page = pages; page->path; page++)
        if (strcmp(page->path, request->path) == 0) {
            show(request, page);
            return true;
        }
    return false;
}

void answer_payload(struct request *request)
{
    const char *id = request_argument(request, "id");
    json_object *row;

    if (!database_read(request, "payload.sql", &id, 1, &row))
        return;
    if (row)
        fprintf(request->body, "%s\n",
                json_object_get_string(json_object_object_get(row, "payload")));
    else
        answer_message(request, MHD_HTTP_NOT_FOUND, NO_JOB);
    json_object_put(row);
}
