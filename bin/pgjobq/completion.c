/* pgjobq completion: a script for bash, made from the tables that the commands are parsed by. */
#include "command.h"

#include <stdio.h>
#include <string.h>

static const char script_start[] =
    "_pgjobq() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} command= words=\n"
    "    local earlier\n"
    "    for earlier in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
    "        case \" $(_pgjobq_words \"$command\") \" in\n"
    "        *\" $earlier \"*) [[ $earlier = -* ]] || command+=${command:+ }$earlier ;;\n"
    "        esac\n"
    "    done\n"
    "    words=$(_pgjobq_words \"$command\")\n"
    "    # An operand or a flag's value is left to bash, which offers files.\n"
    "    [[ $words = -* && $word != -* ]] && words=\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
    "    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null\n"
    "    return 0\n"
    "}\n"
    "complete -o default -F _pgjobq pgjobq\n"
    "\n"
    "_pgjobq_words() {\n"
    "    case $1 in\n";

static bool starts_group(size_t index, const char *group)
{
    return name_in_group(commands[index], group) &&
           (index == 0 || !name_in_group(commands[index - 1], group));
}

static void print_group(const char *group)
{
    printf("    %s) echo", group);
    for (size_t i = 0; commands[i]; i++)
        if (name_in_group(commands[i], group))
            printf(" %s", name_in_group(commands[i], group));
    puts(" ;;");
}

static void print_flags(const struct usage *usage)
{
    const struct flag *flag;

    printf("    '%s') echo --help", usage->command);
    for (size_t i = 0; (flag = flag_at(usage, i)); i++)
        printf(" --%s%s", flag->name, flag->kind == FLAG_SWITCH ? "" : "=");
    puts(" ;;");
}

static int completion(char **operands)
{
    char first_words[1024] = "";

    (void)operands;
    fputs(script_start, stdout);
    for (size_t i = 0; commands[i]; i++) {
        const char *name = commands[i]->command;
        char first[32];
        snprintf(first, sizeof first, "%.*s", (int)strcspn(name, " "), name);

        print_flags(commands[i]);
        if (starts_group(i, first))
            print_group(first);
        if (starts_group(i, first) || strcmp(first, name) == 0)
            strcat(strcat(first_words, first), " ");
    }
    printf("    '') echo %s--db= --help --version ;;\n    esac\n}\n", first_words);
    return EXIT_OK;
}

const struct usage completion_command = {
    .command = "completion",
    .summary = "Print the script for completion in bash",
    .examples = "source <(pgjobq completion)\n",
    .run = completion,
};
