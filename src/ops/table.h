/* What each kind of operator implies, whatever format it came from. table.c has a row for each
 * kind, and each column has a file. What a backward pass reads is in ir/graph/kinds.h. */
#ifndef SNUG_OPS_TABLE_H
#define SNUG_OPS_TABLE_H

#include "ops/access.h"
#include "ops/labels.h"

/* An operator with attributes, and its first input and output. */
struct op_site {
    const snug_graph *graph;
    const struct op *op;
    const snug_attributes *attributes;
    const struct tensor *input, *output;
};

/* Returns NULL, or why the operator must stay whole. */
typedef const char *map_fn(const struct op_site *site, struct access_map *map);
/* Negative if the attributes do not determine them. */
typedef double flops_fn(const struct op_site *site);
/* False if the shapes do not determine them. */
typedef bool axes_fn(struct labels *labels, enum kind kind);

/* A column is NULL where nothing is known. */
struct op_row {
    map_fn *map;
    flops_fn *flops;
    axes_fn *axes;
    bool has_layout; /* Its `axis` is that of the channels. */
};

extern const struct op_row snug_op_table[KIND_COUNT];

map_fn snug_map_elementwise, snug_map_rows, snug_map_product, snug_map_channelwise, snug_map_pool,
    snug_map_convolution, snug_map_pad, snug_map_transpose, snug_map_join, snug_map_resize,
    snug_map_reshape;
flops_fn snug_convolution_flops, snug_pool_flops, snug_product_flops;
axes_fn snug_split_elementwise, snug_split_reshape;

static inline bool has_one_output(const struct op *op)
{
    return op->attributes && op->outputs.count == 1 && op->outputs.at[0] != SNUG_NONE;
}

static inline struct op_site site_of(const snug_graph *graph, const struct op *op)
{
    return (struct op_site){graph, op, op->attributes, &graph->tensors.at[op->inputs.at[0]],
                            &graph->tensors.at[op->outputs.at[0]]};
}

static inline const struct tensor *input_at(const struct op_site *site, size_t index)
{
    struct ids inputs = site->op->inputs;
    return index < inputs.count && inputs.at[index] != SNUG_NONE
               ? &site->graph->tensors.at[inputs.at[index]]
               : NULL;
}

static inline uint64_t elements_of(const struct tensor *tensor)
{
    uint64_t count = 1;
    for (size_t axis = 0; axis < tensor->rank; axis++)
        count = saturating_mul(count, (uint64_t)MAX(tensor->shape[axis], 0));
    return count;
}

#endif
