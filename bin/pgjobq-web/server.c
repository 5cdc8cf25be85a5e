#include "server.h"

#include "access.h"
#include "actions.h"
#include "common/report.h"
#include "database.h"
#include "files.h"
#include "metrics.h"
#include "pages.h"

#include <string.h>

enum {
    MAX_CLIENTS = 900, /* below the usual limit of 1,024 open files */
    IDLE_SECONDS = 20
};

static const struct {
    const char *name, *value;
} usual_headers[] = {
    {"Content-Type", "text/plain; charset=utf-8"},
    {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; "
                                "img-src 'self'; connect-src 'self'; " FRAMING_POLICY},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

static const struct {
    const char *suffix, *content_type;
} asset_types[] = {{".css", "text/css"}, {".js", "text/javascript"}, {".svg", "image/svg+xml"}};

static bool answer_asset(struct request *request)
{
    const struct file *file = *request->path == '/' ? find_file(request->path + 1) : NULL;

    for (size_t i = 0; file && i < sizeof asset_types / sizeof *asset_types; i++)
        if (strcmp(strrchr(file->name, '.'), asset_types[i].suffix) == 0) {
            answer_header(request, "Content-Type", "%s; charset=utf-8",
                          asset_types[i].content_type);
            fwrite(file->text, 1, file->size, request->body);
            return true;
        }
    return false;
}

/* Anyone may ask, so it does not say what is wrong. */
static void answer_health(struct request *request)
{
    bool healthy = database_is_healthy();

    request->status = healthy ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
    fputs(healthy ? "ok\n" : "the database is not available\n", request->body);
}

static void answer_reading(struct request *request)
{
    if (strcmp(request->path, "/metrics") == 0)
        answer_metrics(request);
    else if (strcmp(request->path, "/payload") == 0)
        answer_payload(request);
    else if (!show_page(request) && !answer_asset(request))
        answer_message(request, MHD_HTTP_NOT_FOUND, "there is no page %.200s", request->path);
}

static void route(struct request *request, const char *method)
{
    bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    const struct action *action = find_action(request->path);

    if (reads && strcmp(request->path, "/healthz") == 0) {
        answer_health(request);
    } else if (!may_read(request)) {
        return;
    } else if (action ? strcmp(method, "POST") != 0 : !reads) {
        const char *allowed = action ? "POST" : "GET, HEAD";
        answer_header(request, "Allow", "%s", allowed);
        answer_message(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this takes only %s", allowed);
    } else if (request_has_nul(request)) {
        answer_message(request, MHD_HTTP_BAD_REQUEST, "an argument has a NUL byte");
    } else if (!action) {
        answer_reading(request);
    } else if (may_write(request)) {
        take_action(request, action);
    }
}

static enum MHD_Result send_answer(const struct request *request, char *body, size_t size)
{
    struct MHD_Response *response =
        allocated(MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE));
    json_object_iter header;

    json_object_object_foreachC(request->headers, header)
        MHD_add_response_header(response, header.key, json_object_get_string(header.val));
    enum MHD_Result result = MHD_queue_response(request->connection, request->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *site, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **begun)
{
    (void)version;
    (void)upload;
    /* An answer before the request's end would close the connection. No body means anything. */
    if (!*begun || *upload_size > 0) {
        *begun = connection;
        *upload_size = 0;
        return MHD_YES;
    }

    char *body;
    size_t size;
    struct request request = {.site = site,
                              .connection = connection,
                              .path = path,
                              .status = MHD_HTTP_OK,
                              .headers = allocated(json_object_new_object()),
                              .body = allocated(open_memstream(&body, &size))};
    for (size_t i = 0; i < sizeof usual_headers / sizeof *usual_headers; i++)
        set_text(request.headers, usual_headers[i].name, usual_headers[i].value);
    route(&request, method);
    fclose(request.body);
    enum MHD_Result result = send_answer(&request, allocated(body), size);
    json_object_put(request.headers);
    return result;
}

/* With a thread for each client, neither a slow query nor a stalled client holds up another. */
struct MHD_Daemon *server_start(int socket, struct site *site)
{
    return MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                                MHD_USE_ITC,
                            0, NULL, NULL, on_request, site, MHD_OPTION_LISTEN_SOCKET, socket,
                            MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CLIENTS,
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
}
