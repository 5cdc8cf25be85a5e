/* Each wait of a backoff is its entry read as a duration, and the last one repeats. */
#include "fuzz.h"
#include "job/duration.h"

static void compare_entries(const char *backoff)
{
    char *copy = strdup(backoff), *rest = copy;
    int64_t ms = 0;
    int errors = 0;
    for (const char *entry; (entry = strsep(&rest, ","));) {
        assert(pgjobq_parse_duration(entry, &ms) == PGJOBQ_OK);
        errors++;
        assert(pjq_backoff_ms(backoff, errors) == ms);
    }
    assert(pjq_backoff_ms(backoff, INT32_MAX) == ms);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *backoff = strndup((const char *)data, size);
    struct error error;
    if (pjq_check_backoff(&error, backoff) == PGJOBQ_OK)
        compare_entries(backoff);
    free(backoff);
    return 0;
}
