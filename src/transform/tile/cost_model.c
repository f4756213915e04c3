/* What tiles cost, beside the bytes of their tensors. */
#include "transform/tile/sweep.h"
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
    cost_model->pool = pool;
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

void snug_charge_nodes(struct sweep *sweep, const struct checkpoint *before)
{
    /* In quarters: slices and pads have constants too, of which the equal ones are shared. */
    static const uint32_t TENSORS[NODE_KINDS] = {0, 4, 8, 5, 4};
    const struct tiled_program *program = &sweep->program;
    const struct cost_model *cost_model = sweep->chain->cost_model;
    struct tiling_cost *cost = &sweep->checkpoint.cost;
    for (size_t n = before->nodes; n < program->nodes.count; n++) {
        const struct tile_node *node = &program->nodes.at[n];
        const struct access_map *access_map = &cost_model->access_maps[node->op];
        const struct box *box = box_of(sweep, node->output);
        size_t rank = sweep->chain->graph->tensors.at[tensor_of(program, node->output)].rank;
        cost->overhead += overhead_of(node->kind == NODE_PART ? &cost_model->overheads[node->op]
                                                              : &cost_model->added[node->kind],
                                      box_extent(box, (int)rank - 1)) +
                          cost_model->tensors.kept * TENSORS[node->kind] / 4;
        cost->work += node->kind == NODE_PART ? (int64_t)(access_map->work * box_elements(box)) : 0;
        cost->file_bytes += cost_model->file_bytes_per_node * TENSORS[node->kind] / 4;
        cost->nodes++;
    }
    for (size_t p = before->pieces; p < program->pieces.count; p++) {
        if (is_constant(sweep->chain->graph, program->pieces.at[p].tensor)) {
            cost->overhead += cost_model->tensors.kept;
            cost->file_bytes +=
                cost_model->file_bytes_per_node + (int64_t)program->pieces.at[p].bytes;
        }
    }
    sweep->ticks += program->nodes.count - before->nodes;
    note_counts(sweep);
}

void snug_credit_whole(struct sweep *sweep, uint32_t place)
{
    const struct op_chain *chain = sweep->chain;
    const struct op *op = op_at(chain, place);
    const struct tensor *output = &chain->graph->tensors.at[op->outputs.at[0]];
    struct tiling_cost *cost = &sweep->checkpoint.cost;
    cost->overhead -= overhead_of(&chain->cost_model->overheads[chain->ops.at[place]],
                                  output->shape[output->rank - 1]) +
                      chain->cost_model->tensors.kept;
    cost->work -= (int64_t)(access_map_at(chain, place)->work *
                            box_elements(&chain->wholes[op->outputs.at[0]]));
    cost->nodes--;
}
