/* pgjobq limiter. */
#include "command.h"
#include "output.h"
#include "table.h"

static pgjobq_limiter_options options = {.size = sizeof options};

static const struct flag set_flags[] = {
    FLAG("concurrency", FLAG_COUNT, options.concurrency, "N", "jobs running at once"),
    FLAG("rate", FLAG_COUNT, options.rate, "N", "starts in any window of --per"),
    FLAG("per", FLAG_PERIOD, options.per_ms, "DURATION", "that window; default 1s"),
    FLAG("max-errors", FLAG_COUNT, options.max_errors, "N", "errors in a row that hold a key"),
    FLAG("hold-for", FLAG_PERIOD, options.hold_for_ms, "DURATION",
         "how long they hold it; default 1m"),
    {0},
};

static int set(char **operands)
{
    require(pgjobq_set_limiter(database(), operands[0], &options));
    return print_done("Set limiter", operands[0]);
}

const struct usage limiter_set_command = {
    .command = "limiter set",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Add or replace a limiter",
    .details = "It counts across all workers, and for each --limiter-key of its jobs apart.\n"
               "Running workers follow the change.\n",
    .examples = "pgjobq limiter set mailer --concurrency=4 --rate=100 --per=1m\n"
                "pgjobq limiter set partner --max-errors=5 --hold-for=10m\n",
    .flags = {set_flags, common_flags},
    .run = set,
};

static int list(char **operands)
{
    static const struct column columns[] = {{"name", CELL_TEXT},
                                            {"concurrency", CELL_NUMBER},
                                            {"rate", CELL_NUMBER},
                                            {"per_seconds", CELL_SECONDS},
                                            {"max_errors", CELL_NUMBER},
                                            {"hold_for_seconds", CELL_SECONDS},
                                            {"running", CELL_NUMBER},
                                            {"waiting", CELL_NUMBER},
                                            {"held_keys", CELL_NUMBER},
                                            {"held_until", CELL_TIME},
                                            {0}};

    (void)operands;
    return print_listing(columns,
                         QUERY("select *, extract(epoch from per)::float8 as per_seconds, "
                               "extract(epoch from hold_for)::float8 as hold_for_seconds "
                               "from pgjobq.limiter_status order by name"),
                         "No limiters.");
}

const struct usage limiter_list_command = {
    .command = "limiter list",
    .summary = "List the limiters",
    .examples = "pgjobq limiter list\n",
    .flags = {common_flags},
    .run = list,
};

static const char *held_key;

static const struct flag hold_flags[] = {
    FLAG("limiter-key", FLAG_TEXT, held_key, "KEY", "hold only this key"),
    {0},
};

static int hold(char **operands)
{
    int64_t for_ms;
    const char *expected = read_flag_value(FLAG_DURATION, operands[1], &for_ms, sizeof for_ms);

    if (expected)
        return report(EXIT_USAGE, "DURATION takes %s, not \"%.80s\"", expected, operands[1]);
    require(pgjobq_hold_limiter(database(), operands[0], held_key, for_ms));
    return print_done(for_ms ? "Held limiter" : "Lifted the hold on limiter", operands[0]);
}

const struct usage limiter_hold_command = {
    .command = "limiter hold",
    .operands = "NAME DURATION",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Start nothing under a limiter for a time",
    .details = "A DURATION of 0 lifts the hold.\n",
    .examples = "pgjobq limiter hold mailer 10m --limiter-key=tenant-7\n",
    .flags = {hold_flags, common_flags},
    .run = hold,
};

static int remove_limiter(char **operands)
{
    require(pgjobq_remove_limiter(database(), operands[0]));
    return print_done("Removed limiter", operands[0]);
}

const struct usage limiter_remove_command = {
    .command = "limiter remove",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Remove a limiter",
    .examples = "pgjobq limiter remove mailer\n",
    .flags = {common_flags},
    .run = remove_limiter,
};
