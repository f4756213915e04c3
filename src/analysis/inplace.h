/* What an operator saves when an output lies on an input. Every pass asks here.
 *
 *     same bytes    slice        join         overwrite    partial overlap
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
    uint64_t distance; /* The output must start this far below the input. */
    uint64_t saving;
};

/* Whether the sharing is required, or is allowed at this level. */
bool snug_may_share(const snug_graph *graph, const snug_sharing *sharing, snug_share level);

/* Sizes and the distance are rounded up to `unit`. */
struct reuse snug_reuse_of(const snug_graph *graph, const snug_sharing *sharing, snug_share level,
                           uint64_t unit);

/* The same for a tile of the operator, whose operands have these sizes. */
struct reuse snug_reuse_of_tile(const snug_graph *graph, const snug_sharing *sharing,
                                snug_share level, uint64_t input, uint64_t output);

#endif
