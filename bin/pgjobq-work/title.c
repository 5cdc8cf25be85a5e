#include "title.h"

#include "common/report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The kernel shows the memory that argv came in, and reads on into the environment after it. */
static char *area;
static size_t arguments_size, area_size;

/* Points `words` at a copy of the strings in the area. */
static void move_out(char **words, char *copy)
{
    for (; *words; words++)
        if (*words >= area && *words < area + area_size)
            *words = copy + (*words - area);
}

static void extend_area(char **words)
{
    for (; *words == area + area_size; words++)
        area_size += strlen(*words) + 1;
}

static void show(const char *title)
{
    size_t length = MIN(strlen(title), area_size - 1);

    memset(area, 0, MAX(length + 1, arguments_size));
    snprintf(area, length + 1, "%s", title);
}

static bool names_database(const char *word)
{
    return strncmp(word, "--db", 4) == 0 || strncmp(word, "--listen-db", 11) == 0;
}

/* Connection strings are left out, because they may hold a password. */
static void show_dispatcher(char **argv)
{
    char *title = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&title, &size));

    fprintf(out, "%s: dispatcher", program_name);
    for (char **word = argv + 1; *word; word++) {
        if (!names_database(*word))
            fprintf(out, " %s", *word);
        else if (!strchr(*word, '=') && word[1])
            word++;
    }
    fclose(out);
    show(allocated(title));
    free(title);
}

void title_dispatcher(char **argv)
{
    area = argv[0];
    extend_area(argv);
    arguments_size = area_size;
    extend_area(environ);

    char *copy = memcpy(allocated(malloc(area_size)), area, area_size);
    move_out(argv, copy);
    move_out(environ, copy);
    program_invocation_name = argv[0];
    program_invocation_short_name = basename(argv[0]);
    show_dispatcher(argv);
}

int title_runner(void **state, void *data)
{
    (void)state;
    (void)data;
    show("pgjobq-work: runner");
    prctl(PR_SET_NAME, "pgjobq-runner"); /* so that pkill -x pgjobq-work spares runners */
    return PGJOBQ_OK;
}
