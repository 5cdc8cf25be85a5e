#include "db/text.h"

#include <string.h>

size_t pjq_utf8_length(const char *text, size_t available)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return bytes[0] != 0;

    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || length > available)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t shortest[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < shortest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void pjq_utf8_mend(char *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        size_t step = pjq_utf8_length(text + at, length - at);
        if (step == 0)
            text[at++] = '?';
        at += step;
    }
}

int pjq_check_name(struct error *error, const char *what, const char *name)
{
    size_t length = name ? strnlen(name, PGJOBQ_MAX_NAME + 1) : 0;
    if (length == 0 || length > PGJOBQ_MAX_NAME)
        return pjq_fail(error, PGJOBQ_REFUSED, "%s is %s; a name has 1 to %d bytes", what,
                        length ? "too long" : "empty", PGJOBQ_MAX_NAME);
    for (size_t at = 0; at < length;) {
        size_t step = pjq_utf8_length(name + at, length - at);
        if (step == 0)
            return pjq_fail(error, PGJOBQ_REFUSED, "%s is not valid UTF-8 at byte %zu", what,
                            at + 1);
        at += step;
    }
    return PGJOBQ_OK;
}
