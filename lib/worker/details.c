#include "worker/details.h"

#include "db/params.h"

#include <stdlib.h>
#include <sys/param.h>

struct details *pjq_details_copy(const PGresult *rows, int row, int column)
{
    struct details *details = calloc(1, sizeof *details + (size_t)PQgetlength(rows, row, column));
    if (details)
        pjq_result_texts(rows, row, column, details->texts, MAX_DETAILS, details->bytes);
    return details;
}

int64_t pjq_details_int(const struct details *details, int index)
{
    const char *text = details ? details->texts[index] : NULL;
    return !text ? 0 : *text == 't' ? 1 : strtoll(text, NULL, 10);
}

/* In SQL a limit of 0 is none, and here 0 is "not given". */
static int64_t limit(const char *given, int64_t value)
{
    return !given ? 0 : value > 0 ? value : PGJOBQ_UNLIMITED;
}

static int count_limit(const struct details *details, int index)
{
    return (int)limit(details->texts[index], MIN(pjq_details_int(details, index), INT32_MAX));
}

static int64_t time_limit(const struct details *details, int index)
{
    int64_t ms = 0;
    pgjobq_parse_duration(details->texts[index], &ms);
    return limit(details->texts[index], ms);
}

struct policy pjq_details_read(const struct details *details, struct run *run)
{
    run->attempts += (int)pjq_details_int(details, DETAIL_SPENT);
    run->errors = (int)pjq_details_int(details, DETAIL_ERRORS);
    run->losses = (int)pjq_details_int(details, DETAIL_LOSSES);
    if (details->texts[DETAIL_STARTED_AT])
        run->first_started_ms = pjq_details_int(details, DETAIL_STARTED_AT);

    struct policy policy = {.tries = count_limit(details, DETAIL_TRIES),
                            .backoff = details->texts[DETAIL_BACKOFF],
                            .retry_for_ms = time_limit(details, DETAIL_RETRY_FOR),
                            .max_exceptions = count_limit(details, DETAIL_MAX_EXCEPTIONS),
                            .timeout_ms = time_limit(details, DETAIL_TIMEOUT)};
    if (details->texts[DETAIL_RETRY_UNTIL])
        policy.retry_until_ms = MAX(pjq_details_int(details, DETAIL_RETRY_UNTIL), 1);
    if (details->texts[DETAIL_FAIL_ON_TIMEOUT])
        policy.fail_on_timeout = pjq_details_int(details, DETAIL_FAIL_ON_TIMEOUT) ? 1 : -1;
    return policy;
}
