#include "token.h"

#include "common/report.h"
#include "format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char byte_order_mark[] = "\xef\xbb\xbf", blanks[] = " \t\r\n";

static struct token token_of(const char *text, size_t length)
{
    struct token token = {0};

    memcpy(token.text, text, length);
    FILE *out = allocated(fmemopen(token.encoded, sizeof token.encoded, "w"));
    print_url_part(out, token.text);
    fclose(out);
    return token;
}

struct token token_at_random(void)
{
    unsigned char bytes[16];
    char hex[2 * sizeof bytes + 1];

    if (getentropy(bytes, sizeof bytes) != 0)
        exit(report(EXIT_FAULT, "cannot make a random token: %s", strerror(errno)));
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
    return token_of(hex, 2 * sizeof bytes);
}

/* Returns how many bytes it read, which is `size` if there may be more. */
static size_t read_start(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "r");
    size_t length = file ? fread(text, 1, size, file) : 0;

    if (!file || ferror(file))
        exit(report(EXIT_FAULT, "cannot read the token file \"%s\": %s", path, strerror(errno)));
    fclose(file);
    return length;
}

struct token token_from_file(const char *path)
{
    char text[4 * MAX_TOKEN] = "";
    size_t size = read_start(path, text, sizeof text - 1);
    const char *start = text;

    if (strncmp(start, byte_order_mark, strlen(byte_order_mark)) == 0)
        start += strlen(byte_order_mark);
    start += strspn(start, blanks);
    size_t length = strcspn(start, blanks);
    const char *end = start + length + strspn(start + length, blanks);

    if (strlen(text) < size)
        exit(report(EXIT_FAULT, "the token file \"%s\" is not plain text; save it as UTF-8", path));
    if (length == 0 || length > MAX_TOKEN || *end || size == sizeof text - 1)
        exit(report(EXIT_FAULT, "the token file \"%s\" %s; it must hold one word of up to %d bytes",
                    path, length ? "holds too much" : "is empty", MAX_TOKEN));
    return token_of(start, length);
}

bool is_secret(const char *given, const char *secret)
{
    size_t length = given ? strlen(given) : 0, secret_length = strlen(secret);
    volatile size_t difference = length ^ secret_length;

    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(given[i] ^ secret[i % secret_length]);
    return difference == 0;
}
