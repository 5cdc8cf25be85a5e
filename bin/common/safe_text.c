#include "common/safe_text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Returns the length of the character at `text`, or 0 if it is not well-formed UTF-8. */
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code >= 0xf8)
        return 0;
    size_t length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
    *code &= 0x7fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_unsafe(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return control || breaks_or_reorders;
}

static void print_escape(FILE *out, uint32_t code)
{
    static const char named[] = "\n\r\t\"\\", names[] = "nrt\"\\";
    const char *found = code < 0x80 ? strchr(named, (int)code) : NULL;

    if (found)
        fprintf(out, "\\%c", names[found - named]);
    else
        fprintf(out, "\\u%04x", code);
}

static void print_escaped(FILE *out, const char *text, bool quoted)
{
    const char *unwritten = text;

    while (*text) {
        uint32_t code;
        size_t length = decode(text, &code);
        if (length && !is_unsafe(code) && !(quoted && (code == '"' || code == '\\'))) {
            text += length;
            continue;
        }
        fwrite(unwritten, 1, (size_t)(text - unwritten), out);
        if (length)
            print_escape(out, code);
        else
            fputs("\ufffd", out);
        text += length ? length : 1;
        unwritten = text;
    }
    fputs(unwritten, out);
}

void print_safely(FILE *out, const char *text)
{
    print_escaped(out, text, false);
}

void print_json_string(FILE *out, const char *text)
{
    putc('"', out);
    print_escaped(out, text, true);
    putc('"', out);
}
