/* An operator's axes say how it can be split across devices, in a notation like einsum's
 * (docs/formats.md). A dense layer with a bias has "mk,kn,+n->mn;0;1".
 *
 *     mk      a label for each dimension of an operand; `_` is a dimension that is never split,
 *             and an operand may have no labels at all
 *     +n      an input that is added to the result
 *     *       an output that is always replicated
 *     ;0+1    inputs whose partial sums pass through together
 *     ;h=8    one more extent that a split along h must divide
 */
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

/* Reads a number and moves past it. Returns UINT64_MAX if it overflows, or has no digits. */
uint64_t snug_take_axes_number(const char **text);

snug_status snug_validate_axes(const snug_graph *graph, const struct op *op, snug_error *err);

#endif
