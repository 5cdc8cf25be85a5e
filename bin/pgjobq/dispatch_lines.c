#include "dispatch_lines.h"

#include "common/report.h"
#include "database.h"
#include "input.h"
#include "job_flags.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Enough to make a round trip's cost vanish, and little enough to keep memory small. */
    CHUNK_LINES = 10000,
    CHUNK_BYTES = 2 * 1024 * 1024
};

struct chunk {
    char *payloads[CHUNK_LINES];
    char *keys[CHUNK_LINES];
    size_t count;
    size_t bytes;
};

/* json-c clamps an integer beyond 64 bits, which would make different keys the same. */
static bool is_exact_key(json_object *value)
{
    if (!json_object_is_type(value, json_type_int))
        return json_object_is_type(value, json_type_string);
    return json_object_get_int64(value) != INT64_MIN && json_object_get_uint64(value) != UINT64_MAX;
}

static char *key_of(const struct input *input, const char *line, const char *field)
{
    json_tokener *tokener = allocated(json_tokener_new_ex(PGJOBQ_MAX_DEPTH + 1));
    json_object *payload = json_tokener_parse_ex(tokener, line, -1);
    json_object *value = json_object_object_get(payload, field);
    char *key = is_exact_key(value) ? allocated(strdup(json_object_get_string(value))) : NULL;

    json_object_put(payload);
    json_tokener_free(tokener);
    if (key && *key && strlen(key) <= PGJOBQ_MAX_NAME)
        return key;
    free(key);
    input_refuse(input, "the field \"%s\" must hold a 64-bit integer or a string of 1 to %d bytes",
                 field, PGJOBQ_MAX_NAME);
}

static _Noreturn void refuse_line(const struct input *input, const char *line)
{
    if (strcmp(line, "[") == 0 || strcmp(line, "{") == 0)
        input_refuse(
            input,
            "each line must be a whole JSON value; \"jq -c '.[]'\" turns an array into such lines");
    input_refuse(input, "%s", pgjobq_error(database()));
}

static void fill(struct chunk *chunk, struct input *input, const char *key_field)
{
    const char *line;

    while (chunk->count < CHUNK_LINES && chunk->bytes < CHUNK_BYTES &&
           (line = input_next_line(input))) {
        if (pgjobq_check_payload(database(), line) < 0)
            refuse_line(input, line);
        chunk->keys[chunk->count] = key_field ? key_of(input, line, key_field) : NULL;
        chunk->payloads[chunk->count++] = allocated(strdup(line));
        chunk->bytes += strlen(line);
    }
}

static int send_and_empty(struct chunk *chunk, const char *type)
{
    const char *const *payloads = (const char *const *)chunk->payloads;
    const char *const *keys = (const char *const *)chunk->keys;
    int status = keys[0] ? pgjobq_dispatch_unique(database(), type, payloads, keys, chunk->count,
                                                  &job_options, NULL)
                         : pgjobq_dispatch_many(database(), type, payloads, chunk->count,
                                                &job_options, NULL);

    for (size_t i = 0; i < chunk->count; i++) {
        free(chunk->payloads[i]);
        free(chunk->keys[i]);
    }
    chunk->count = chunk->bytes = 0;
    return status;
}

static void show_progress(const struct input *input, int64_t lines)
{
    char share[32] = "";

    if (input->size)
        snprintf(share, sizeof share, " (%" PRId64 "%%)", ftello(input->file) * 100 / input->size);
    report_progress("Dispatching: %" PRId64 " jobs%s", lines, share);
}

struct tally dispatch_lines(const char *path, const char *type, const char *key_field)
{
    static struct chunk chunk;
    struct input input = input_open(path);
    struct tally tally = {0};

    for (;;) {
        fill(&chunk, &input, key_field);
        if (chunk.count == 0)
            break;
        tally.lines += (int64_t)chunk.count;
        tally.duplicates |= require(send_and_empty(&chunk, type)) == PGJOBQ_DUPLICATE;
        show_progress(&input, tally.lines);
    }
    end_progress();
    input_close(&input);
    return tally;
}
