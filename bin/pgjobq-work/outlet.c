#include "outlet.h"

#include "common/report.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    BEHIND = 64 * 1024,         /* what a pipe holds */
    LONGEST_LINE = 64 * 1024,   /* an error of 8 KiB with every byte escaped */
    CAPACITY = 8 * 1024 * 1024, /* for the jobs in hand when a reader stalls; untouched till then */
    LONGEST_FLUSH_US = 10000
};

static volatile sig_atomic_t out_of_time;

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
    struct outlet *outlet = cookie;
    size_t kept = MIN(size, CAPACITY - outlet->length);

    memcpy(outlet->buffer + outlet->length, bytes, kept);
    outlet->length += kept;
    return (ssize_t)size;
}

/* The stream never reaches the descriptor, so a runner that calls exit() repeats nothing. */
void outlet_open(struct outlet *outlet, int fd)
{
    *outlet = (struct outlet){.fd = fd, .buffer = allocated(malloc(CAPACITY))};
    outlet->stream = allocated(fopencookie(outlet, "w", (cookie_io_functions_t){.write = append}));
}

FILE *outlet_begin_line(struct outlet *outlet)
{
    if (outlet->length <= CAPACITY - LONGEST_LINE)
        return outlet->stream;
    outlet->dropped++;
    return NULL;
}

void outlet_end_line(struct outlet *outlet)
{
    putc('\n', outlet->stream);
    fflush(outlet->stream);
}

static bool is_writable(int fd, int wait_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, wait_ms) > 0;
}

/* Whole lines within PIPE_BUF, which a pipe does not mix with those of its other writers. */
static size_t chunk_length(const char *lines, size_t length)
{
    const char *newline = memrchr(lines, '\n', MIN(length, PIPE_BUF));

    if (!newline)
        newline = memchr(lines, '\n', length);
    return newline ? (size_t)(newline + 1 - lines) : length;
}

static void write_until_out_of_time(struct outlet *outlet)
{
    char *next = outlet->buffer, *end = next + outlet->length;

    while (next < end && !out_of_time && !outlet->error) {
        ssize_t written = write(outlet->fd, next, chunk_length(next, (size_t)(end - next)));
        if (written >= 0)
            next += written;
        else if (errno == EAGAIN || errno == EINTR)
            break;
        else
            outlet->error = errno;
    }
    outlet->length = outlet->error ? 0 : (size_t)(end - next);
    memmove(outlet->buffer, next, outlet->length);
}

static void on_alarm(int signal_number)
{
    (void)signal_number;
    out_of_time = true;
}

/* O_NONBLOCK would show in every process that shares the descriptor, so a timer ends a write that
 * blocks. It repeats, in case it fires just before one. */
void outlet_flush(struct outlet *outlet)
{
    static const struct itimerval on = {{0, LONGEST_FLUSH_US}, {0, LONGEST_FLUSH_US}}, off;
    struct sigaction previous;

    if (outlet->length == 0 || !is_writable(outlet->fd, 0))
        return;
    out_of_time = false;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, &previous);
    setitimer(ITIMER_REAL, &on, NULL);
    write_until_out_of_time(outlet);
    setitimer(ITIMER_REAL, &off, NULL);
    sigaction(SIGALRM, &previous, NULL);
}

bool outlet_is_behind(const struct outlet *outlet)
{
    return outlet->length >= BEHIND;
}

bool outlet_drain(struct outlet *outlet)
{
    while (outlet->length > 0 && is_writable(outlet->fd, 1000))
        outlet_flush(outlet);
    return outlet->length > 0;
}
