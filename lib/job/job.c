#include "job/job.h"

#include "db/json_check.h"
#include "db/json_parse.h"
#include "db/text.h"
#include "job/duration.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

json_object *pgjobq_job_payload(pgjobq_job *job)
{
    struct error error;
    if (!job->parsed &&
        pjq_json_parse(job->context->tokener, job->payload_text, &job->payload, &error) < 0)
        pgjobq_job_error(job, "the payload cannot be parsed: %s", error.text);
    job->parsed = true;
    return job->payload;
}

const char *pgjobq_job_payload_text(const pgjobq_job *job)
{
    return job->payload_text;
}

int64_t pgjobq_job_id(const pgjobq_job *job)
{
    return job->id;
}

const char *pgjobq_job_type(const pgjobq_job *job)
{
    return job->type->name;
}

const char *pgjobq_job_queue(const pgjobq_job *job)
{
    return job->queue;
}

int pgjobq_job_attempts(const pgjobq_job *job)
{
    return job->attempts;
}

int64_t pgjobq_job_batch_id(const pgjobq_job *job)
{
    return job->batch_id;
}

const char *pgjobq_job_checkpoint(const pgjobq_job *job)
{
    return job->saved_checkpoint ? job->saved_checkpoint : job->checkpoint;
}

bool pgjobq_job_stopping(const pgjobq_job *job)
{
    return job->context->stopping && job->context->stopping(job);
}

void pgjobq_job_progress(pgjobq_job *job, int percent, const char *note)
{
    if (job->context->progress)
        job->context->progress(job, MAX(0, MIN(percent, 100)), note ? note : "");
}

static int record(pgjobq_job *job, enum ending ending, int64_t delay_ms)
{
    job->ending = ending;
    job->delay_ms = MAX(0, MIN(delay_ms, LONGEST_MS));
    job->has_text = ending == ENDED_ERROR || ending == ENDED_FAIL;
    return PGJOBQ_REFUSED;
}

static __attribute__((format(printf, 3, 0))) int record_error(pgjobq_job *job, enum ending ending,
                                                              const char *format, va_list arguments)
{
    int written = format ? vsnprintf(job->text, MAX_ERROR + 1, format, arguments) : 0;
    int length = MIN(written, MAX_ERROR);
    while (length > 0 && job->text[length - 1] == '\n') /* as libpq's messages end */
        job->text[--length] = '\0';
    if (length > 0)
        pjq_utf8_mend(job->text, (size_t)length);
    else
        snprintf(job->text, MAX_ERROR, "the handler gave no reason");
    return record(job, ending, 0);
}

int pgjobq_job_error(pgjobq_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int status = record_error(job, ENDED_ERROR, format, arguments);
    va_end(arguments);
    return status;
}

int pgjobq_job_fail(pgjobq_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int status = record_error(job, ENDED_FAIL, format, arguments);
    va_end(arguments);
    return status;
}

int pgjobq_job_release(pgjobq_job *job, int64_t delay_ms)
{
    return record(job, ENDED_RELEASE, delay_ms);
}

int pgjobq_job_snooze(pgjobq_job *job, int64_t delay_ms)
{
    return record(job, ENDED_SNOOZE, delay_ms);
}

int pjq_job_check_json(pgjobq_job *job, const char *what, const char *json)
{
    size_t length = json ? strnlen(json, MAX_RESULT + 1) : 0;
    if (length > MAX_RESULT)
        return pgjobq_job_error(job, "the %s is over the limit of 64 KiB", what);
    struct error error;
    if (pjq_json_check(json ? json : "", length, &error) < 0)
        return pgjobq_job_error(job, "the %s: %s", what, error.text);
    return PGJOBQ_OK;
}

int pgjobq_job_result(pgjobq_job *job, const char *json)
{
    int status = pjq_job_check_json(job, "result", json);
    if (status == PGJOBQ_OK && job->ending == ENDED_OK) {
        snprintf(job->text, JOB_TEXT_SIZE, "%s", json);
        job->has_text = true;
    }
    return status;
}
