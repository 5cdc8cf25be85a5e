#include "support/support.h"

static const char *import(const char *file)
{
    sql("create table people (id int primary key, note text)");
    ck_assert_str_eq(run_ok("\"$BUILD_DIR/examples/csv/import\" people %s", file), "1\n");
    return run_ok("pgjobq-work --load=\"$BUILD_DIR/examples/csv/.libs/handlers.so\""
                  " --concurrency=2 --stop-when-empty --quiet");
}

static void write_people(const char *id)
{
    run_ok("psql -Xc \"copy (select %s, e'a, \\\"b\\\"\\n' || n from generate_series(1, 50000) n)"
           " to stdout (format csv, header)\" >people.csv",
           id);
}

DB_TEST(large_file_is_loaded_in_chunks_with_progress_and_a_report)
{
    write_people("n");
    const char *out = import("people.csv");
    assert_contains(out, "import 1: 100%");
    assert_contains(out, "import 1: 5 of 5 chunks loaded, 0 failed, 0 skipped");
    assert_sql("50000", "select count(*) from people where note = e'a, \"b\"\\n' || id");
}

DB_TEST(bad_record_fails_only_its_own_chunk)
{
    write_people("case n when 7 then 'seven' else n::text end");
    const char *out = import("people.csv");
    assert_contains(out, "4 of 5 chunks loaded, 1 failed");
    assert_contains(out, "seven");
    assert_sql("t|50000", "select min(id) > 7, max(id) from people");
}

DB_TEST(file_may_have_a_byte_order_mark_crlf_and_blank_lines)
{
    write_file("people.csv", "\xef\xbb\xbf"
                             "id,note\r\n1,é\r\n\r\n2,\"x\r\n\r\ny\"\n3,z");
    import("people.csv");
    assert_sql("1|é\n2|x\r\n\r\ny\n3|z", "select * from people order by id");
}

DB_TEST(file_that_is_not_utf8_queues_nothing)
{
    write_file("people.csv", "id,note\n1,\xe9\n");
    struct program *program = run("\"$BUILD_DIR/examples/csv/import\" people people.csv");
    ck_assert_int_eq(program->status, 1);
    assert_contains(program->err, "UTF-8");
    assert_sql("0", "select count(*) from pgjobq.batches");
}
