/* Values on their way to and from the server. */
#ifndef PGJOBQ_DB_PARAMS_H
#define PGJOBQ_DB_PARAMS_H

#include <pgjobq.h>

/* The catalog's fixed ids of the types that arrays carry. */
enum element { OF_BOOL = 16, OF_BIGINT = 20, OF_TEXT = 25, OF_TID = 27, OF_JSONB = 3802 };

/* An array in the binary wire format. Start from {.element = OF_...}. A lack of memory is
 * remembered, and reported when the statement is sent. */
struct array {
    enum element element;
    size_t count;
    bool failed;
    char *bytes;
    size_t size, capacity;
};

void pjq_array_add(struct array *array, const void *bytes, size_t length); /* NULL adds a null */
void pjq_array_add_text(struct array *array, const char *text);
void pjq_array_add_int(struct array *array, int64_t value); /* for OF_BIGINT and OF_BOOL */
void pjq_array_free(struct array *array);

enum { MAX_PARAMS = 16 };

/* Start from {0}. Texts and arrays are borrowed until the statement is sent. */
struct params {
    bool binary_result;
    bool failed;
    int count;
    const char *values[MAX_PARAMS];
    int lengths[MAX_PARAMS];
    int formats[MAX_PARAMS];
    char digits[MAX_PARAMS][24];
};

void pjq_param_text(struct params *params, const char *text); /* NULL is SQL's null */
void pjq_param_int(struct params *params, int64_t value);     /* 0 and 1 also serve as booleans */
void pjq_param_id(struct params *params, int64_t id);         /* 0 is null */
void pjq_param_array(struct params *params, struct array *array);

/* From a binary result: an integer of any width, a boolean or a timestamp. Null reads as 0. */
int64_t pjq_result_int(const PGresult *result, int row, int column);
/* From a binary result: up to `most` elements of a text array, with NULL for null. They are copied
 * to `room`, which has as many bytes as the value. */
void pjq_result_texts(const PGresult *result, int row, int column, const char **texts, int most,
                      char *room);
/* From any result; NULL for null. */
const char *pjq_result_text(const PGresult *result, int row, int column);

#endif
