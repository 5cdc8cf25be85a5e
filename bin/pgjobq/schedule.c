/* pgjobq schedule. */
#include "command.h"
#include "job_flags.h"
#include "output.h"
#include "table.h"

static pgjobq_schedule_options options = {.size = sizeof options, .job = &job_options};

static const struct flag add_flags[] = {
    FLAG("time-zone", FLAG_TEXT, options.time_zone, "ZONE", "as Europe/Berlin; default UTC"),
    FLAG("skip-if-exists", FLAG_SWITCH, options.skip_if_exists, NULL,
         "no new job while the last one still exists"),
    {0},
};

static int add(char **operands)
{
    static const struct column columns[] = {{"name", CELL_TEXT},
                                            {"cron", CELL_TEXT},
                                            {"time_zone", CELL_TEXT},
                                            {"next_times", CELL_TIME},
                                            {0}};

    require(
        pgjobq_schedule(database(), operands[0], operands[1], operands[2], operands[3], &options));
    json_object *added = select_first(
        QUERY_WITH("select * from pgjobq.schedule_status where name = $1", operands[0]));
    print_record(columns, added);
    json_object_put(added);
    return EXIT_OK;
}

const struct usage schedule_add_command = {
    .command = "schedule add",
    .operands = "NAME CRON TYPE [PAYLOAD]",
    .min_operands = 3,
    .max_operands = 4,
    .summary = "Add or replace a schedule",
    .details = "CRON is five fields in quotes, a name such as @daily, or a duration such as 10m.\n"
               "Any running worker dispatches the job at each tick.\n",
    .examples = "pgjobq schedule add nightly '30 2 * * *' report --time-zone=Europe/Berlin\n"
                "pgjobq schedule add poll 5m fetch '{\"feed\":1}' --skip-if-exists\n",
    .flags = {add_flags, job_flags, common_flags},
    .run = add,
};

static int list(char **operands)
{
    static const struct column columns[] = {{"name", CELL_TEXT},
                                            {"cron", CELL_TEXT},
                                            {"time_zone", CELL_TEXT},
                                            {"type", CELL_TEXT},
                                            {"queue", CELL_TEXT},
                                            {"next_times", CELL_TIME},
                                            {0}};

    (void)operands;
    return print_listing(columns, QUERY("select * from pgjobq.schedule_status order by name"),
                         "No schedules.");
}

const struct usage schedule_list_command = {
    .command = "schedule list",
    .summary = "List the schedules, with their next times",
    .examples = "pgjobq schedule list\n",
    .flags = {common_flags},
    .run = list,
};

static int run(char **operands)
{
    int64_t id;

    require(pgjobq_run_schedule(database(), operands[0], &id));
    return print_id(id);
}

const struct usage schedule_run_command = {
    .command = "schedule run",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Dispatch a schedule's job now, and print its id",
    .details = "The next tick stays as it is.\n",
    .examples = "pgjobq schedule run nightly\n",
    .flags = {common_flags},
    .run = run,
};

static int remove_schedule(char **operands)
{
    require(pgjobq_unschedule(database(), operands[0]));
    return print_done("Removed schedule", operands[0]);
}

const struct usage schedule_remove_command = {
    .command = "schedule remove",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Remove a schedule",
    .details = "Jobs that it has dispatched stay.\n",
    .examples = "pgjobq schedule remove nightly\n",
    .flags = {common_flags},
    .run = remove_schedule,
};
