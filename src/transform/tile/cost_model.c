/* What tiles cost where no runtime says. */
#include "transform/tile/chain.h"
#include "transform/tile/tuning.h"

enum {
    FILE_BYTES_PER_NODE = 128
};

snug_status snug_plain_cost_model(struct pool *pool, const snug_graph *graph,
                                  struct cost_model *cost_model)
{
    uint64_t largest = 0;
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        largest = MAX(largest, is_value(graph, t) ? MIN(graph->tensors.at[t].bytes, INT32_MAX) : 0);
    struct overhead each = {.fixed = (uint32_t)(largest / OPS_WORTH_A_TENSOR + 1)};
    *cost_model = (struct cost_model){.added = {each, each, each, each, each},
                                      .file_bytes_per_node = FILE_BYTES_PER_NODE,
                                      .most_joined = MAX_CUT_OPERANDS,
                                      .is_notional = true};
    NEW(pool, cost_model->access_maps, graph->ops.count);
    NEW(pool, cost_model->overheads, graph->ops.count);
    for (size_t id = 0; id < graph->ops.count; id++) {
        cost_model->overheads[id] = each;
        TRY(snug_map_access(pool, graph, &graph->ops.at[id], &cost_model->access_maps[id]));
        if (graph->ops.at[id].region != SNUG_MAIN_REGION)
            cost_model->access_maps[id].why_whole = "only the main subgraph is tiled";
    }
    return SNUG_OK;
}
