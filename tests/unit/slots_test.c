#include "support/support.h"
#include "worker/slots.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { JOBS = 2, VICTIM = 1, HEIR = 2 };

static struct slots *offered(int jobs)
{
    struct slots *slots = pjq_slots_new(4, 1);
    ck_assert_ptr_nonnull(slots);
    for (int slot = 0; slot < jobs; slot++)
        pjq_slots_offer(slots, slot);
    return slots;
}

/* A job's "work" is to count its runs in its report. */
static void run_all(struct slots *slots, int runner)
{
    for (int slot; (slot = pjq_slots_take(slots, runner)) >= 0; pjq_slots_finish(slots, slot)) {
        pjq_slots_started(slots, slot, 1);
        pjq_slots_report(slots, slot)->duration++;
    }
}

/* Kills a runner after so many machine instructions. False if it got through all its jobs. */
static bool kill_runner_after(struct slots *slots, int instructions)
{
    pid_t runner = fork();
    if (runner == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0 && raise(SIGSTOP) == 0)
            run_all(slots, VICTIM);
        _exit(0);
    }
    int status;
    ck_assert(waitpid(runner, &status, 0) == runner && WIFSTOPPED(status));
    while (instructions-- > 0 && WIFSTOPPED(status)) {
        ptrace(PTRACE_SINGLESTEP, runner, NULL, NULL);
        waitpid(runner, &status, 0);
    }
    kill(runner, SIGKILL);
    waitpid(runner, NULL, 0);
    return pjq_slots_view(slots, JOBS - 1).state != SLOT_DONE;
}

TEST(a_runner_killed_at_any_instruction_loses_no_job)
{
    int cut_off = 0;
    bool killed_early = true;
    /* A sanitizer adds hundreds of instructions to each step, so the stride grows. */
    for (int steps = 0; killed_early; steps += 1 + steps / 500 * steps / 20) {
        struct slots *slots = offered(JOBS);
        killed_early = kill_runner_after(slots, steps);
        run_all(slots, HEIR);

        for (int slot = 0; slot < JOBS; slot++) {
            struct slot_view view = pjq_slots_view(slots, slot);
            int64_t runs = pjq_slots_report(slots, slot)->duration;
            /* Either it ran once, or the dispatcher can see that it died with its runner. */
            ck_assert(view.state == SLOT_DONE
                          ? runs == 1
                          : view.state == SLOT_RUNNING && view.runner == VICTIM && runs <= 1);
            cut_off += view.state == SLOT_RUNNING;
        }
        pjq_slots_free(slots);
    }
    ck_assert_int_gt(cut_off, 0);
}

TEST(taking_and_taking_back_exclude_each_other)
{
    struct slots *slots = offered(3);
    ck_assert(pjq_slots_take_back(slots, 0));
    ck_assert_int_eq(pjq_slots_take(slots, 0), 1);
    ck_assert(!pjq_slots_take_back(slots, 1));

    /* The slot's new job queues behind the others, and not in the place of its old one. */
    pjq_slots_offer(slots, 0);
    ck_assert_int_eq(pjq_slots_take(slots, 0), 2);
    ck_assert_int_eq(pjq_slots_take(slots, 0), 0);
    ck_assert_int_eq(pjq_slots_take(slots, 0), -1);
    ck_assert_int_eq(pjq_slots_room(slots), 4);
    pjq_slots_free(slots);
}

TEST(finishing_and_condemning_exclude_each_other)
{
    struct slots *slots = offered(2);
    ck_assert(pjq_slots_finish(slots, pjq_slots_take(slots, 0)));
    ck_assert(!pjq_slots_condemn(slots, 0));
    ck_assert(pjq_slots_condemn(slots, pjq_slots_take(slots, 0)));
    ck_assert(!pjq_slots_finish(slots, 1));
    pjq_slots_free(slots);
}
