/* pgjobq batch. */
#include "batch.h"

#include "batch_watch.h"
#include "command.h"
#include "job_flags.h"
#include "output.h"
#include "page.h"
#include "table.h"

#define BATCH_NOTE "BATCH is an id, or a name for the newest batch that has it.\n"

const struct column batch_columns[] = {
    {"id", CELL_NUMBER},          {"name", CELL_TEXT},         {"state", CELL_TEXT},
    {"progress", CELL_PERCENT},   {"total_jobs", CELL_NUMBER}, {"pending_jobs", CELL_NUMBER},
    {"failed_jobs", CELL_NUMBER}, {"created_at", CELL_TIME},   {0}};

static int64_t find_batch(const char *operand)
{
    pgjobq_batch_state batch;

    if (read_flag_value(FLAG_NUMBER, operand, &batch.id, sizeof batch.id))
        require(pgjobq_batch_find_newest(database(), operand, &batch));
    return batch.id;
}

static const char *name_filter;

static const struct flag list_flags[] = {
    FLAG("name", FLAG_TEXT, name_filter, "NAME", "only batches with this name"),
    {0},
};

static int list(char **operands)
{
    (void)operands;
    struct table table = {.columns = batch_columns};
    select_each(QUERY_WITH("select * from pgjobq.batch_status where (name = $1 or $1 is null) "
                           "and (id < $2 or $2 is null) order by id desc limit $3",
                           name_filter, NUMBER_OR_NULL(page_before_id),
                           NUMBER_OR_NULL(page_size())),
                table_add, &table);
    end_page(&table, "No batches.");
    return EXIT_OK;
}

const struct usage batch_list_command = {
    .command = "batch list",
    .summary = "List batches, the newest first",
    .examples = "pgjobq batch list --name=import\n",
    .flags = {list_flags, page_flags, common_flags},
    .run = list,
};

static int show(char **operands)
{
    static const struct column columns[] = {{"id", CELL_NUMBER},
                                            {"name", CELL_TEXT},
                                            {"state", CELL_TEXT},
                                            {"progress", CELL_PERCENT},
                                            {"total_jobs", CELL_NUMBER},
                                            {"pending_jobs", CELL_NUMBER},
                                            {"succeeded_jobs", CELL_NUMBER},
                                            {"failed_jobs", CELL_NUMBER},
                                            {"skipped_jobs", CELL_NUMBER},
                                            {"created_at", CELL_TIME},
                                            {"sealed_at", CELL_TIME},
                                            {"cancelled_at", CELL_TIME},
                                            {"finished_at", CELL_TIME},
                                            {"allow_failures", CELL_TEXT},
                                            {"on_success", CELL_TEXT},
                                            {"on_failure", CELL_TEXT},
                                            {"on_finish", CELL_TEXT},
                                            {"on_progress", CELL_TEXT},
                                            {"payload", CELL_JSON},
                                            {"first_error", CELL_LINES},
                                            {0}};
    struct param id = number_param(find_batch(operands[0]));
    json_object *batch =
        select_first(QUERY_WITH("select * from pgjobq.batch_status where id = $1", id.text));

    if (!batch)
        return report(EXIT_FAULT, "there is no batch %s", id.text);
    print_record(columns, batch);
    json_object_put(batch);
    return EXIT_OK;
}

#define ON_ONE_BATCH                                                                               \
    .operands = "BATCH", .min_operands = 1, .max_operands = 1, .flags = {common_flags}

const struct usage batch_show_command = {
    ON_ONE_BATCH,
    .command = "batch show",
    .summary = "Show a batch in full",
    .details = BATCH_NOTE,
    .examples = "pgjobq batch show 7\n",
    .run = show,
};

static int watch(char **operands)
{
    return watch_batch(find_batch(operands[0]));
}

const struct usage batch_watch_command = {
    ON_ONE_BATCH,
    .command = "batch watch",
    .summary = "Follow a batch until it has finished",
    .details = "Draws a bar on a terminal, and prints lines elsewhere. Exits 0 only if every\n"
               "member succeeded.\n" BATCH_NOTE,
    .examples = "pgjobq batch watch import && echo imported\n",
    .run = watch,
};

static int open_batch(char **operands)
{
    int64_t id;

    require(pgjobq_batch_open(database(), operands[0], &batch_options, &id));
    return print_id(id);
}

const struct usage batch_open_command = {
    .command = "batch open",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Open a batch, and print its id",
    .details = "Fill it with \"pgjobq dispatch --batch-id=ID\", and then seal it.\n",
    .examples = "id=$(pgjobq batch open import --on-finish=report)\n",
    .flags = {batch_flags, common_flags},
    .run = open_batch,
};

static int seal(char **operands)
{
    require(pgjobq_batch_seal(database(), find_batch(operands[0])));
    return print_done("Sealed batch", operands[0]);
}

const struct usage batch_seal_command = {
    ON_ONE_BATCH,
    .command = "batch seal",
    .summary = "Let an open batch finish once its jobs have",
    .details = BATCH_NOTE,
    .examples = "pgjobq batch seal \"$id\"\n",
    .run = seal,
};

static int cancel(char **operands)
{
    require(pgjobq_batch_cancel(database(), find_batch(operands[0])));
    return print_done("Cancelled batch", operands[0]);
}

const struct usage batch_cancel_command = {
    ON_ONE_BATCH,
    .command = "batch cancel",
    .summary = "Skip the members of a batch that still wait",
    .details = BATCH_NOTE,
    .examples = "pgjobq batch cancel 7\n",
    .run = cancel,
};

static int retry(char **operands)
{
    int64_t count;

    require(pgjobq_batch_retry(database(), find_batch(operands[0]), &count));
    return print_count("Retried", count, "job");
}

const struct usage batch_retry_command = {
    ON_ONE_BATCH,
    .command = "batch retry",
    .summary = "Run a batch's failed members again",
    .details = BATCH_NOTE,
    .examples = "pgjobq batch retry 7\n",
    .run = retry,
};

static int prune(char **operands)
{
    int64_t count;

    (void)operands;
    require(pgjobq_batch_prune(database(), prune_age_ms, &count));
    return print_count("Deleted", count, "finished batch");
}

const struct usage batch_prune_command = {
    .command = "batch prune",
    .summary = "Delete old finished batches",
    .examples = "pgjobq batch prune --older-than=7d\n",
    .flags = {prune_flags, common_flags},
    .run = prune,
};
