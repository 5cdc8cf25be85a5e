#include "job/sized.h"

#include <string.h>
#include <sys/param.h>

/* No options struct will ever come near this, so a larger size is an uninitialised one. */
enum { LARGEST_OPTIONS = 4096 };

int pjq_read_sized(void *ours, size_t our_size, const void *theirs, struct error *error)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return PGJOBQ_OK;

    size_t size = *(const size_t *)theirs;
    if (size < sizeof size || size > LARGEST_OPTIONS)
        return pjq_fail(error, PGJOBQ_REFUSED,
                        "the options have a size of %zu; build them with their PGJOBQ_ macro",
                        size);
    for (size_t at = our_size; at < size; at++)
        if (((const char *)theirs)[at])
            return pjq_fail(error, PGJOBQ_REFUSED,
                            "the options use a field that this version of libpgjobq lacks");
    memcpy(ours, theirs, MIN(size, our_size));
    return PGJOBQ_OK;
}
