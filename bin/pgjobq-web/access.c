#include "access.h"

#include "common/report.h"

#include <stdlib.h>
#include <string.h>

/* Browsers share cookies between a host's ports, so the name keeps two dashboards apart. */
#define COOKIE_NAME "pgjobq_%d"

static bool has_bearer_token(const struct request *request)
{
    static const char scheme[] = "Bearer ";
    const char *given = request_header(request, "Authorization");

    if (!given || strncasecmp(given, scheme, strlen(scheme)) != 0)
        return false;
    given += strlen(scheme);
    return is_secret(given + strspn(given, " "), request->site->token->text);
}

/* A token has no spaces, so one here was a "+" that was pasted into the URL. */
static bool has_url_token(const struct request *request)
{
    const char *argument = request_argument(request, "token");
    char *given = allocated(strdup(argument ? argument : ""));

    for (char *space = given; (space = strchr(space, ' '));)
        *space = '+';
    bool right = is_secret(given, request->site->token->text);
    free(given);
    return right;
}

static bool has_cookie_token(const struct request *request)
{
    char name[32];

    snprintf(name, sizeof name, COOKIE_NAME, request->site->port);
    return is_secret(MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, name),
                     request->site->token->encoded);
}

/* The style sheet needs the token too, so this page carries it inline, under a nonce. */
static void ask_for_token(struct request *request)
{
    struct token nonce = token_at_random();
    json_object *data = allocated(json_object_new_object());

    set_text(data, "nonce", nonce.text);
    set_text(data, "tried", request_argument(request, "token") ? "yes" : NULL);
    request->status = MHD_HTTP_UNAUTHORIZED;
    answer_header(request, "Content-Security-Policy",
                  "default-src 'none'; style-src 'nonce-%s'; " FRAMING_POLICY, nonce.text);
    answer_html(request, "sign-in.html", data);
}

bool may_read(struct request *request)
{
    if (has_url_token(request)) {
        answer_header(request, "Set-Cookie", COOKIE_NAME "=%s; Path=/; HttpOnly; SameSite=Lax",
                      request->site->port, request->site->token->encoded);
        return true;
    }
    if (has_bearer_token(request) || has_cookie_token(request))
        return true;

    answer_header(request, "WWW-Authenticate", "Bearer");
    if (request_is_from_browser(request))
        ask_for_token(request);
    else
        answer_message(request, MHD_HTTP_UNAUTHORIZED,
                       "this needs the token, as ?token=TOKEN or \"Authorization: Bearer TOKEN\"");
    return false;
}

static bool is_same_origin(const struct request *request)
{
    const char *verdict = request_header(request, "Sec-Fetch-Site");
    const char *origin = request_header(request, "Origin");
    const char *host = request_header(request, "Host");

    /* The browser's own verdict also holds behind a proxy that rewrites Host. */
    if (verdict)
        return strcmp(verdict, "same-origin") == 0;
    /* A program names no origin. Unlike a cookie, its token is never sent unasked. */
    if (!origin)
        return has_bearer_token(request) || has_url_token(request);
    const char *slashes = strstr(origin, "://");
    return slashes && host && strcasecmp(slashes + strlen("://"), host) == 0;
}

bool may_write(struct request *request)
{
    if (!request->site->allow_write)
        answer_message(request, MHD_HTTP_FORBIDDEN,
                       "this dashboard is read-only; start pgjobq-web with --allow-write");
    else if (!is_same_origin(request))
        answer_message(request, MHD_HTTP_FORBIDDEN,
                       "refused, because the request does not come from this dashboard's origin");
    else
        return true;
    return false;
}
