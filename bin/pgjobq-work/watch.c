#include "watch.h"

#include "clock.h"

#include <sys/stat.h>

/* Files that are the same at two looks this far apart are no longer being written. */
enum { LOOK_EVERY_MS = 200 };

static const struct texts *watched;
static uint64_t loaded, last_seen;
static int64_t next_look_ms;

/* Returns 0 while a file is missing, as it is in the middle of a link. */
static uint64_t fingerprint(void)
{
    uint64_t sum = 1;

    for (size_t i = 0; i < watched->count; i++) {
        struct stat file;
        if (stat(watched->items[i], &file) < 0)
            return 0;
        const uint64_t facts[] = {file.st_ino, (uint64_t)file.st_size,
                                  (uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec};
        for (size_t j = 0; j < sizeof facts / sizeof *facts; j++)
            sum = sum * 0x100000001b3 + facts[j];
    }
    return sum;
}

void watch_files(const struct texts *paths)
{
    watched = paths;
    loaded = last_seen = fingerprint();
}

bool watch_has_news(void)
{
    if (now_ms() < next_look_ms)
        return false;
    next_look_ms = now_ms() + LOOK_EVERY_MS;

    uint64_t before = last_seen;
    last_seen = fingerprint();
    return last_seen != 0 && last_seen != loaded && last_seen == before;
}
