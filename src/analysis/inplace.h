/* What an operator saves when an output lies on an input. Every pass asks here.
 *
 *     same bytes    slice        join         overwrite    trail
 *     in  ######    in  ######   in  ###      in  ######   in     ######
 *     out ######    out   ##     out ######   out ######   out ######
 *                                                              ^^^ the safe distance
 */
#ifndef SNUG_ANALYSIS_INPLACE_H
#define SNUG_ANALYSIS_INPLACE_H

#include "base/arith.h"
#include "ir/graph/graph.h"

enum reuse_kind {
    REUSE_NONE,     /* The options or the tensors rule it out. */
    REUSE_ALIAS,    /* The two are one allocation, whichever lives longer. */
    REUSE_PART,     /* A slice or a join. It saves only what dies with the operator. */
    REUSE_OVERWRITE /* Only if the input dies with the operator. */
};

struct reuse {
    enum reuse_kind kind;
    uint64_t distance; /* By which the output must start below the input. */
    uint64_t saving;
};

/* Whether it is required, or open to a plan at this level. */
bool snug_may_share(const snug_graph *graph, const snug_sharing *sharing, snug_share level);

/* Sizes and the distance are rounded up to `unit`. */
struct reuse snug_reuse_of(const snug_graph *graph, const snug_sharing *sharing, snug_share level,
                           uint64_t unit);

/* The same for a tile of the operator, whose operands have these sizes. */
struct reuse snug_reuse_of_tile(const snug_graph *graph, const snug_sharing *sharing,
                                snug_share level, uint64_t input, uint64_t output);

#endif
