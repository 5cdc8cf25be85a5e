/* The commands that show and steer jobs. */
#include "support/support.h"

#define FAILED_IDS "select string_agg(id::text, ',' order by id) from pgjobq.failed_jobs"

/* Job N failed N hours ago, and the odd ones are on queue "odd". */
static void add_failed_jobs(int count)
{
    sql("insert into pgjobq.failed_jobs (id, created_at, failed_at, attempts, queue, type, "
        "payload, error) "
        "select n, now(), now() - n * interval '1 hour', 1, case n %% 2 when 1 then 'odd' else "
        "'even' end, "
        "'job', '{}', 'error ' || n from generate_series(1, %d) n",
        count);
}

/* The server reads the output, which proves that it is JSON. */
static const char *json_at(const char *path, const char *arguments)
{
    return sql("select string_agg(found #>> '{}', ',') from jsonb_path_query(%s, '%s') found",
               literal(run("pgjobq --json %s", arguments)->out), path);
}

static struct program *on_terminal(const char *typed, const char *arguments)
{
    return run("echo %s | script -qec 'stty cols 100; pgjobq %s' /dev/null", typed, arguments);
}

DB_TEST(failed_jobs_are_filtered_and_paged)
{
    ck_assert_str_eq(run_ok("pgjobq failed --json"), "[]\n");
    add_failed_jobs(6);

    ck_assert_str_eq(json_at("$[*].id", "failed"), "6,5,4,3,2,1");
    ck_assert_str_eq(json_at("$[*].id", "failed --queue=odd --type=job"), "5,3,1");
    ck_assert_str_eq(json_at("$[*].id", "failed --older-than=90m --newer-than=3.5h"), "3,2");
    ck_assert_str_eq(json_at("$[*].id", "failed --limit=2 --before-id=5"), "4,3");
    ck_assert_str_eq(json_at("$.error", "failed 4"), "error 4");
}

DB_TEST(only_a_terminal_gets_one_page_unasked)
{
    add_failed_jobs(2500);
    ck_assert_str_eq(run_ok("pgjobq failed | wc -l"), "2501\n");
    assert_contains(on_terminal("", "failed")->out, "--before-id=2451");
}

DB_TEST(closed_pipe_ends_a_listing_quietly)
{
    add_failed_jobs(5000);
    ck_assert_str_eq(run("pgjobq failed | head -n 1")->err, "");
    ck_assert_str_eq(run("trap '' PIPE; pgjobq failed | head -n 1")->err, "");
}

DB_TEST(tables_align_by_display_width)
{
    run_ok("pgjobq limiter set 漢字漢字 --concurrency=2 && pgjobq limiter set 'e\u0301' "
           "--concurrency=10");
    const char *table = run_ok("LC_ALL=C pgjobq limiter list");

    assert_contains(table, "NAME      CONCURRENCY ");
    assert_contains(table, "\n漢字漢字            2 ");
    assert_contains(table, "\ne\u0301                  10 ");
}

DB_TEST(hostile_text_stays_text)
{
    static const char hostile[] = "'\"%s $(touch x) <script>\033[2J\n\xc2\x9b";
    static const char *const commands[] = {"failed",       "failed 9",      "why 9",
                                           "why 1",        "status",        "batch list",
                                           "batch show 1", "schedule list", "limiter list"};

    setenv("TEXT", hostile, 1);
    run_ok(
        "pgjobq dispatch \"$TEXT\" --queue=\"$TEXT\" --batch=\"$TEXT\" && "
        "pgjobq schedule add \"$TEXT\" @daily \"$TEXT\" && pgjobq limiter set \"$TEXT\" --rate=1");
    sql("insert into pgjobq.failed_jobs (id, created_at, attempts, queue, type, payload, error) "
        "select 9, now(), 1, queue, type, to_jsonb(type), type from pgjobq.jobs");

    for (int i = 0; i < COUNT(commands); i++) {
        const char *out = run_ok("pgjobq %1$s && pgjobq %1$s --json", commands[i]);
        assert_contains(out, "'\"%s $(touch x) <script>\\u001b[2J\\n\\u009b");
        ck_assert_msg(!strpbrk(out, "\033\x9b"), "%s printed a control character", commands[i]);
    }
    assert_contains(run_ok("pgjobq failed 9"), "\\u001b[2J\n                \\u009b\n");
    ck_assert_str_eq(json_at("$.error", "failed 9"), hostile);
    ck_assert_str_eq(run_ok("ls"), "");
}

