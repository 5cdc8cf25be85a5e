#include "confirm.h"

#include "common/report.h"
#include "database.h"
#include "output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

bool assume_yes;

void confirm_deletion(const char *count_sql, const pgjobq_filter *filter, const char *noun)
{
    if (assume_yes)
        return;
    json_object *row = select_first(QUERY_WITH(count_sql, filter->queue, filter->type,
                                               INTERVAL_OR_NULL(filter->older_than_ms),
                                               INTERVAL_OR_NULL(filter->newer_than_ms)));
    int64_t jobs = json_object_get_int64(json_object_object_get(row, "count"));
    json_object_put(row);
    if (jobs == 0)
        return;

    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        exit(report(EXIT_USAGE, "this would delete %" PRId64 " %s%s; add --yes to go ahead", jobs,
                    noun, plural(jobs, noun)));
    fprintf(stderr, "Delete %" PRId64 " %s%s? [y/N] ", jobs, noun, plural(jobs, noun));
    char answer[64];
    if (!fgets(answer, sizeof answer, stdin) || rpmatch(answer) != 1)
        exit(report(EXIT_FAULT, "nothing was deleted"));
}
