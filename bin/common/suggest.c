#include "common/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_WORD = 32, SHORTEST_PREFIX = 3 };

/* Words that other tools have taught people, each with ours. */
static const char *const synonyms[][2] = {
    {"continue", "resume"},     {"delete", "remove"},  {"file", "lines"}, {"force", "yes"},
    {"jsonl", "lines"},         {"monitor", "status"}, {"rm", "remove"},  {"tz", "time-zone"},
    {"workers", "concurrency"}, {"y", "yes"},
};

static bool is_synonym(const char *typed, const char *word)
{
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (strcmp(typed, synonyms[i][0]) == 0 && strcmp(word, synonyms[i][1]) == 0)
            return true;
    return false;
}

/* Counts insertions, deletions, replacements and swaps of neighbours, ignoring letter case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t replaced = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]);
            cost[i][j] = MIN(replaced, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
    size_t typed_length = strlen(suggestion->typed), length = strlen(word);
    if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
        return;

    size_t distance = is_synonym(suggestion->typed, word)
                          ? 0
                          : edit_distance(suggestion->typed, typed_length, word, length);
    size_t shared = MIN(typed_length, length);
    bool is_prefix = shared >= SHORTEST_PREFIX && strncmp(suggestion->typed, word, shared) == 0;
    if (distance > (length + 1) / 3 && !is_prefix)
        return;
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
