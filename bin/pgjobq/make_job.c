/* pgjobq make-job: writes a module to start from. */
#include "command.h"

#include <ctype.h>
#include <errno.h>
#include <pgjobq.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define BUILD_COMMAND "cc -shared -fPIC %1$s.c $(pkg-config --cflags --libs pgjobq) -o %1$s.so"

/* The handler's name does not come from the type's, which might be "time" or "import". */
#define MODULE                                                                                     \
    "/* The job type \"%1$s\", as a module for pgjobq-work. Build it with:\n"                      \
    " *     " BUILD_COMMAND "\n"                                                                   \
    " */\n"                                                                                        \
    "#include <pgjobq.h>\n"                                                                        \
    "#include <stdio.h>\n"                                                                         \
    "\n"                                                                                           \
    "static int handle(pgjobq_job *job, void *data)\n"                                             \
    "{\n"                                                                                          \
    "    json_object *payload = pgjobq_job_payload(job); /* borrowed */\n"                         \
    "    (void)data;\n"                                                                            \
    "\n"                                                                                           \
    "    /* Do the work here. An error is retried while tries remain; pgjobq_job_fail() is "       \
    "final. */\n"                                                                                  \
    "    if (fprintf(stderr, \"%1$s got %%s\\n\", json_object_to_json_string(payload)) < 0)\n"     \
    "        return pgjobq_job_error(job, \"cannot write to standard error\");\n"                  \
    "    return PGJOBQ_OK;\n"                                                                      \
    "}\n"                                                                                          \
    "\n"                                                                                           \
    "/* This only registers. Open connections and files in the handler, or in a start hook. */\n"  \
    "int pgjobq_module_init(pgjobq_registry *registry)\n"                                          \
    "{\n"                                                                                          \
    "    return pgjobq_register(registry, \"%1$s\", handle,\n"                                     \
    "                           PGJOBQ_TYPE(.tries = 3, .backoff = \"10s,1m\", .timeout_ms = "     \
    "60000));\n"                                                                                   \
    "}\n"

/* The name goes into a path, a shell command and C, unquoted. */
static bool is_plain_name(const char *name)
{
    size_t length = 0;

    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("_.-", name[length])))
        length++;
    return !name[length] && length <= PGJOBQ_MAX_NAME &&
           (isalnum((unsigned char)*name) || *name == '_');
}

static int make_job(char **operands)
{
    const char *name = operands[0];
    char path[PGJOBQ_MAX_NAME + sizeof ".c"];

    if (!is_plain_name(name))
        return report(EXIT_USAGE,
                      "NAME takes up to %d letters, digits, \"_\", \".\" and \"-\", as in "
                      "send_mail, not \"%.80s\"",
                      PGJOBQ_MAX_NAME, name);
    snprintf(path, sizeof path, "%s.c", name);
    FILE *file = fopen(path, "wx");
    if (!file && errno == EEXIST)
        return report(EXIT_FAULT, "%s exists already; move it away or choose another name", path);
    if (!file)
        return report(EXIT_FAULT, "cannot create %s: %m", path);
    fprintf(file, MODULE, name);
    if (fclose(file) != 0) {
        report(EXIT_FAULT, "cannot write %s: %m", path);
        unlink(path);
        return EXIT_FAULT;
    }

    printf("Wrote %1$s.c. Build it, and try it:\n\n"
           "  " BUILD_COMMAND "\n"
           "  pgjobq dispatch %1$s '{\"hello\":\"world\"}'\n"
           "  pgjobq-work --load=./%1$s.so --stop-when-empty\n",
           name);
    return EXIT_OK;
}

const struct usage make_job_command = {
    .command = "make-job",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write a module for a new job type",
    .details = "Writes NAME.c in the current folder, and prints the command that builds it.\n"
               "It never overwrites a file.\n",
    .examples = "pgjobq make-job send_mail\n",
    .run = make_job,
};
