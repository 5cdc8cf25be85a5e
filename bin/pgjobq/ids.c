#include "ids.h"

#include "common/report.h"
#include "database.h"
#include "output.h"

#include <stdlib.h>

int64_t read_id(const char *operand)
{
    int64_t id;

    if (read_flag_value(FLAG_NUMBER, operand, &id, sizeof id))
        exit(report(EXIT_USAGE, "\"%.80s\" is not a job's id, which is a whole number", operand));
    return id;
}

int act_on_ids(action_on_ids *action, char **operands, const char *verb)
{
    size_t n = 0;
    int64_t count;

    do
        read_id(operands[n]);
    while (operands[++n]);
    pgjobq *q = database();
    int64_t *ids = allocated(calloc(n, sizeof *ids));
    for (size_t i = 0; i < n; i++)
        ids[i] = read_id(operands[i]);
    int status = action(q, ids, n, &count);
    free(ids);
    require(status);
    return print_count(verb, count, "job");
}
