/* An operator's axes, such as "mk,kn,+n->mn;0;1" (docs/formats.md).
 *
 * Each operand has a letter or `_` for each dimension, or nothing at all. `+` marks an input that
 * is added to the result, and `*` is an output that is always whole. Of the clauses, ";0+1" names
 * inputs whose partial sums pass through together, and ";h=8" gives a label one more extent. */
#ifndef SNUG_IR_GRAPH_AXES_H
#define SNUG_IR_GRAPH_AXES_H

#include "ir/graph/graph.h"

enum {
    LABEL_COUNT = 52,
    MAX_CLAUSES = 64
};

/* LABEL_COUNT if it is no letter. */
static inline unsigned label_number(char label)
{
    return label >= 'a' && label <= 'z'   ? (unsigned)(label - 'a')
           : label >= 'A' && label <= 'Z' ? (unsigned)(label - 'A') + 26
                                          : LABEL_COUNT;
}

static inline char label_letter(unsigned number)
{
    return (char)(number < 26 ? 'a' + number : 'A' + number - 26);
}

static inline size_t count_labels(const char *text)
{
    size_t count = 0;
    while (text[count] == '_' || label_number(text[count]) < LABEL_COUNT)
        count++;
    return count;
}

/* Moves past the digits. Sticks at UINT64_MAX, which it also gives if there are none. */
uint64_t snug_take_axes_number(const char **text);

snug_status snug_validate_axes(const snug_graph *graph, const struct op *op, snug_error *err);

#endif
