/* pgjobq completion: a script for bash, made from the tables that the commands are parsed by. */
#include "command.h"

#include <stdio.h>

static const char script_start[] =
    "_pgjobq() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} command= earlier words\n"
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

static void print_names(const char *group)
{
    printf("    '%s') echo", group ? group : "");
    for (size_t i = 0; commands[i]; i++)
        if (name_in_group(commands[i], group))
            printf(" %s", name_in_group(commands[i], group));
    for (size_t i = 0; !group && groups[i]; i++)
        printf(" %s", groups[i]);
    puts(" --db= --help ;;");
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
    (void)operands;
    fputs(script_start, stdout);
    print_names(NULL);
    for (size_t i = 0; groups[i]; i++)
        print_names(groups[i]);
    for (size_t i = 0; commands[i]; i++)
        print_flags(commands[i]);
    puts("    esac\n}");
    return EXIT_OK;
}

const struct usage completion_command = {
    .command = "completion",
    .summary = "Print the script for completion in bash",
    .examples = "source <(pgjobq completion)\n",
    .run = completion,
};
