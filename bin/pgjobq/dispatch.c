/* pgjobq dispatch: one job, a file of them, or a chain. */
#include "batch_watch.h"
#include "command.h"
#include "database.h"
#include "dispatch_lines.h"
#include "input.h"
#include "job_flags.h"
#include "output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *lines_path, *key_field, *batch_name, *chain;
static bool watch;

static const struct flag job_source_flags[] = {
    FLAG("lines", FLAG_TEXT, lines_path, "FILE",
         "a job for each line of JSON; - is standard input"),
    FLAG("unique-field", FLAG_TEXT, key_field, "FIELD",
         "take each line's unique key from this field"),
    FLAG("batch", FLAG_TEXT, batch_name, "NAME", "put the jobs in a new batch, and print its id"),
    FLAG("watch", FLAG_SWITCH, watch, NULL, "follow the batch; exit 0 only if it succeeds"),
    {0},
};

static const struct flag chain_flags[] = {
    FLAG("chain", FLAG_TEXT, chain, "FILE", "dispatch a chain from a file, - or JSON text"),
    {0},
};

/* A flag that would be ignored is wrong usage. */
static void check_usage(char **operands)
{
    const char *flag;

    if (chain && operands[0])
        exit(report(EXIT_USAGE, "--chain takes no TYPE; the chain names its own"));
    if (chain && ((flag = first_given(job_source_flags)) || (flag = first_given(job_flags))))
        exit(report(EXIT_USAGE, "--%s does not go with --chain; put options in the chain", flag));
    if (!chain && !operands[0])
        exit(report(EXIT_USAGE, "missing operand; usage: pgjobq dispatch TYPE [PAYLOAD]"));
    if (lines_path && operands[1])
        exit(report(EXIT_USAGE, "give either a PAYLOAD or --lines, not both"));
    if (key_field && !lines_path)
        exit(report(EXIT_USAGE, "--unique-field needs --lines; for one job use --unique-key"));
    if (key_field && job_options.unique_key)
        exit(report(EXIT_USAGE, "give either --unique-field or --unique-key, not both"));
    if (batch_name && job_options.batch_id)
        exit(report(EXIT_USAGE, "give either --batch or --batch-id, not both"));
    if (batch_name && *batch_name && !batch_name[strspn(batch_name, "0123456789")])
        exit(report(EXIT_USAGE, "--batch names a new batch; to join one, give --batch-id=%.80s",
                    batch_name));
    if (!batch_name && (flag = first_given(batch_flags)))
        exit(report(EXIT_USAGE, "--%s needs --batch=NAME", flag));
    if (watch && !batch_name && !job_options.batch_id)
        exit(report(EXIT_USAGE, "--watch needs --batch=NAME or --batch-id=ID"));
}

static int dispatch_chain(void)
{
    int64_t id;

    if (strchr("[{", chain[strspn(chain, " \t\r\n")])) {
        require(pgjobq_dispatch_chain_json(database(), chain, &id));
        return print_id(id);
    }
    struct input input = input_open(chain);
    require(pgjobq_dispatch_chain_json(database(), input_rest(&input), &id));
    input_close(&input);
    return print_id(id);
}

static struct tally dispatch_one(const char *type, const char *payload, int64_t *id)
{
    struct input input = {0};

    if (payload && strcmp(payload, "-") == 0) {
        input = input_open(payload);
        payload = input_rest(&input);
    }
    int status = require(pgjobq_dispatch(database(), type, payload, &job_options, id));
    if (input.file)
        input_close(&input);
    return (struct tally){.lines = 1, .duplicates = status == PGJOBQ_DUPLICATE};
}

static void print_result(struct tally tally, int64_t id)
{
    if (batch_name)
        print_id(job_options.batch_id);
    else if (lines_path)
        print_count("Dispatched", tally.lines, tally.duplicates ? "line" : "job");
    else if (json_output)
        printf("{\"id\":%" PRId64 ",\"duplicate\":%s}\n", id, tally.duplicates ? "true" : "false");
    else
        print_id(id);

    if (tally.duplicates && lines_path)
        report(EXIT_OK, "lines whose key was already held added no job");
    else if (tally.duplicates && !json_output)
        report(EXIT_OK, "a job already held the key, so none was added");
}

static int dispatch(char **operands)
{
    check_usage(operands);
    if (chain)
        return dispatch_chain();

    int64_t id = 0;
    bool several_steps = lines_path || batch_name;
    if (several_steps)
        begin_transaction();
    if (batch_name)
        require(pgjobq_batch_open(database(), batch_name, &batch_options, &job_options.batch_id));
    struct tally tally = lines_path ? dispatch_lines(lines_path, operands[0], key_field)
                                    : dispatch_one(operands[0], operands[1], &id);
    if (batch_name)
        require(pgjobq_batch_seal(database(), job_options.batch_id));
    if (several_steps)
        commit_transaction();

    print_result(tally, id);
    return watch ? watch_batch(job_options.batch_id) : EXIT_OK;
}

const struct usage dispatch_command = {
    .command = "dispatch",
    .operands = "TYPE [PAYLOAD]",
    .max_operands = 2,
    .summary = "Add a job, a file of jobs, or a chain",
    .details = "Prints the job's id. PAYLOAD is JSON (default {}), or - for standard input.\n"
               "A file is dispatched whole or not at all. A DURATION is seconds or has a unit\n"
               "(250ms, 10m, 2h, 7d). A TIME is like 2030-01-31T09:00, local or with an offset.\n",
    .examples = "pgjobq dispatch send_mail '{\"to\":\"a@example.org\"}' --queue=high --delay=10m\n"
                "pgjobq dispatch resize --lines=images.jsonl --unique-field=path --tries=3\n"
                "pgjobq dispatch import --lines=rows.jsonl --batch=import --watch\n"
                "pgjobq dispatch --chain='[{\"type\":\"fetch\"},{\"type\":\"report\"}]'\n",
    .flags = {job_flags, job_source_flags, batch_flags, chain_flags, common_flags},
    .run = dispatch,
};
