/* Helpers for passes that build a new graph from an old one. */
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

snug_status snug_copy_all_but_ops(const snug_graph *from, snug_graph *to, snug_error *err)
{
    FOR_EACH (const struct fixed_memory, memory, from->memories) {
        snug_memory_spec spec = {sizeof spec, memory->name, memory->size, memory->is_counted};
        TRY(snug_graph_add_memory(to, &spec, NULL, err));
    }
    for (uint32_t t = 0; t < from->tensors.count; t++) {
        snug_tensor_spec spec = snug_spec_of_tensor(&from->tensors.at[t]);
        TRY(snug_graph_add_tensor(to, &spec, NULL, err));
        to->tensors.at[t].role = from->tensors.at[t].role;
        to->tensors.at[t].passed_from = from->tensors.at[t].passed_from;
    }
    for (uint32_t r = 0; r < from->regions.count; r++) {
        const struct region *region = &from->regions.at[r];
        if (r != SNUG_MAIN_REGION)
            TRY(snug_graph_add_region(to, region->name, NULL, err));
        TRY(snug_graph_set_ends(to, r, region->inputs.at, region->inputs.count, region->outputs.at,
                                region->outputs.count, err));
    }
    to->batch = from->batch;
    return SNUG_OK;
}

snug_status snug_copy_op(const struct op *op, const snug_op_spec *spec, snug_graph *to,
                         snug_error *err)
{
    uint32_t id;
    TRY(snug_graph_add_op(to, spec, &id, err));
    to->ops.at[id].overlaps_freely = op->overlaps_freely;
    to->ops.at[id].reads_view = op->reads_view;
    return SNUG_OK;
}

snug_status snug_add_named_tensor(struct pool *pool, snug_graph *graph, snug_tensor_spec spec,
                                  uint32_t *id, snug_error *err)
{
    while (snug_names_find(&graph->names, spec.name) != SNUG_NONE)
        NEED(spec.name = snug_format(pool, "%s#%zu", spec.name, graph->tensors.count));
    return snug_graph_add_tensor(graph, &spec, id, err);
}
