/* What pgjobq does without a database. */
#include "support/support.h"

static const char *const mistakes[][2] = {
    {"", "missing command"},
    {"batch", "see \"pgjobq batch --help\""},
    {"stauts", "did you mean \"status\"?"},
    {"bach list", "did you mean \"batch\"?"},
    {"batch wach 1", "did you mean \"batch watch\"?"},
    {"xyzzy", "unknown command \"xyzzy\"; see"},
    {"queue:failed", "did you mean \"failed\"?"},
    {"queue:continue a", "did you mean \"resume\"?"},
    {"work", "run \"pgjobq-work\""},
    {"limiter mail --rate=1", "limiter takes set, list, hold, remove"},
    {"flush --force", "did you mean --yes?"},
    {"retry --all", "usage: pgjobq retry ID...|all"},
    {"retry", "missing operand"},
    {"dispatch t --batch=7", "--batch-id=7"},
    {"--bogus", "unknown option --bogus"},
    {"dispatch t --qeue=a", "did you mean --queue?"},
    {"dispatch t --run_at=2030-01-01", "did you mean --run-at?"},
    {"dispatch", "missing operand"},
    {"dispatch t {} more", "unexpected operand \"more\""},
    {"dispatch t --queue --delay=1", "--queue needs a value"},
    {"dispatch t --delay=soon", "--delay takes seconds"},
    {"dispatch t --tries=3000000000", "--tries takes a number up to"},
    {"dispatch t --backoff=1,,2", "--backoff takes"},
    {"dispatch t --no-notify=yes", "takes no value"},
    {"dispatch t {} --lines=f", "not both"},
    {"dispatch t --watch", "--watch needs --batch"},
    {"dispatch t --on-finish=x", "--on-finish needs --batch"},
    {"dispatch --chain=f --delay=1", "--delay does not go with --chain"},
    {"retry 1 two", "\"two\" is not a job's id"},
    {"retry 1 --queue=a", "retry all"},
    {"failed 1 --limit=2", "not with an ID"},
    {"clear a --all", "only one of"},
    {"migrate --from=1", "needs --print"},
    {"migrate --print --from=999", "--from=999"},
    {"make-job ../up", "NAME takes"},
    {"make-job -- -o", "NAME takes"},
    {"\"$(printf 'a\\n\\033[2J')\"", "\"a\\n\\u001b[2J\""},
};

TEST_EACH(wrong_usage_gets_one_line_and_status_2, mistakes)
{
    struct program *command = run("PGJOBQ_DB=null: pgjobq %s", mistakes[_i][0]);

    assert_contains(command->err, mistakes[_i][1]);
    ck_assert_str_eq(strchr(command->err, '\n'), "\n");
    ck_assert_str_eq(command->out, "");
    ck_assert_int_eq(command->status, 2);
}

#define EACH_COMMAND                                                                               \
    "pgjobq --help | sed -n '/^Commands/,/^$/s/^  \\(.\\{16\\}\\).*/\\1/p' | while read -r "       \
    "command; do "

TEST(every_command_has_help_with_examples_within_80_columns)
{
    const char *help =
        run_ok(EACH_COMMAND "pgjobq $command --help >help; "
                            "grep -q ^Examples help || echo \"$command: no examples\"; "
                            "grep '.\\{81\\}' help; pgjobq help $command | cmp - help; done; ls");
    ck_assert_str_eq(help, "help\n");
}

TEST(version_is_that_of_the_library)
{
    ck_assert_str_eq(run_ok("pgjobq --version"), formatted("pgjobq %s\n", pgjobq_version()));
}

static const char *const completions[][2] = {
    {"re", "retry resume restart\n"},
    {"--db = x batch s", "show seal\n"},
    {"batch list --na", "--name=\n"},
    {"dispatch batch --debounce", "--debounce-key= --debounce-max=\n"},
    {"dispatch t --lines = ''", "\n"},
};

TEST_EACH(bash_completes_commands_and_flags, completions)
{
    write_file("complete", ". \"$SOURCE_DIR/bin/pgjobq/completion/pgjobq\"\n"
                           "COMP_WORDS=(pgjobq \"$@\") COMP_CWORD=$#\n"
                           "_pgjobq; echo \"${COMPREPLY[@]}\"\n");
    ck_assert_str_eq(run_ok("bash complete %s", completions[_i][0]), completions[_i][1]);
}

TEST(unreachable_database_gets_one_line_and_status_1)
{
    struct program *command = run("pgjobq status --db=\"host=$PWD\"");

    assert_contains(command->err, "No such file or directory");
    ck_assert_str_eq(strchr(command->err, '\n'), "\n");
    ck_assert_int_eq(command->status, 1);
}

TEST(write_error_on_standard_output_exits_1)
{
    struct program *command = run("pgjobq migrate --print >/dev/full");

    assert_contains(command->err, "cannot write the output");
    ck_assert_int_eq(command->status, 1);
}

TEST(make_job_never_overwrites_a_file)
{
    write_file("mail.c", "mine");
    struct program *command = run("pgjobq make-job mail");

    assert_contains(command->err, "mail.c exists already");
    ck_assert_int_eq(command->status, 1);
    ck_assert_str_eq(read_file("mail.c"), "mine");
}
