/* The manual leaves nothing out, and refers to nothing that is not there. Each pipeline prints
 * what is amiss. */
#include "support/support.h"

#define IN_SOURCE "cd \"$SOURCE_DIR\" && "

/* `command` prints names, a line each. Each must stand whole in one of `pages`. */
static void assert_named_in(const char *pages, const char *command)
{
    write_file("names", run_ok("%s", command));
    ck_assert_str_ne(read_file("names"), "");
    const char *missing =
        run_ok("sort -u names | { " IN_SOURCE "while read -r name; do"
               " grep -qE -e \"(^|[^[:alnum:]_-])$name([^[:alnum:]_-]|$)\" %s || echo \"$name\";"
               " done; }",
               pages);
    ck_assert_str_eq(missing, "");
}

#define SUBCOMMANDS                                                                                \
    "pgjobq --help | sed -n '/^Commands/,/^$/s/^  \\(.*[^ ]\\)  *[A-Z][a-z]* .*/\\1/p'"
#define FLAGS "grep -oE -e '--[a-z][a-z-]*'"

TEST(every_subcommand_and_its_flags_are_documented)
{
    assert_named_in("man/pgjobq.1.md", SUBCOMMANDS " | sed 's/^/`/'");
    assert_named_in("man/pgjobq.1.md",
                    SUBCOMMANDS " | xargs -L 1 pgjobq help >help && " FLAGS " help");
}

TEST(every_flag_of_the_other_programs_is_documented)
{
    assert_named_in("man/pgjobq-work.1.md", "pgjobq-work --help | " FLAGS);
    if (run("test -x \"$BUILD_DIR/pgjobq-web\"")->status == 0)
        assert_named_in("man/pgjobq-web.1.md", "pgjobq-web --help | " FLAGS);
}

TEST(every_exported_function_has_a_page_and_a_prototype)
{
    const char *exported = "nm --dynamic --defined-only \"$BUILD_DIR/.libs/libpgjobq.so\" |"
                           " sed -n 's/.* T \\([^@]*\\).*/\\1/p'";

    run_ok("sed -n '/^# NAME/,/^# SYNOPSIS/p' \"$SOURCE_DIR\"/man/*.3.md >headings");
    run_ok("sed -n '/^# SYNOPSIS/,/^# DESCRIPTION/p' \"$SOURCE_DIR\"/man/*.3.md >synopses");
    assert_named_in("\"$OLDPWD/headings\"", exported);
    assert_named_in("\"$OLDPWD/synopses\"", exported);
}

TEST(prototypes_agree_with_the_header)
{
    run_ok("sed -n '/^# SYNOPSIS/,/^```$/{/^# /d; /^```/d; p}' \"$SOURCE_DIR\"/man/*.3.md >all.c");
    run_ok("cc -fsyntax-only -I\"$SOURCE_DIR/include\" $(pkg-config --cflags libpq json-c) all.c");
}

TEST(every_option_field_is_documented)
{
    assert_named_in(
        "man/*.3.md",
        "sed -n '/^    size_t size;/,/^}/{/size;/d; s/^ *[a-z][^;/]*[ *]\\([a-z_]*\\);.*/\\1/p}'"
        " \"$SOURCE_DIR/include/pgjobq.h\"");
}

DB_TEST(every_public_sql_function_table_and_view_is_documented)
{
    assert_named_in("man/pgjobq-sql.7.md",
                    "psql -XAt -c \"select name from ("
                    "  select proname, obj_description(oid, 'pg_proc'), pronamespace from pg_proc"
                    "  union all select relname, obj_description(oid, 'pg_class'), relnamespace"
                    "  from pg_class where relkind in ('r', 'v')) o (name, comment, schema)"
                    " where schema = 'pgjobq'::regnamespace"
                    "  and coalesce(comment, '') not like 'Internal%'\" | sed 's/^/`/'");
}

TEST(every_c_name_in_the_pages_is_in_the_header)
{
    assert_named_in("include/pgjobq.h", IN_SOURCE
                    "grep -ohP '\\b(pgjobq_\\w+(?=\\((?!3))|PGJOBQ_(?!DB|JOB_ID|ATTEMPT)\\w+)'"
                    " README man/*.3.md man/*.7.md");
}

TEST(pages_referred_to_exist)
{
    const char *missing =
        run_ok(IN_SOURCE "grep -ohE 'pgjobq[a-z_-]*\\([137]\\)' README man/*.md | sort -u |"
                         " sed 's|\\(.*\\)(\\(.\\))|man/\\1.\\2.md|' |"
                         " while read -r page; do test -f \"$page\" || echo \"$page\"; done");
    ck_assert_str_eq(missing, "");
}

TEST(readme_links_to_every_page_and_to_nothing_missing)
{
    assert_named_in("README", IN_SOURCE "ls man/*.md");
    run_ok(IN_SOURCE "grep -oP '\\]\\(\\K(?!https:|#)[^)]+' README | xargs ls -d");
}