DB_TEST(large_numbers_in_a_payload_keep_their_values)
{
    add_failed_jobs(1);
    sql("update pgjobq.failed_jobs set payload = '[1e30, 0.10, -9223372036854775809]'");
    assert_contains(run_ok("pgjobq failed 1"), ",0.10,-9223372036854775809");
    assert_sql("t", "select payload = %s::jsonb #> '{0,payload}' from pgjobq.failed_jobs",
               literal(run_ok("pgjobq failed --json")));
}

DB_TEST(unknown_id_or_name_exits_1_and_changes_nothing)
{
    static const char *const commands[] = {
        "failed 77",          "retry 1 77",      "forget 1 77",
        "cancel 77",          "why 77",          "batch show 77",
        "batch watch 77",     "batch seal 77",   "batch cancel 77",
        "batch retry 77",     "batch show x77",  "limiter remove 77",
        "limiter hold 77 1m", "schedule run 77", "schedule remove 77",
        "grant 77 reader"};

    add_failed_jobs(1);
    for (int i = 0; i < COUNT(commands); i++) {
        struct program *command = run("pgjobq %s", commands[i]);
        assert_contains(command->err, "77");
        ck_assert_msg(command->status == 1, "%s exited with %d", commands[i], command->status);
    }
    assert_sql("1", FAILED_IDS);
}

DB_TEST(failed_jobs_are_retried_forgotten_and_pruned)
{
    add_failed_jobs(26);
    ck_assert_str_eq(run_ok("pgjobq retry 1 2"), "Retried 2 jobs.\n");
    ck_assert_str_eq(run_ok("pgjobq forget 3"), "Forgot 1 job.\n");
    ck_assert_str_eq(run_ok("pgjobq prune --yes"), "Deleted 3 failed jobs.\n");
    run_ok("pgjobq prune --older-than=8h --yes");
    ck_assert_str_eq(json_at("$.count", "retry all --queue=odd"), "2");

    assert_sql("4,6", FAILED_IDS);
    assert_sql("1\n2\n5\n7", "select id from pgjobq.jobs order by id");
}

DB_TEST(deleting_many_jobs_needs_yes_or_an_answer)
{
    add_failed_jobs(3);
    struct program *refused = run("echo y | pgjobq flush");
    assert_contains(refused->err, "delete 3 failed jobs; add --yes");
    ck_assert_int_eq(refused->status, 2);
    ck_assert_int_eq(on_terminal("", "flush")->status, 1);
    assert_sql("1,2,3", FAILED_IDS);

    assert_contains(on_terminal("y", "flush --queue=odd")->out, "Delete 2 failed jobs? [y/N]");
    assert_sql("2", FAILED_IDS);
    run_ok("pgjobq flush --yes && pgjobq flush");
    assert_sql("", FAILED_IDS);
}

DB_TEST(clear_takes_one_queue_unless_told_otherwise)
{
    sql("select pgjobq.dispatch('job', '{}', queue => q) from unnest('{default,a,b,c}'::text[]) q");
    assert_contains(run("pgjobq clear --all")->err, "4 waiting jobs");
    run_ok("pgjobq clear --yes && pgjobq clear a --yes && pgjobq clear --all --type=other --yes");
    assert_sql("b\nc", "select queue from pgjobq.jobs order by id");
    run_ok("pgjobq clear --all --yes");
    assert_sql("", "select from pgjobq.jobs");
}

DB_TEST(filter_alone_retries_what_matches)
{
    add_failed_jobs(4);
    run_ok("pgjobq retry --queue=odd");
    assert_sql("2,4", FAILED_IDS);
}

DB_TEST(list_of_queues_is_paused_whole_or_not_at_all)
{
    run_ok("pgjobq pause 'a, b ,c' && pgjobq resume a,c");
    ck_assert_int_eq(run("pgjobq pause d,,e")->status, 1);
    assert_sql("b", "select queue from pgjobq.paused_queues");
}

