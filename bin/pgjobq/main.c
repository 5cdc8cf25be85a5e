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

/* Lists the commands of `group`, or all if it is NULL. */
static void print_overview(const char *group)
{
    printf("Usage: pgjobq %s%sCOMMAND [OPTION]... [OPERAND]...\n", group ? group : "",
           group ? " " : "");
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

static bool has_word(char **words, const char *word)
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

static bool is_group(const char *name)
{
    for (const struct usage *const *command = commands; *command; command++)
        if (name_in_group(*command, name))
            return true;
    return false;
}

static const struct usage *find_command(const char *group, const char *typed)
{
    struct suggestion suggestion = {.typed = typed};
    char best[32] = "";

    for (const struct usage *const *command = commands; *command; command++) {
        const char *name = group ? name_in_group(*command, group) : (*command)->command;
        if (!name)
            continue;
        if (strcmp(name, typed) == 0)
            return *command;

        char word[sizeof best];
        snprintf(word, sizeof word, "%.*s", (int)strcspn(name, " "), name);
        if (suggestion_offer(&suggestion, word))
            strcpy(best, word);
    }

    const char *space = group ? " " : "";
    group = group ? group : "";
    if (*best)
        exit(report(EXIT_USAGE, "unknown command \"%s%s%.80s\"; did you mean \"%s%s%s\"?", group,
                    space, typed, group, space, best));
    exit(report(EXIT_USAGE, "unknown command \"%s%s%.80s\"; see \"pgjobq %s%s--help\"", group,
                space, typed, group, space));
}

static int run_without_command(const char *group, bool wants_help, char **words)
{
    if (wants_help || has_word(words, "--help") || has_word(words, "-h")) {
        print_overview(group);
        return EXIT_OK;
    }
    parse_flags(&(struct usage){.command = group, .flags = {common_flags}}, words);
    return report(EXIT_USAGE, "missing command; see \"pgjobq %s%s--help\"", group ? group : "",
                  group ? " " : "");
}

static int run(char **words)
{
    const char *name = take_name(words), *group = NULL;
    bool wants_help = name && strcmp(name, "help") == 0;

    if (wants_help)
        name = take_name(words);
    if (name && is_group(name)) {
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
