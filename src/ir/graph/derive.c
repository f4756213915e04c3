/* Clones a graph, keeping all ids, and computes a graph's derived fields. */
#include "ir/graph/graph.h"

#define CLONE(pool, vec)                                                                           \
    do {                                                                                           \
        (vec).room = (vec).count;                                                                  \
        if ((vec).count)                                                                           \
            NEED((vec).at = snug_copy(pool, (vec).at, (vec).count * sizeof *(vec).at));            \
    } while (0)

snug_status snug_clone_graph(struct pool *pool, const snug_graph *graph, snug_graph *clone)
{
    *clone = *graph;
    clone->pool = snug_pool(&pool->allocator);
    CLONE(pool, clone->tensors);
    CLONE(pool, clone->ops);
    CLONE(pool, clone->regions);
    return SNUG_OK;
}

snug_status snug_derive_graph(struct pool *scratch, snug_graph *graph, snug_error *err)
{
    TRY(snug_trace_values(scratch, graph, err));
    TRY(snug_validate_calls(scratch, graph, err));
    return snug_order_by_dependencies(scratch, graph, err);
}
