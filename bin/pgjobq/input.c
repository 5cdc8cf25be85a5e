#include "input.h"

#include "common/report.h"

#include <inttypes.h>
#include <pgjobq.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    /* The largest payload, with a mark before it and a line end after it. */
    LONGEST_TEXT = PGJOBQ_MAX_PAYLOAD + sizeof BYTE_ORDER_MARK "\r\n"
};

struct input input_open(const char *path)
{
    bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "r");
    struct stat about;

    if (!file)
        exit(report(EXIT_FAULT, "cannot open \"%s\": %m", path));
    return (struct input){
        .name = is_stdin ? "standard input" : path,
        .file = file,
        .size = fstat(fileno(file), &about) == 0 && S_ISREG(about.st_mode) ? about.st_size : 0,
        .text = allocated(malloc(LONGEST_TEXT + 1)), /* pages that stay unused cost nothing */
    };
}

void input_close(struct input *input)
{
    fclose(input->file);
    free(input->text);
}

void input_refuse(const struct input *input, const char *format, ...)
{
    char cause[1024], place[32] = "";
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (input->line)
        snprintf(place, sizeof place, ", line %" PRId64, input->line);
    exit(report(EXIT_FAULT, "%s%s: %s; nothing was dispatched", input->name, place, cause));
}

/* A line ends with LF, CRLF or CR. */
static bool ends_line(FILE *file, int byte)
{
    if (byte != '\r')
        return byte == '\n';
    int next = getc_unlocked(file);
    if (next != '\n')
        ungetc(next, file);
    return true;
}

/* getline() would take a file with no line ends into memory whole. */
static const char *read_text(struct input *input, bool one_line)
{
    size_t length = 0, mark = strlen(BYTE_ORDER_MARK);

    for (int byte; (byte = getc_unlocked(input->file)) != EOF;) {
        if (one_line && ends_line(input->file, byte))
            break;
        if (byte == '\0')
            input_refuse(input, "a NUL byte is not JSON (if the file is UTF-16, save it as UTF-8)");
        if (length == LONGEST_TEXT)
            input_refuse(input, "longer than the limit of %d MiB", PGJOBQ_MAX_PAYLOAD >> 20);
        input->text[length++] = (char)byte;
    }
    if (ferror(input->file))
        exit(report(EXIT_FAULT, "cannot read \"%s\": %m", input->name));
    input->text[length] = '\0';
    return input->text + (strncmp(input->text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0);
}

const char *input_next_line(struct input *input)
{
    while (!feof(input->file)) {
        input->line++;
        const char *line = read_text(input, true);
        if (line[strspn(line, " \t")])
            return line;
    }
    return NULL;
}

const char *input_rest(struct input *input)
{
    return read_text(input, false);
}
