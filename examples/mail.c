/* A module that sends mail over SMTP. A 4xx reply or a network fault is retried; a 5xx is final.
 *
 *     cc -shared -fPIC mail.c $(pkg-config --cflags --libs pgjobq libcurl) -o mail.so
 *     MAIL_URL=smtps://mail.example.org MAIL_FROM=shop@example.org pgjobq-work --load=./mail.so
 *     pgjobq dispatch send_mail '{"to": "a@example.org", "subject": "Hello", "body": "..."}'
 */
#include <ctype.h>
#include <curl/curl.h>
#include <pgjobq.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Encoded, a subject of this length still fits the 998 bytes of a header's line. */
enum { MAX_SUBJECT = 300, MAX_ADDRESS = 254, MAX_LINE = 998 };

/* Each runner keeps a handle, and so its connection to the mail server. */
static int start_curl(void **state, void *data)
{
    (void)data;
    *state = curl_easy_init();
    return *state && getenv("MAIL_URL") && getenv("MAIL_FROM") ? PGJOBQ_OK : PGJOBQ_REFUSED;
}

static void stop_curl(void *state, void *data)
{
    (void)data;
    curl_easy_cleanup(state);
}

static const char *text_at(json_object *payload, const char *key)
{
    json_object *value = json_object_object_get(payload, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

/* Nothing in it may end a line, a command's argument or an address. */
static bool is_address(const char *text)
{
    for (const char *c = text; *c; c++)
        if (*c <= ' ' || *c > '~' || strchr("<>()[],;:\\\"", *c))
            return false;
    return strchr(text, '@') && strlen(text) <= MAX_ADDRESS;
}

/* The subject goes as an encoded word, so that it may hold any character. */
static struct curl_slist *make_headers(const char *to, const char *subject)
{
    char line[MAX_LINE] = "Subject: =?UTF-8?Q?";
    char *end = line + strlen(line);
    for (const unsigned char *c = (const unsigned char *)subject; *c; c++)
        end += snprintf(end, 4, *c < 0x80 && isalnum(*c) ? "%c" : "=%02X", *c);
    memcpy(end, "?=", 3);

    struct curl_slist *headers = curl_slist_append(NULL, line);
    snprintf(line, sizeof line, "From: %s", getenv("MAIL_FROM"));
    headers = curl_slist_append(headers, line);
    snprintf(line, sizeof line, "To: %s", to);
    return curl_slist_append(headers, line);
}

static CURLcode deliver(CURL *curl, const char *to, const char *subject, const char *body)
{
    struct curl_slist *recipients = curl_slist_append(NULL, to);
    struct curl_slist *headers = make_headers(to, subject);
    curl_mime *message = curl_mime_init(curl);
    curl_mimepart *part = curl_mime_addpart(message);
    CURLcode code = curl_mime_data(part, body, CURL_ZERO_TERMINATED);
    curl_mime_type(part, "text/plain; charset=utf-8");
    curl_mime_encoder(part, "base64");

    curl_easy_setopt(curl, CURLOPT_URL, getenv("MAIL_URL"));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, getenv("MAIL_FROM"));
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_MIMEPOST, message);
    if (code == CURLE_OK)
        code = recipients && headers ? curl_easy_perform(curl) : CURLE_OUT_OF_MEMORY;

    curl_easy_setopt(curl, CURLOPT_MIMEPOST, NULL);
    curl_mime_free(message);
    curl_slist_free_all(headers);
    curl_slist_free_all(recipients);
    return code;
}

/* libcurl's own record of the reply is overwritten by the answer to its QUIT. */
static size_t note_refusal(char *line, size_t size, size_t count, void *refusal)
{
    if (count > 3 && (line[0] == '4' || line[0] == '5'))
        snprintf(refusal, MAX_LINE, "%.*s", (int)count - 2, line);
    return size * count;
}

static int send_mail(pgjobq_job *job, void *data)
{
    (void)data;
    json_object *payload = pgjobq_job_payload(job);
    const char *to = text_at(payload, "to");
    const char *subject = text_at(payload, "subject");
    const char *body = text_at(payload, "body");
    if (!to || !is_address(to))
        return pgjobq_job_fail(job, "\"to\" must be one plain address");
    if (!subject || strlen(subject) > MAX_SUBJECT || strpbrk(subject, "\r\n") || !body)
        return pgjobq_job_fail(job, "a mail needs a \"subject\" of one short line, and a \"body\"");

    char refusal[MAX_LINE] = "";
    CURL *curl = pgjobq_job_state(job, start_curl);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, note_refusal);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, refusal);
    CURLcode code = deliver(curl, to, subject, body);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, NULL);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, NULL);

    if (code == CURLE_OK)
        return PGJOBQ_OK;
    if (refusal[0] == '5')
        return pgjobq_job_fail(job, "smtp: %s", refusal);
    return pgjobq_job_error(job, "smtp: %s", refusal[0] ? refusal : curl_easy_strerror(code));
}

int pgjobq_module_init(pgjobq_registry *registry)
{
    if (pgjobq_register_hooks(registry, start_curl, stop_curl, NULL) < 0)
        return PGJOBQ_REFUSED;
    return pgjobq_register(registry, "send_mail", send_mail,
                           PGJOBQ_TYPE(.tries = 5, .backoff = "10s,1m", .timeout_ms = 30000));
}
