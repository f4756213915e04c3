/* Builds an operator's axes (ir/graph/axes.h), for every format. Dimensions with the same label are
 * split together across devices, and those without one are never split. */
#ifndef SNUG_OPS_LABELS_H
#define SNUG_OPS_LABELS_H

#include "base/bounds.h"
#include "ir/graph/axes.h"

enum {
    MAX_PASSAGES = 8
};

struct labelled {
    const int64_t *dims;
    size_t rank;
    bool is_present;
    bool is_marked; /* An input that is added to the result, or a replicated output. */
    /* If not 0: all inputs with this number may be partial sums at once, and the output then is one
     * too. */
    uint8_t passage;
    char at[MAX_RANK]; /* 0 for none. */
};

struct labels {
    struct labelled *in, *out; /* One array. */
    size_t in_count, out_count;
    unsigned used;
    uint64_t limits[LABEL_COUNT]; /* For each label: see snug_limit_label. 0 for none. */
};

/* Starts with no operand present. Release `labels->in` when done. */
snug_status snug_open_labels(struct pool *pool, size_t in_count, size_t out_count,
                             struct labels *labels);

/* 0 once the letters have run out. */
char snug_new_label(struct labels *labels);

/* Gives dimension `k` of `to` the label of dimension `i` of `from`, which gets one if it has none.
 * Returns it; 0 if either dimension is missing, or the first is no longer than 1. */
char snug_tie_axes(struct labels *labels, struct labelled *from, size_t i, struct labelled *to,
                   size_t k);

/* Gives the first input's labels to the first `count` inputs and to all outputs, dimension by
 * dimension, except for the dimensions in `mask`. */
void snug_tie_others(struct labels *labels, size_t count, uint64_t mask);

/* A bit for each dimension whose extents differ. All bits if the ranks differ. */
uint64_t snug_differing_axes(const struct labelled *a, const struct labelled *b);

/* The number of parts must also divide `extent`. */
void snug_limit_label(struct labels *labels, char label, int64_t extent);

/* Gives a new label to each dimension that is longer than 1. */
void snug_label_all(struct labels *labels, struct labelled *operand);

/* Copies labels as NumPy broadcasts, but for the last `own` and `others` dimensions of each. */
void snug_label_broadcast(struct labelled *operand, size_t own, const struct labelled *whole,
                          size_t others);

/* Whether the first output's shape is exactly what the inputs broadcast to. */
bool snug_inputs_broadcast(const struct labels *labels);

/* Every operand is broadcast to the first output. */
void snug_label_elementwise(struct labels *labels);

/* For the same elements in the same row-major order: the dimension of `to` that splits as dimension
 * `axis` of `from` does, or SIZE_MAX. */
size_t snug_reshaped_axis(const struct labelled *from, size_t axis, const struct labelled *to);
void snug_label_reshape(struct labels *labels, struct labelled *from, struct labelled *to);

/* Removes the label from every operand. */
void snug_drop_label(struct labels *labels, char label);

/* Lets partial sums pass through from the first `count` inputs: from all at once, as in a sum, or
 * from any one, as in a product. */
void snug_pass_sums(struct labels *labels, size_t count);
void snug_pass_factors(struct labels *labels, size_t count);
void snug_pass_nothing(struct labels *labels);

/* Whether the type can hold partial sums: floats of 16 bits or more. Others may be quantised. */
bool snug_adds_up(const char *type);

static inline uint64_t axis_bit(int64_t axis)
{
    return axis >= 0 && axis < MAX_RANK ? (uint64_t)1 << axis : 0;
}

snug_status snug_spell_labels(struct pool *pool, const struct labels *labels, const char **axes);

/* The reverse. `labels` must be open, with the operands that `axes` describe. */
void snug_parse_labels(const char *axes, struct labels *labels);

/* The axes that the operator's kind and shapes determine, or NULL. */
snug_status snug_axes_of_kind(struct pool *pool, const snug_graph *graph, const struct op *op,
                              const char **axes);

#endif
