/* Options that are comma-separated words, such as "learning,windows". A list may be NULL. */
#ifndef SNUG_BASE_WORD_LIST_H
#define SNUG_BASE_WORD_LIST_H

#include "base/error.h"

/* Bit i is set if the list has the i-th of the `known` words. */
unsigned snug_words_as_bits(const char *list, const char *known);

/* Refuses a word that is not `known`. `what` names the kind of word in the message. */
snug_status snug_validate_words(const char *list, const char *known, const char *what,
                                snug_error *err);

#endif
