/* Reads a graph back as the specs that the builder takes. */
#include "base/options.h"
#include "ir/graph/graph.h"

snug_tensor_spec snug_spec_of_tensor(const struct tensor *tensor)
{
    return (snug_tensor_spec){.struct_size = sizeof(snug_tensor_spec),
                              .name = tensor->name,
                              .bytes = tensor->bytes,
                              .storage = tensor->storage,
                              .alignment = tensor->alignment,
                              .pinned = tensor->pinned,
                              .type = tensor->type,
                              .shape = tensor->shape,
                              .rank = tensor->rank,
                              .non_reusable = tensor->non_reusable,
                              .memory = tensor->memory,
                              .is_frozen = tensor->is_frozen,
                              .quantisation = tensor->quantisation,
                              .data = tensor->data};
}

snug_op_spec snug_spec_of_op(const struct op *op)
{
    return (snug_op_spec){.struct_size = sizeof(snug_op_spec),
                          .name = op->name,
                          .type = op->type,
                          .region = op->region,
                          .inputs = op->inputs.at,
                          .input_count = op->inputs.count,
                          .outputs = op->outputs.at,
                          .output_count = op->outputs.count,
                          .scratch = op->scratch.at,
                          .scratch_count = op->scratch.count,
                          .after = op->after.at,
                          .after_count = op->after.count,
                          .sharing = op->sharing,
                          .sharing_count = op->sharing_count,
                          .has_effects = op->has_effects,
                          .control = op->control,
                          .binding = op->binding,
                          .regions = op->regions.at,
                          .region_count = op->regions.count,
                          .flops = op->flops,
                          .transcendentals = op->transcendentals,
                          .source = op->source,
                          .kind = snug_kinds[op->kind].name,
                          .activation = snug_kinds[op->activation].name,
                          .is_random = op->is_random,
                          .axes = op->axes,
                          .attributes = op->attributes};
}

/* `ours` is NULL if there is no such thing. The caller's struct may be an earlier, shorter one. */
static snug_status copy_out(void *callers, const void *ours, const char *what, uint32_t id,
                            snug_error *err)
{
    snug_error own = {0};
    snug_status status = SNUG_OK;
    if (!ours)
        status = BAD_INPUT(&own, "the graph is NULL, or has no %s %" PRIu32, what, id);
    else if (!callers || *(size_t *)callers < sizeof(size_t))
        status = BAD_INPUT(
            &own, "the struct for the %s is NULL, or did not start from its INIT value", what);
    else if (*(size_t *)callers > *(const size_t *)ours)
        status =
            BAD_INPUT(&own, "the struct for the %s is from a later Snugfit than this one", what);
    else
        snug_give_struct(callers, ours);
    return snug_conclude(status, &own, err);
}

snug_status snug_graph_get_info(const snug_graph *graph, snug_graph_info *info, snug_error *err)
{
    REFUSE_NULL(graph, err);
    snug_graph_info ours = {sizeof ours, graph->tensors.count, graph->ops.count,
                            graph->regions.count, graph->memories.count};
    return copy_out(info, &ours, "graph", 0, err);
}

snug_status snug_graph_get_tensor(const snug_graph *graph, uint32_t id, snug_tensor_spec *tensor,
                                  snug_error *err)
{
    if (!graph || id >= graph->tensors.count)
        return copy_out(tensor, NULL, "tensor", id, err);
    snug_tensor_spec ours = snug_spec_of_tensor(&as_built(graph)->tensors.at[id]);
    return copy_out(tensor, &ours, "tensor", id, err);
}

snug_status snug_graph_get_op(const snug_graph *graph, uint32_t id, snug_op_spec *op,
                              snug_error *err)
{
    if (!graph || id >= graph->ops.count)
        return copy_out(op, NULL, "operator", id, err);
    snug_op_spec ours = snug_spec_of_op(&as_built(graph)->ops.at[id]);
    return copy_out(op, &ours, "operator", id, err);
}

snug_status snug_graph_get_region(const snug_graph *graph, uint32_t id, snug_region_info *region,
                                  snug_error *err)
{
    if (!graph || id >= graph->regions.count)
        return copy_out(region, NULL, "region", id, err);
    const struct region *own = &as_built(graph)->regions.at[id];
    snug_region_info ours = {sizeof ours,     own->name,         own->inputs.at,
                             own->outputs.at, own->inputs.count, own->outputs.count};
    return copy_out(region, &ours, "region", id, err);
}

snug_status snug_graph_get_memory(const snug_graph *graph, uint32_t id, snug_memory_spec *memory,
                                  snug_error *err)
{
    if (!graph || !id || id > graph->memories.count)
        return copy_out(memory, NULL, "fixed memory", id, err);
    const struct fixed_memory *own = &graph->memories.at[id - 1];
    snug_memory_spec ours = {sizeof ours, own->name, own->size, own->is_counted};
    return copy_out(memory, &ours, "fixed memory", id, err);
}
