/* Several graphs as one, for a program that runs one of them at a time in one arena. */
#ifndef SNUG_TRANSFORM_JOIN_JOIN_H
#define SNUG_TRANSFORM_JOIN_JOIN_H

#include "ir/graph/graph.h"

struct joined_part {
    const snug_graph *graph; /* Finished. */
    const char *name;        /* "name/" is put in front of each of the graph's own names. */
};

/* Each part runs between an operator that makes its inputs and one that reads its outputs. No value
 * is live from one part to the next, so they may run in any order and any number of times. Tensors
 * whose names match a pattern become state, one for each name. `joined` must be empty. */
snug_status snug_join_graphs(struct pool *pool, const struct joined_part *parts, size_t count,
                             const char *const *shared, size_t shared_count, snug_graph *joined,
                             snug_error *err);

#endif
