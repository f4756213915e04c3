#include "formats/codec/text/spelling.h"

#include <string.h>

#include "base/arith.h"

enum {
    MAX_LETTERS = 30
};

struct spelt_word {
    char at[MAX_LETTERS + 1];
    size_t length;
};

/* In lower case and without separators. A longer word is cut short. */
static struct spelt_word letters_of(const char *text, size_t length)
{
    struct spelt_word word = {"", 0};
    for (size_t i = 0; i < length && word.length < MAX_LETTERS; i++)
        if (!strchr(" \t_-.:#", text[i]))
            word.at[word.length++] = ascii_lower(text[i]);
    return word;
}

/* Whether the Damerau-Levenshtein distance from `a` to `b` is at most `edits`. */
static bool is_within(const char *a, const char *b, unsigned edits)
{
    while (*a && *a == *b)
        a++, b++;
    if (*a == *b || !edits--)
        return *a == *b;
    return (*a && is_within(a + 1, b, edits)) || (*b && is_within(a, b + 1, edits)) ||
           (*a && *b &&
            (is_within(a + 1, b + 1, edits) ||
             (a[0] == b[1] && a[1] == b[0] && is_within(a + 2, b + 2, edits))));
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words;
}

bool snug_misspells(const char *typed, size_t length, const char *known, bool is_required)
{
    static const char *const ALIGNMENTS[] = {"align",      "aligned",        "alignment",
                                             "alignbytes", "alignmentbytes", NULL};
    /* Real words that happen to resemble a key. */
    static const char *const OTHERS[] = {
        "axis",  "bind",  "caps",    "cell",     "count", "heads", "hit",      "host",
        "maps",  "names", "overlap", "overlaps", "ready", "share", "sharding", "sources",
        "stage", "stale", "stats",   "trans",    "types", NULL};
    /* A quick test on the first two letters, for large files with many extra keys. */
    char first = (char)(length > 1 ? *typed | 0x20 : 0);
    if (!is_required && first >= 'a' && first <= 'z' && first != known[0] && first != known[1] &&
        (typed[1] | 0x20) != known[1])
        return false;
    struct spelt_word a = letters_of(typed, length), b = letters_of(known, strlen(known));
    if (is_required)
        return is_within(a.at, b.at, b.length < 4 ? 1 : 2) || strncmp(a.at, b.at, b.length) == 0;
    if (strcmp(a.at, b.at) == 0 || (is_among(a.at, ALIGNMENTS) && is_among(b.at, ALIGNMENTS)))
        return true;
    /* An extra first letter makes a different word, as in "dtype". A first letter that is wrong,
     * missing or swapped with the second is a typo. */
    bool starts_alike = a.at[0] == b.at[0] || strcmp(a.at, b.at + 1) == 0 ||
                        (a.length && strcmp(a.at + 1, b.at + 1) == 0) ||
                        (a.at[0] == b.at[1] && a.at[1] == b.at[0]);
    bool is_cut_short = a.length >= 5 && strncmp(a.at, b.at, a.length) == 0;
    return b.length >= 4 && starts_alike &&
           (is_cut_short || is_within(a.at, b.at, b.length < 8 ? 1 : 2)) && !is_among(a.at, OTHERS);
}
