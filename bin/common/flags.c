#include "common/flags.h"

#include "common/report.h"
#include "common/suggest.h"

#include <ctype.h>
#include <pgjobq.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 30 };

const struct flag *flag_at(const struct usage *usage, size_t index)
{
    for (const struct flag *const *table = usage->flags; *table; table++)
        for (const struct flag *flag = *table; flag->name; flag++)
            if (index-- == 0)
                return flag;
    return NULL;
}

const char *first_given(const struct flag *flags)
{
    for (; flags->name; flags++)
        for (size_t i = 0; i < flags->size; i++)
            if (((const char *)flags->variable)[i])
                return flags->name;
    return NULL;
}

static const char *full_name(const struct usage *usage)
{
    static char name[64];

    snprintf(name, sizeof name, "%s %s", program_name, usage->command ? usage->command : "");
    return usage->command ? name : program_name;
}

/* Ends a message about a word that does not belong, which is often a misplaced operand. */
static const char *advice(const struct usage *usage)
{
    static char text[256];
    const char *name = full_name(usage);

    if (usage->operands)
        snprintf(text, sizeof text, "usage: %s %s; see \"%s --help\"", name, usage->operands, name);
    else
        snprintf(text, sizeof text, "see \"%s --help\"", name);
    return text;
}

static void print_flag(const char *name, const char *placeholder, const char *help)
{
    int width = printf("  --%s%s%s", name, placeholder ? "=" : "", placeholder ? placeholder : "");
    printf("%*s  %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", help);
}

void print_help(const struct usage *usage)
{
    printf("Usage: %s [OPTION]...%s%s\n%s.\n", full_name(usage), usage->operands ? " " : "",
           usage->operands ? usage->operands : "", usage->summary);
    if (usage->details)
        printf("\n%s", usage->details);

    puts("\nOptions:");
    const struct flag *flag;
    for (size_t i = 0; (flag = flag_at(usage, i)); i++)
        print_flag(flag->name, flag->placeholder, flag->help);
    print_flag("help", NULL, "show this help");
    print_flag("version", NULL, "show the version");

    if (usage->examples)
        puts("\nExamples:");
    for (const char *line = usage->examples; line && *line; line = strchr(line, '\n') + 1)
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
}

static void exit_if_help_or_version(const struct usage *usage, char **words)
{
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            print_help(usage);
        else if (strcmp(*words, "--version") == 0)
            printf("%s %s\n", program_name, pgjobq_version());
        else
            continue;
        exit(fflush(stdout) == 0 ? EXIT_OK : report(EXIT_FAULT, "cannot write the output: %m"));
    }
}

static const struct flag *find_flag(const struct usage *usage, const char *word)
{
    char typed[64];
    snprintf(typed, sizeof typed, "%.*s", (int)strcspn(word, "="), word);
    size_t dashes = strspn(typed, "-");
    struct suggestion suggestion = {.typed = typed + dashes};

    const struct flag *flag;
    for (size_t i = 0; (flag = flag_at(usage, i)); i++) {
        if (dashes == 2 && strcmp(typed + dashes, flag->name) == 0)
            return flag;
        suggestion_offer(&suggestion, flag->name);
    }
    suggestion_offer(&suggestion, "help");
    if (suggestion.best)
        exit(report(EXIT_USAGE, "unknown option %s; did you mean --%s?", typed, suggestion.best));
    exit(report(EXIT_USAGE, "unknown option %s; %s", typed, advice(usage)));
}

/* Returns how many words the flag took. */
static int read_flag(const struct usage *usage, char **words)
{
    const struct flag *flag = find_flag(usage, words[0]);
    const char *equals = strchr(words[0], '='), *value = equals ? equals + 1 : NULL;
    bool takes_next = !equals && flag->kind != FLAG_SWITCH;

    if (takes_next) {
        value = words[1];
        if (!value || strncmp(value, "--", 2) == 0)
            exit(report(EXIT_USAGE, "--%s needs a value, as in --%s=%s", flag->name, flag->name,
                        flag->placeholder));
    }
    const char *expected = read_flag_value(flag->kind, value, flag->variable, flag->size);
    if (expected)
        exit(report(EXIT_USAGE, "--%s takes %s, not \"%.80s\"", flag->name, expected, value));
    return takes_next ? 2 : 1;
}

/* "-" names standard input, and "-5" is a number. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

int parse_flags(const struct usage *usage, char **words)
{
    int count = 0;
    bool flags_ended = false;

    exit_if_help_or_version(usage, words);
    for (char **next = words; *next;) {
        if (flags_ended || !is_flag(*next)) {
            words[count++] = *next++;
        } else if (strcmp(*next, "--") == 0) {
            flags_ended = true;
            next++;
        } else {
            next += read_flag(usage, next);
        }
    }
    words[count] = NULL;

    if (count < usage->min_operands)
        exit(
            report(EXIT_USAGE, "missing operand; usage: %s %s", full_name(usage), usage->operands));
    if (usage->max_operands != ANY_NUMBER && count > usage->max_operands)
        exit(report(EXIT_USAGE, "unexpected operand \"%.80s\"; %s", words[usage->max_operands],
                    advice(usage)));
    return count;
}
