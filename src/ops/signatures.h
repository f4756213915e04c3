/* The ways in which one operator can run on the devices of one mesh axis. */
#ifndef SNUG_OPS_SIGNATURES_H
#define SNUG_OPS_SIGNATURES_H

#include "ir/graph/graph.h"

/* How a tensor lies on the devices: one of these, or else split evenly along that axis. */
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
    char label; /* That is split, or 0. */
    bool divides_flops;
};

struct signatures {
    const struct signature *at;
    size_t count;
};

/* All-broadcast comes first, then the splits, then the ways in which partial sums pass through.
 * One tensor that is two inputs may have to lie in two ways. Everything comes from `pool`. */
snug_status snug_signatures(struct pool *pool, const snug_graph *graph, const struct op *op,
                            struct signatures *signatures);

#endif
