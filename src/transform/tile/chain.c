#include "transform/tile/chain.h"
#include "analysis/dag.h"

uint64_t snug_box_bytes(const struct op_chain *chain, uint32_t tensor, const struct box *box)
{
    return round_up(box_elements(box) * chain->element_bytes[tensor],
                    chain->graph->tensors.at[tensor].alignment);
}

bool snug_is_contiguous(const struct op_chain *chain, uint32_t tensor, const struct box *part,
                        const struct box *whole)
{
    uint64_t start, step;
    return chain->share >= SNUG_SHARE_INPLACE && box_find_run(part, whole, &start, &step) &&
           step * chain->element_bytes[tensor] % chain->graph->tensors.at[tensor].alignment == 0;
}

static void note_positions(uint32_t *positions, struct ids tensors, uint32_t position)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.at[i] != SNUG_NONE)
            positions[tensors.at[i]] = position;
}

static void find_positions(struct op_chain *chain, bool keep_inputs)
{
    const snug_graph *graph = chain->graph;
    uint32_t end = (uint32_t)chain->ops.count;
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        chain->full_boxes[t] = snug_whole_box(&graph->tensors.at[t]);
        chain->written_at[t] = chain->last_read_at[t] = SNUG_NONE;
        chain->element_bytes[t] = (uint8_t)snug_element_bytes(&graph->tensors.at[t]);
        chain->channel_axes[t] = (uint8_t)(MAX(graph->tensors.at[t].rank, 1) - 1);
    }
    for (uint32_t position = 0; position < end; position++) {
        note_positions(chain->written_at, graph->ops.at[chain->ops.at[position]].outputs, position);
        note_positions(chain->last_read_at, graph->ops.at[chain->ops.at[position]].inputs,
                       position);
    }
    note_positions(chain->last_read_at, graph->regions.at[SNUG_MAIN_REGION].outputs, end);
    for (size_t i = 0; i < graph->regions.at[SNUG_MAIN_REGION].inputs.count; i++)
        if (is_kept_input(graph, keep_inputs, i))
            note_positions(chain->last_read_at,
                           (struct ids){&graph->regions.at[SNUG_MAIN_REGION].inputs.at[i], 1}, end);
}

/* An operator that states no layout keeps that of its first input. */
static void find_channels(struct op_chain *chain, uint32_t id)
{
    const snug_graph *graph = chain->graph;
    const struct op *op = &graph->ops.at[id];
    const struct access_map *access_map = &chain->cost_model->access_maps[id];
    int axis = snug_channel_axis(op);
    if (!op->attributes || op->outputs.count != 1 || !is_value(graph, op->outputs.at[0]))
        return;
    uint32_t input = op->inputs.at[0], output = op->outputs.at[0];
    if (op->kind == KIND_RESHAPE) {
        for (axis = 0; !access_map->why_whole && axis < BOX_AXES; axis++)
            if (access_map->axis_maps[0][axis].axis == chain->channel_axes[input])
                chain->channel_axes[output] = (uint8_t)axis;
    } else if (graph->tensors.at[input].rank == graph->tensors.at[output].rank) {
        chain->channel_axes[output] = axis == NO_AXIS ? chain->channel_axes[input] : (uint8_t)axis;
    }
}

/* A folded operator that reads a value reads its shape, so the value must still exist. */
static void find_whole_tensors(struct op_chain *chain)
{
    FOR_EACH (const struct op, op, chain->graph->ops)
        for (size_t i = 0; op->folded && i < op->inputs.count; i++)
            if (op->inputs.at[i] != SNUG_NONE)
                chain->stays_whole[op->inputs.at[i]] = true;
}

static snug_status measure_live_bytes(struct pool *pool, struct op_chain *chain, bool keep_inputs)
{
    const snug_graph *graph = chain->graph;
    const snug_options options = {
        .share = chain->share, .alignment = 1, .keep_inputs = keep_inputs};
    struct dag_source source = {.graph = graph, .options = &options};
    struct dag dag;
    struct schedule schedule;
    uint64_t *scratch;
    NEW(pool, scratch, graph->ops.count);
    for (size_t id = 0; id < graph->ops.count; id++)
        scratch[id] = chain->cost_model->access_maps[id].scratch;
    source.extra = scratch;
    NEW(pool, source.class_of, graph->tensors.count);
    NEW(pool, source.node_of, graph->ops.count);
    TRY(snug_dag_of(pool, &source, SNUG_MAIN_REGION, &dag));
    TRY(snug_schedule_create(pool, &dag, &schedule));
    for (uint32_t position = 0; position < chain->ops.count; position++)
        schedule.nodes[position] = source.node_of[chain->ops.at[position]];
    snug_measure(&dag, &schedule);
    chain->before = schedule.live;
    chain->during = schedule.height;
    return SNUG_OK;
}

snug_status snug_analyse_chain(struct pool *pool, struct op_chain *chain, bool keep_inputs)
{
    const snug_graph *graph = chain->graph;
    NEW(pool, chain->full_boxes, graph->tensors.count);
    NEW(pool, chain->element_bytes, graph->tensors.count);
    NEW(pool, chain->channel_axes, graph->tensors.count);
    NEW(pool, chain->stays_whole, graph->tensors.count);
    NEW(pool, chain->written_at, graph->tensors.count);
    NEW(pool, chain->last_read_at, graph->tensors.count);
    find_positions(chain, keep_inputs);
    find_whole_tensors(chain);
    FOR_EACH (const uint32_t, id, chain->ops)
        find_channels(chain, *id);
    return measure_live_bytes(pool, chain, keep_inputs);
}
