/* Finding the word that a mistyped one was meant to be. */
#ifndef COMMON_SUGGEST_H
#define COMMON_SUGGEST_H

#include <stdbool.h>
#include <stddef.h>

/* Start with {.typed = word}, and offer each word that would have been right. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
};

/* Returns whether `word` is the best so far. */
bool suggestion_offer(struct suggestion *suggestion, const char *word);

#endif
