/* pgjobq why. */
#include "command.h"
#include "ids.h"
#include "table.h"

static int why(char **operands)
{
    static const struct column columns[] = {
        {"id", CELL_NUMBER},        {"state", CELL_TEXT},         {"reason", CELL_TEXT},
        {"queue", CELL_TEXT},       {"type", CELL_TEXT},          {"attempts", CELL_NUMBER},
        {"batch_id", CELL_NUMBER},  {"created_at", CELL_TIME},    {"ended_at", CELL_TIME},
        {"progress", CELL_PERCENT}, {"progress_note", CELL_TEXT}, {"options", CELL_JSON},
        {"error", CELL_LINES},      {"result", CELL_JSON},        {0}};

    read_id(operands[0]);
    json_object *job =
        select_first(QUERY_WITH("select * from pgjobq.job_details where id = $1", operands[0]));
    if (!job)
        return report(EXIT_FAULT,
                      "there is no job %s: it has finished or was deleted, or it never existed",
                      operands[0]);
    print_record(columns, job);
    json_object_put(job);
    return EXIT_OK;
}

const struct usage why_command = {
    .command = "why",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Say why a job is or is not running",
    .details = "A job that has succeeded is known only if it was dispatched with --keep-for.\n",
    .examples = "pgjobq why 1042\n",
    .flags = {common_flags},
    .run = why,
};
