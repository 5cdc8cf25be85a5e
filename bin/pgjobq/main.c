/* pgjobq: finds the subcommand, and runs it. */
#include "command.h"
#include "common/suggest.h"
#include "database.h"
#include "output.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char program_name[] = "pgjobq";

/* What stands before a command's own word: "batch ", or nothing. */
static const char *prefix_of(const char *group)
{
    static char prefix[16];

    snprintf(prefix, sizeof prefix, "%s ", group ? group : "");
    return group ? prefix : "";
}

/* Lists the commands of `group`, or all if it is NULL. */
static void print_overview(const char *group)
{
    printf("Usage: pgjobq %sCOMMAND [OPTION]... [OPERAND]...\n", prefix_of(group));
    if (!group)
        puts("Dispatches and manages background jobs in PostgreSQL. pgjobq-work runs them.");

    puts("\nCommands:");
    for (const struct usage *const *command = commands; *command; command++)
        if (!group || name_in_group(*command, group))
            printf("  %-16s %s\n", (*command)->command, (*command)->summary);

    puts("\nThe database is that of --db=CONNINFO, else $PGJOBQ_DB, else the PG* variables.\n"
         "For a command's options and examples, add --help to it.\n\nExamples:");
    for (const struct usage *const *command = commands; *command; command++) {
        const char *examples = (*command)->examples;
        bool is_first_step = *command == &migrate_command || *command == &dispatch_command ||
                             *command == &status_command;
        if (group ? name_in_group(*command, group) != NULL : is_first_step)
            printf("  %.*s\n", (int)strcspn(examples, "\n"), examples);
    }
}

static bool has_word(const char *const *words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

/* Removes the first word that is neither a flag nor the value of --db, and returns it. */
static const char *take_name(char **words)
{
    while (*words && **words == '-')
        words += strcmp(*words, "--db") == 0 && words[1] ? 2 : 1;

    const char *name = *words;
    for (; *words; words++)
        words[0] = words[1];
    return name;
}

static int report_unknown_command(const char *group, const char *typed)
{
    /* Laravel has the same commands, as "queue:retry". */
    const char *colon = strchr(typed, ':'), *prefix = prefix_of(group);
    struct suggestion suggestion = {.typed = colon ? colon + 1 : typed};
    char names[256] = "";

    for (const struct usage *const *command = commands; *command; command++) {
        const char *name = name_in_group(*command, group);
        if (!name)
            continue;
        suggestion_offer(&suggestion, name);
        snprintf(strchr(names, 0), sizeof names - strlen(names), "%s%s", *names ? ", " : "", name);
    }
    for (size_t i = 0; !group && groups[i]; i++)
        suggestion_offer(&suggestion, groups[i]);

    if (strcmp(suggestion.typed, "work") == 0)
        return report(EXIT_USAGE, "the worker is a program of its own; run \"pgjobq-work\"");
    if (suggestion.best)
        return report(EXIT_USAGE, "unknown command \"%s%.80s\"; did you mean \"%s%s\"?", prefix,
                      typed, prefix, suggestion.best);
    if (group)
        return report(EXIT_USAGE, "unknown command \"%s%.80s\"; %s takes %s", prefix, typed, group,
                      names);
    return report(EXIT_USAGE, "unknown command \"%.80s\"; see \"pgjobq --help\"", typed);
}

static const struct usage *find_command(const char *group, const char *typed)
{
    for (const struct usage *const *command = commands; *command; command++) {
        const char *name = name_in_group(*command, group);
        if (name && strcmp(name, typed) == 0)
            return *command;
    }
    exit(report_unknown_command(group, typed));
}

static int run_without_command(const char *group, bool wants_help, char **words)
{
    const char *const *flags = (const char *const *)words;

    if (wants_help || has_word(flags, "--help") || has_word(flags, "-h")) {
        print_overview(group);
        return EXIT_OK;
    }
    parse_flags(&(struct usage){.command = group, .flags = {common_flags}}, words);
    return report(EXIT_USAGE, "missing command; see \"pgjobq %s--help\"", prefix_of(group));
}

static int run(char **words)
{
    const char *name = take_name(words), *group = NULL;
    bool wants_help = name && strcmp(name, "help") == 0;

    if (wants_help)
        name = take_name(words);
    if (name && has_word(groups, name)) {
        group = name;
        name = take_name(words);
    }
    if (!name)
        return run_without_command(group, wants_help, words);

    const struct usage *command = find_command(group, name);
    if (wants_help) {
        print_help(command);
        return EXIT_OK;
    }
    parse_flags(command, words);
    return command->run(words);
}

int main(int argc, char **argv)
{
    /* All text is UTF-8 whatever the user's locale, and tables measure it as such. */
    setlocale(LC_CTYPE, "C.UTF-8");
    int status = run(argc > 0 ? argv + 1 : argv);
    flush_output();
    return status;
}
