/* Turns a runtime's scratch requests into scratch tensors of the graph's operators. */
#include "pipeline/runtime/runtime.h"

static snug_status add_scratch(struct pool *pool, const struct op *op, uint64_t bytes,
                               snug_graph *graph, id_vec *scratch, snug_error *err)
{
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    uint32_t id;
    spec.bytes = bytes;
    spec.alignment = graph->tensors.count ? graph->tensors.at[0].alignment : 1;
    NEED(spec.name = snug_format(pool, "%.200s scratch %zu", op->name, scratch->count));
    TRY(snug_add_named_tensor(pool, graph, spec, &id, err));
    PUSH(pool, *scratch, id);
    return SNUG_OK;
}

snug_status snug_graph_with_scratch(struct pool *pool, const snug_graph *graph,
                                    const struct runtime_model *runtime, snug_graph **made,
                                    snug_error *err)
{
    id_vec scratch = {0};
    *made = NULL;
    if (!runtime || !runtime->scratch_count)
        return SNUG_OK;
    TRY(snug_graph_create(&pool->allocator, made, err));
    TRY(snug_copy_all_but_ops(graph, *made, err));
    for (size_t id = 0, next = 0; id < graph->ops.count; id++) {
        const struct op *op = &graph->ops.at[id];
        snug_op_spec spec = snug_spec_of_op(op);
        for (scratch.count = 0; next < runtime->scratch_count && runtime->scratch[next].op == id;)
            TRY(add_scratch(pool, op, runtime->scratch[next++].written, *made, &scratch, err));
        spec.scratch = scratch.at;
        spec.scratch_count = scratch.count;
        TRY(snug_copy_op(op, &spec, *made, err));
    }
    if (graph->tied)
        NEED((*made)->tied =
                 snug_copy(&(*made)->pool, graph->tied, graph->ops.count * sizeof *graph->tied));
    return snug_graph_finish(*made, err);
}
