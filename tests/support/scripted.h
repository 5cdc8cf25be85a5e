/* A handler that does what its payload says, and records each run. pgjobq-work loads it as
 * $TEST_MODULE, and a test can put it in a registry of its own.
 *
 * TYPES
 *   job, other, a, b, c, on_success, on_failure, on_finish, on_progress    have no options
 *   hooked            has on_failed, whose runs are recorded with the type hooked.on_failed
 *   transactional, at_most_once
 *   tries2, tries5    have that many tries
 *   hasty             has a timeout of 200 ms
 *
 * PAYLOAD  {"tag": "x", "do": ["error", "sleep 20; error", "ok"]}, or in SQL script('error', ...)
 * and tagged('x', 'error', ...). The job's first run takes the first action, and so on; the last
 * repeats. One action needs no array, and any other payload just succeeds. An action is steps:
 *
 *   ok | error [TEXT] | fail [TEXT] | release [MS] | snooze [MS] | return N
 *   huge_error | broken_error | nul_error    10 MB; invalid UTF-8; a NUL in the middle
 *   sleep MS          MS may have a fraction
 *   wait FILE         until the test creates it, as with write_file("go", "")
 *   wait_stopping     until pgjobq_job_stopping()
 *   hang              for ever, with all signals blocked
 *   spawn             a child that hangs; its pid is recorded
 *   segfault | abort | exit [STATUS]
 *   kill_worker       KILL for the program that the test started
 *   grow MB | print TEXT
 *   sql STATEMENT     on pgjobq_job_conn(), with the job's id as $1 if it has one
 *   dispatch TYPE     on pgjobq_job_client(), with the job's tag
 *   progress PERCENT [NOTE] | checkpoint JSON | result JSON
 *
 * RECORD  the view `runs`, which a crash or a rollback does not take anything from:
 *   job_id, attempt, type, queue, tag, payload (null above 4 KiB), payload_bytes, checkpoint,
 *   worker (the started program's pid), pid, thread, child, started_at, ended_at (null if cut off)
 */
#ifndef SUPPORT_SCRIPTED_H
#define SUPPORT_SCRIPTED_H

#include <pgjobq.h>

/* A new registry with the types above. */
pgjobq_registry *scripted_registry(void);
/* For registering further types. */
int scripted_handler(pgjobq_job *job, void *data);

#endif
