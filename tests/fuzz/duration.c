/* A duration is in range, and means the same as a backoff of one entry. */
#include "job/duration.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    int64_t ms;
    if (pgjobq_parse_duration(text, &ms) == PGJOBQ_OK) {
        assert(ms >= 0 && ms <= LONGEST_MS);
        assert(pjq_backoff_ms(text, 1) == ms);
    }
    free(text);
    return 0;
}
