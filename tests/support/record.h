/* The scripted handler's record: lines in the file $TEST_RUNS, which the view `runs` reads. */
#ifndef SUPPORT_RECORD_H
#define SUPPORT_RECORD_H

#include <pgjobq.h>
#include <sys/types.h>

struct run {
    pgjobq_job *job;
    const char *tag;
    pid_t worker;
    pid_t child;
    double started_at;
    double ended_at;
};

struct run record_start(pgjobq_job *job, const char *tag);
void record_child(struct run *run, pid_t child);
void record_end(struct run *run);
/* How many runs of the job have been recorded, in any process. */
size_t count_runs(int64_t job_id);

#endif
