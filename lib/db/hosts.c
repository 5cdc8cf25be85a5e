#include "db/hosts.h"

#include <stdbool.h>
#include <string.h>

enum { MAX_OPTIONS = 128 };

static bool lists_hosts(const char *keyword)
{
    return strcmp(keyword, "host") == 0 || strcmp(keyword, "hostaddr") == 0 ||
           strcmp(keyword, "port") == 0;
}

/* Moves the first item to the end, and returns how many others there are. */
static int rotate(char *list)
{
    int commas = 0;
    for (const char *c = list; *c; c++)
        commas += *c == ',';
    if (commas == 0)
        return 0;

    /* Turning "a,b,c," round as a whole leaves a comma at the end again. */
    size_t length = strlen(list);
    list[length] = ',';
    do {
        char first = list[0];
        memmove(list, list + 1, length);
        list[length] = first;
    } while (list[length] != ',');
    list[length] = '\0';
    return commas;
}

PGconn *pjq_hosts_start_next(PGconn *conn, int earlier)
{
    const char *keywords[MAX_OPTIONS + 1] = {0}, *values[MAX_OPTIONS + 1] = {0};
    PQconninfoOption *options = PQconninfo(conn);
    bool any_left = false;
    for (int i = 0; options && i < MAX_OPTIONS && options[i].keyword; i++) {
        keywords[i] = options[i].keyword;
        values[i] = options[i].val;
        if (values[i] && lists_hosts(keywords[i]))
            any_left |= rotate(options[i].val) > earlier;
    }
    PGconn *next = any_left ? PQconnectStartParams(keywords, values, 0) : NULL;
    PQconninfoFree(options);
    return next;
}
