/* Preloaded, this makes allocations fail in the program that loads it, but not in its children.
 *
 *   FAIL_AT=N      the Nth fails, and it says so on standard error
 *   FAIL_EVERY=N   and from then on about one in N */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#pragma GCC visibility push(default)
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static pid_t victim;
static long made, fail_at, fail_every;
static unsigned seed;

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void arm(void)
{
    fail_at = setting("FAIL_AT");
    fail_every = setting("FAIL_EVERY");
    seed = (unsigned)fail_at;
    victim = getpid();
}

static bool fails(void)
{
    static const char news[] = "[an allocation fails]\n";
    if (getpid() != victim || ++made < fail_at)
        return false;
    if (made == fail_at ? write(STDERR_FILENO, news, sizeof news - 1) < 0
                        : !fail_every || rand_r(&seed) % fail_every != 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails() ? NULL : __libc_realloc(memory, size);
}