DB_TEST(why_follows_a_job_through_pause_and_cancel)
{
    run_ok("pgjobq dispatch job && pgjobq pause default");
    assert_contains(run_ok("pgjobq why 1"), "queue \"default\" is paused");
    run_ok("pgjobq resume default");
    ck_assert_str_eq(json_at("$.state", "why 1"), "no_worker");
    run_ok("pgjobq cancel 1");
    ck_assert_str_eq(json_at("$.reason", "why 1"), "cancelled");
}

DB_TEST(status_check_exits_1_past_a_threshold)
{
    add_failed_jobs(3);
    ck_assert_str_eq(run_ok("pgjobq status --check --max-failed=2"), "OK\n");
    ck_assert_int_eq(run("pgjobq status --check --max-failed=1")->status, 1);

    sql("insert into pgjobq.jobs (type, available_at) values ('job', now() - interval '1 hour')");
    assert_contains(run_ok("pgjobq status"),
                    "Warning: queue \"default\" has ready jobs and no worker");
    ck_assert_str_eq(json_at("$.warnings[*].kind", "status --max-ready=0"),
                     "no_worker,max_wait,max_ready");
    ck_assert_str_eq(json_at("$.warnings[*].kind", "status --max-wait=2h"), "no_worker");
    run_ok("pgjobq pause default && pgjobq status --check");
}

DB_TEST(status_watch_shows_changes)
{
    struct program *status = start("pgjobq status --watch");
    await_output(status, "No jobs.");
    sql("select pgjobq.dispatch('job', '{}', queue => 'fresh')");
    await_output(status, "fresh");
}

DB_TEST(limiters_are_set_listed_held_and_removed)
{
    run_ok(
        "pgjobq limiter set api --concurrency=2 --rate=10 --per=1m --max-errors=3 --hold-for=90");
    assert_sql("2|10|00:01:00|3|00:01:30",
               "select concurrency, rate, per, max_errors, hold_for from pgjobq.limiters");
    assert_contains(run_ok("pgjobq limiter list"), "1m30s");
    run_ok("pgjobq limiter hold api 1h --limiter-key=k");
    ck_assert_str_eq(json_at("$[0].held_keys", "limiter list"), "1");
    run_ok("pgjobq limiter remove api");
    ck_assert_str_eq(run_ok("pgjobq limiter list"), "No limiters.\n");
}

DB_TEST(schedules_are_added_listed_run_and_removed)
{
    run_ok("pgjobq schedule add nightly '30 2 * * *' job 7 --time-zone=Asia/Kolkata --queue=low "
           "--skip-if-exists");
    assert_contains(run_ok("PGTZ=UTC pgjobq schedule list"), " 21:00:00+00, ");
    assert_sql("low|7", "select queue, payload from pgjobq.jobs where id = %s",
               run_ok("pgjobq schedule run nightly"));
    assert_contains(run("pgjobq schedule add bad '61 * * * *' job")->err, "minute");
    run_ok("pgjobq schedule remove nightly");
    ck_assert_str_eq(run_ok("pgjobq schedule list"), "No schedules.\n");
}

DB_TEST(granted_reader_can_look_and_not_steer)
{
    sql("drop role if exists looker; create role looker login");
    run_ok("pgjobq grant looker reader && pgjobq dispatch job --batch=b");
    setenv("PGJOBQ_DB", formatted("%s user=looker", getenv("PGJOBQ_DB")), 1);

    run_ok("for command in status failed 'why 1' 'batch list' 'batch show b' 'limiter list' "
           "'schedule list'; "
           "do pgjobq $command || exit; done");
    assert_contains(run("pgjobq cancel 1")->err, "permission denied");
}

DB_TEST(missing_privilege_says_how_to_get_it)
{
    sql("create role newcomer login; select pgjobq.grant_access('newcomer', 'reader')");
    const char *as_newcomer = "--db=\"$PGJOBQ_DB user=newcomer\"";

    assert_contains(run("pgjobq dispatch job %s", as_newcomer)->err, "with \"pgjobq grant\"\n");
    sql("drop schema pgjobq cascade");
    assert_contains(run("pgjobq migrate %s", as_newcomer)->err,
                    "create schema pgjobq authorization newcomer\n");
}
