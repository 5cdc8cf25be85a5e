/* One worker's memory and descriptors, and the tables' size, over ten million jobs. `make
 * endurance` runs it. */
#include "faults/faults.h"

#include <stdio.h>

enum { STEP = 50000, STEPS_PER_MILLION = 1000000 / STEP, MILLIONS = 10 };

struct usage {
    long memory_kb, descriptors; /* of the dispatcher and its runners together */
    long tables_mb;
};

static long over_processes(const struct program *worker, const char *command)
{
    const char *sum = run_ok("for pid in %d $(pgrep -P %d); do %s; done |"
                             " awk '{ sum += $1 } END { print sum }'",
                             worker->pid, worker->pid, command);
    return strtol(sum, NULL, 10);
}

static long tables_mb(void)
{
    return sql_int("select (sum(pg_total_relation_size(oid)) / 2 ^ 20)::bigint from pg_class"
                   " where relnamespace = 'pgjobq'::regnamespace and relkind = 'r'");
}

static struct usage measure(const struct program *worker)
{
    return (struct usage){over_processes(worker, "sed -n 's/^RssAnon://p' /proc/$pid/status"),
                          over_processes(worker, "ls /proc/$pid/fd | wc -l"), tables_mb()};
}

/* Mostly quick jobs, and some of each kind for which a worker allocates more. */
static void work_one_step(void)
{
    sql("select count(*) from pgjobq.dispatch_many('job', array_fill('{\"n\": 1}'::jsonb, "
        "array[%d]))",
        STEP - 400);
    sql("select count(*) from pgjobq.dispatch_many('a', array_fill(script('error'), array[100]),"
        " tries => 2)");
    sql("select pgjobq.dispatch_batch('b', 'b', array_fill(script('progress 50'), array[200]))");
    add_jobs(100, "transactional", "sql select 1");
    await_sql("f", "select exists (select from pgjobq.jobs)");
    sql("select pgjobq.flush()");
}

DB_TEST(memory_descriptors_and_tables_stay_flat)
{
    unsetenv("TEST_RUNS");
    /* The run takes minutes, which would be only a few of autovacuum's usual naps. */
    sql("alter system set autovacuum_naptime = '5 s'");
    sql("select pg_reload_conf()");
    struct program *worker = start_worker("--concurrency=4 --quiet");

    struct usage first = {0}, last = {0};
    puts("million jobs  memory (KiB)  descriptors  tables (MiB)");
    for (int million = 1; million <= MILLIONS; million++) {
        sql(TERMINATE_WORKERS);
        for (int step = 0; step < STEPS_PER_MILLION; step++)
            work_one_step();
        last = measure(worker);
        first = million == 1 ? last : first;
        printf("%12d  %12ld  %11ld  %12ld\n", million, last.memory_kb, last.descriptors,
               last.tables_mb);
        fflush(stdout);
    }
    ck_assert_int_lt(last.memory_kb, first.memory_kb * 3 / 2);
    ck_assert_int_le(last.descriptors, first.descriptors);
    /* Without vacuum a million jobs leave over 150 MiB. */
    ck_assert_int_lt(last.tables_mb, 150 * MILLIONS / 4);
}
