#include "db/params.h"

#include <assert.h>
#include <endian.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Dimensions, a flag that the server ignores, the element type, the length, the lower bound. */
typedef uint32_t array_header[5];

/* Returns room for `length` more bytes, or NULL. */
static char *extend(struct array *array, size_t length)
{
    size_t start = MAX(array->size, sizeof(array_header));
    size_t end = start + length;
    if (!array->failed && (!array->bytes || end > array->capacity)) {
        size_t capacity = MAX(end, 2 * array->capacity);
        char *bytes = end <= INT_MAX ? realloc(array->bytes, capacity) : NULL;
        array->failed = !bytes;
        if (bytes) {
            array->bytes = bytes;
            array->capacity = capacity;
        }
    }
    if (array->failed)
        return NULL;
    array->size = end;
    return array->bytes + start;
}

void pjq_array_add(struct array *array, const void *bytes, size_t length)
{
    size_t version = bytes && array->element == OF_JSONB; /* jsonb is a 1, then the text */
    uint32_t prefix = htobe32(bytes ? (uint32_t)(version + length) : UINT32_MAX);
    char *room = extend(array, sizeof prefix + (bytes ? version + length : 0));
    array->count++;
    if (!room)
        return;
    memcpy(room, &prefix, sizeof prefix);
    if (version)
        room[sizeof prefix] = 1;
    if (bytes)
        memcpy(room + sizeof prefix + version, bytes, length);
}

void pjq_array_add_text(struct array *array, const char *text)
{
    pjq_array_add(array, text, text ? strlen(text) : 0);
}

void pjq_array_add_int(struct array *array, int64_t value)
{
    uint64_t wire = htobe64((uint64_t)value);
    size_t width = array->element == OF_BOOL ? 1 : sizeof wire;
    pjq_array_add(array, (const char *)&wire + sizeof wire - width, width);
}

void pjq_array_free(struct array *array)
{
    free(array->bytes);
    *array = (struct array){.element = array->element};
}

void pjq_param_text(struct params *params, const char *text)
{
    assert(params->count < MAX_PARAMS);
    params->values[params->count++] = text;
}

void pjq_param_int(struct params *params, int64_t value)
{
    assert(params->count < MAX_PARAMS);
    char *digits = params->digits[params->count];
    snprintf(digits, sizeof params->digits[0], "%" PRId64, value);
    pjq_param_text(params, digits);
}

void pjq_param_id(struct params *params, int64_t id)
{
    if (id)
        pjq_param_int(params, id);
    else
        pjq_param_text(params, NULL);
}

void pjq_param_array(struct params *params, struct array *array)
{
    array_header header = {htobe32(1), 0, htobe32(array->element), htobe32((uint32_t)array->count),
                           htobe32(1)};
    if (extend(array, 0))
        memcpy(array->bytes, header, sizeof header);
    params->failed |= array->failed;
    pjq_param_text(params, array->bytes);
    params->lengths[params->count - 1] = (int)array->size;
    params->formats[params->count - 1] = 1;
}

int64_t pjq_result_int(const PGresult *result, int row, int column)
{
    int length = PQgetlength(result, row, column);
    if (length == 0)
        return 0;
    const unsigned char *bytes = (const unsigned char *)PQgetvalue(result, row, column);
    uint64_t value = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (int i = 0; i < length; i++)
        value = value << 8 | bytes[i];
    return (int64_t)value;
}

void pjq_result_texts(const PGresult *result, int row, int column, const char **texts, int most,
                      char *room)
{
    const char *bytes = PQgetvalue(result, row, column);
    size_t size = (size_t)PQgetlength(result, row, column), at = sizeof(array_header);
    for (int i = 0; i < most && at < size; i++) {
        uint32_t length;
        memcpy(&length, bytes + at, sizeof length);
        length = be32toh(length);
        at += sizeof length;
        texts[i] = length == UINT32_MAX ? NULL : room;
        if (texts[i]) {
            room = mempcpy(room, bytes + at, length);
            *room++ = '\0';
            at += length;
        }
    }
}

const char *pjq_result_text(const PGresult *result, int row, int column)
{
    return PQgetisnull(result, row, column) ? NULL : PQgetvalue(result, row, column);
}
