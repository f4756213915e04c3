#include "base/word_list.h"

#include <string.h>

/* Moves to the next word, and returns its length: 0 at the end. */
static size_t next_word(const char **at)
{
    *at += strspn(*at, ", ");
    return strcspn(*at, ", ");
}

static unsigned bit_of(const char *word, size_t length, const char *known)
{
    unsigned bit = 1;
    for (size_t size; (size = next_word(&known)); known += size, bit *= 2)
        if (size == length && strncmp(known, word, length) == 0)
            return bit;
    return 0;
}

unsigned snug_words_as_bits(const char *list, const char *known)
{
    unsigned bits = 0;
    for (size_t length; list && (length = next_word(&list)); list += length)
        bits |= bit_of(list, length, known);
    return bits;
}

snug_status snug_validate_words(const char *list, const char *known, const char *what,
                                snug_error *err)
{
    for (size_t length; list && (length = next_word(&list)); list += length)
        if (!bit_of(list, length, known))
            return BAD_INPUT(err, "there is no %s '%.*s'; there are: %s", what,
                             length > 100 ? 100 : (int)length, list, known);
    return SNUG_OK;
}
