/* pgjobq failed, retry, forget, flush and prune. */
#include "command.h"
#include "confirm.h"
#include "ids.h"
#include "job_flags.h"
#include "output.h"
#include "page.h"

#include <string.h>

static pgjobq_filter filter = {.size = sizeof filter};

static const struct flag filter_flags[] = {
    FLAG("queue", FLAG_TEXT, filter.queue, "QUEUE", "only jobs of this queue"),
    FLAG("type", FLAG_TEXT, filter.type, "TYPE", "only jobs of this type"),
    FLAG("older-than", FLAG_DURATION, filter.older_than_ms, "DURATION",
         "only jobs that failed this long ago or more"),
    FLAG("newer-than", FLAG_PERIOD, filter.newer_than_ms, "DURATION",
         "only jobs that failed less than this ago"),
    {0},
};

static int show_failed(const char *id)
{
    static const struct column columns[] = {
        {"id", CELL_NUMBER},       {"queue", CELL_TEXT},      {"type", CELL_TEXT},
        {"attempts", CELL_NUMBER}, {"batch_id", CELL_NUMBER}, {"created_at", CELL_TIME},
        {"failed_at", CELL_TIME},  {"options", CELL_JSON},    {"payload", CELL_JSON},
        {"checkpoint", CELL_JSON}, {"error", CELL_LINES},     {0}};
    static const struct column history_columns[] = {
        {"attempt", CELL_NUMBER}, {"at", CELL_TIME}, {"error", CELL_TEXT}, {0}};

    read_id(id);
    json_object *job =
        select_first(QUERY_WITH("select * from pgjobq.failed_jobs where id = $1", id));
    if (!job)
        return report(EXIT_FAULT, "there is no failed job %s; try \"pgjobq why %s\"", id, id);
    print_record(columns, job);
    json_object *history = json_object_object_get(job, "error_history");
    if (!json_output && json_object_is_type(history, json_type_array)) {
        putchar('\n');
        print_rows(history_columns, history, "No earlier errors.");
    }
    json_object_put(job);
    return EXIT_OK;
}

static int failed(char **operands)
{
    static const struct column columns[] = {{"id", CELL_NUMBER},
                                            {"failed_at", CELL_TIME},
                                            {"queue", CELL_TEXT},
                                            {"type", CELL_TEXT},
                                            {"attempts", CELL_NUMBER},
                                            {"error", CELL_TEXT},
                                            {0}};
    struct table table = {.columns = columns};

    if (operands[0] && (first_given(filter_flags) || first_given(page_flags)))
        return report(EXIT_USAGE, "filters and paging go with the list, not with an ID");
    if (operands[0])
        return show_failed(operands[0]);
    filter.before_id = page_before_id;
    filter.limit = page_size();
    require(pgjobq_failed(database(), &filter, table_add, &table));
    end_page(&table, "No failed jobs.");
    return EXIT_OK;
}

const struct usage failed_command = {
    .command = "failed",
    .operands = "[ID]",
    .max_operands = 1,
    .summary = "List failed jobs, or show one in full",
    .details = "The highest id comes first.\n",
    .examples = "pgjobq failed --queue=mail --newer-than=1h\n"
                "pgjobq failed 1042\n",
    .flags = {filter_flags, page_flags, common_flags},
    .run = failed,
};

static int retry(char **operands)
{
    int64_t count;

    if (!operands[0] && !first_given(filter_flags))
        return report(EXIT_USAGE, "missing operand; usage: pgjobq retry ID...|all");
    if (!operands[0] || (strcmp(operands[0], "all") == 0 && !operands[1])) {
        require(pgjobq_retry_all(database(), &filter, &count));
        return print_count("Retried", count, "job");
    }
    if (first_given(filter_flags))
        return report(EXIT_USAGE, "filters go with \"pgjobq retry all\", not with ids");
    return act_on_ids(pgjobq_retry, operands, "Retried");
}

const struct usage retry_command = {
    .command = "retry",
    .operands = "ID...|all",
    .max_operands = ANY_NUMBER,
    .summary = "Run failed jobs again",
    .details = "Jobs keep their ids and get fresh tries. A filter implies \"all\", which leaves\n"
               "cancelled jobs alone.\n",
    .examples = "pgjobq retry 1042 1043\n"
                "pgjobq retry all --type=send_mail --newer-than=2h\n",
    .flags = {filter_flags, common_flags},
    .run = retry,
};

static int forget(char **operands)
{
    return act_on_ids(pgjobq_forget, operands, "Forgot");
}

const struct usage forget_command = {
    .command = "forget",
    .operands = "ID...",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .summary = "Delete failed jobs by id",
    .examples = "pgjobq forget 1042 1043\n",
    .flags = {common_flags},
    .run = forget,
};

static int flush(char **operands)
{
    int64_t count;

    (void)operands;
    confirm_deletion("select pgjobq.count_failed($1, $2, $3, $4) as count", &filter, "failed job");
    require(pgjobq_flush(database(), &filter, &count));
    return print_count("Deleted", count, "failed job");
}

const struct usage flush_command = {
    .command = "flush",
    .summary = "Delete all failed jobs, or those that match",
    .details = "On a terminal it says how many and asks first. Elsewhere it needs --yes.\n",
    .examples = "pgjobq flush\n"
                "pgjobq flush --type=send_mail --yes\n",
    .flags = {filter_flags, common_flags},
    .run = flush,
};

static int prune(char **operands)
{
    filter.older_than_ms = prune_age_ms;
    return flush(operands);
}

const struct usage prune_command = {
    .command = "prune",
    .summary = "Delete old failed jobs",
    .details = "On a terminal it says how many and asks first. Elsewhere it needs --yes.\n",
    .examples = "pgjobq prune --older-than=7d --yes\n",
    .flags = {prune_flags, common_flags},
    .run = prune,
};
