#include <pgjobq.h>

const char *pgjobq_version(void)
{
    return PACKAGE_VERSION;
}
