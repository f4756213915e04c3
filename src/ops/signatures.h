/* An operator's SBP signatures (split, broadcast, partial sum; the term is OneFlow's): the ways in
 * which it can run on the devices of one mesh axis. */
#ifndef SNUG_OPS_SIGNATURES_H
#define SNUG_OPS_SIGNATURES_H

#include "ir/graph/graph.h"

/* A tensor's sharding: one of the values below, or else the axis along which it is split evenly. */
typedef int8_t sbp;

enum {
    SBP_BROADCAST = -1, /* Each has all of it. */
    SBP_PARTIAL = -2    /* Each has its whole shape, and their sum is its value. */
};

/* Where an output is partial, a broadcast input that the axes mark with `+` counts on one device
 * only. That needs no transfer. */
struct signature {
    const sbp *inputs, *outputs; /* One for each operand. An absent one is broadcast. */
    /* The number of devices must divide it; 0 if nothing is split. If several mesh axes split one
     * label, their product must. */
    uint64_t extent;
    char label; /* The label that is split, or 0. */
    bool divides_flops;
};

struct signatures {
    const struct signature *at;
    size_t count;
};

/* All-broadcast comes first, then the splits, then those that pass partial sums through. A tensor
 * that is two of the inputs may need two shardings. Everything is allocated in `pool`. */
snug_status snug_signatures(struct pool *pool, const snug_graph *graph, const struct op *op,
                            struct signatures *signatures);

#endif
