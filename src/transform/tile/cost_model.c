/* What tiles cost, beside the bytes of their tensors. */
#include "transform/tile/sweep.h"

enum {
    FILE_BYTES_PER_NODE = 128,
    INDEX_BYTES = 4,
    SHORTEST_GATHERED_RUN = 4 /* In elements. A memcpy for fewer is hardly faster than a slice. */
};

snug_status snug_default_cost_model(struct pool *pool, const snug_graph *graph,
                                    struct cost_model *cost_model)
{
    uint64_t largest = 0;
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        largest = MAX(largest, is_value(graph, t) ? MIN(graph->tensors.at[t].bytes, INT32_MAX) : 0);
    struct overhead each = {.fixed = (uint32_t)(largest / OPS_WORTH_A_TENSOR + 1)};
    *cost_model = (struct cost_model){.file_bytes_per_node = FILE_BYTES_PER_NODE,
                                      .max_joined = MAX_CUT_OPERANDS,
                                      .is_default = true};
    cost_model->pool = pool;
    NEW(pool, cost_model->access_maps, graph->ops.count);
    NEW(pool, cost_model->overheads, graph->ops.count);
    NEW(pool, cost_model->work_rates, graph->ops.count);
    for (size_t kind = 0; kind < NODE_KINDS; kind++)
        cost_model->copies[kind].overhead = each;
    for (size_t id = 0; id < graph->ops.count; id++) {
        cost_model->overheads[id] = each;
        TRY(snug_map_access(pool, graph, &graph->ops.at[id], &cost_model->access_maps[id]));
        cost_model->work_rates[id].per_element = (double)cost_model->access_maps[id].work;
        if (graph->ops.at[id].region != SNUG_MAIN_REGION)
            cost_model->access_maps[id].why_whole = "only the main subgraph is tiled";
    }
    return SNUG_OK;
}

static uint64_t elements_before(const struct box *box, int end)
{
    uint64_t elements = 1;
    for (int axis = 0; axis < end; axis++)
        elements *= (uint64_t)box_extent(box, axis);
    return elements;
}

int snug_gathered_axis(const snug_graph *graph, const struct cost_model *cost_model,
                       const struct tiled_program *program, const struct tile_node *node)
{
    if (node->kind != NODE_SLICE || !cost_model->can_gather ||
        !cost_model->can_gather[tensor_of(program, node->output)])
        return NO_AXIS;
    struct box to = box_in(graph, program, node->output),
               from = box_in(graph, program, program->inputs.at[node->first_input]);
    uint64_t elements = box_elements(&to);
    int axis = elements < cost_model->min_gathered ? NO_AXIS : only_differing_axis(&to, &from);
    return axis != NO_AXIS && elements >= SHORTEST_GATHERED_RUN * elements_before(&to, axis + 1)
               ? axis
               : NO_AXIS;
}

/* Leaves out the overhead of the node's tensors. */
static struct tiling_cost cost_of_node(const struct op_chain *chain,
                                       const struct tiled_program *program,
                                       const struct tile_node *node)
{
    const struct cost_model *cost_model = chain->cost_model;
    uint32_t tensor = tensor_of(program, node->output);
    const struct box *box = is_piece(program, node->output) ? &piece_of(program, node->output)->box
                                                            : &chain->full_boxes[tensor];
    int64_t channels = box_extent(box, (int)chain->graph->tensors.at[tensor].rank - 1);
    uint64_t elements = box_elements(box);
    if (node->kind == NODE_PART)
        return (struct tiling_cost){
            .overhead = overhead_of(&cost_model->overheads[node->op], channels),
            .work = work_of(&cost_model->work_rates[node->op], elements, channels)};
    int axis = snug_gathered_axis(chain->graph, cost_model, program, node);
    const struct copy_cost *rates =
        axis == NO_AXIS ? &cost_model->copies[node->kind] : &cost_model->gather;
    uint64_t runs = node->kind == NODE_JOIN ? elements_before(box, node->axis) * node->input_count
                                            : elements_before(box, axis + 1);
    double each = rates->per_element + rates->per_byte * chain->element_bytes[tensor];
    return (struct tiling_cost){
        .overhead = overhead_of(&rates->overhead, channels),
        .work = (int64_t)(rates->call + rates->per_run * (double)runs + each * (double)elements),
        .file_bytes = axis == NO_AXIS ? 0 : INDEX_BYTES * box_extent(box, axis)};
}

static int64_t work_of_whole(const snug_graph *graph, const struct cost_model *cost_model,
                             uint32_t id)
{
    const struct op *op = &graph->ops.at[id];
    if (op->folded || !op->outputs.count || op->outputs.at[0] == SNUG_NONE)
        return 0;
    const struct tensor *output = &graph->tensors.at[op->outputs.at[0]];
    struct box box = output->shape ? snug_whole_box(output) : NO_BOX;
    return work_of(&cost_model->work_rates[id], box_elements(&box),
                   output->shape && output->rank ? output->shape[output->rank - 1] : 1);
}

uint64_t snug_work_of_graph(const snug_graph *graph, const struct cost_model *cost_model)
{
    uint64_t work = 0;
    for (uint32_t id = 0; id < graph->ops.count; id++)
        work = MIN(work + (uint64_t)work_of_whole(graph, cost_model, id), (uint64_t)INT64_MAX / 2);
    return work;
}

int64_t snug_added_work(const struct op_chain *chain, const struct tiled_program *program)
{
    int64_t work = 0;
    FOR_EACH (const uint32_t, op, chain->ops)
        work -= work_of_whole(chain->graph, chain->cost_model, *op);
    FOR_EACH (const struct tile_node, node, program->nodes)
        work += node->kind == NODE_WHOLE ? work_of_whole(chain->graph, chain->cost_model, node->op)
                                         : cost_of_node(chain, program, node).work;
    return work;
}

void snug_add_node_costs(struct sweep *sweep, const struct checkpoint *before)
{
    /* The tensors that each kind of node adds, in quarters. Slices and pads also have constant
     * inputs, but equal ones are shared. */
    static const uint32_t TENSORS[NODE_KINDS] = {0, 4, 8, 5, 4};
    const struct tiled_program *program = &sweep->program;
    const struct cost_model *cost_model = sweep->chain->cost_model;
    struct tiling_cost *cost = &sweep->checkpoint.cost;
    for (size_t n = before->nodes; n < program->nodes.count; n++) {
        const struct tile_node *node = &program->nodes.at[n];
        struct tiling_cost own = cost_of_node(sweep->chain, program, node);
        cost->overhead += own.overhead + cost_model->tensors.kept * TENSORS[node->kind] / 4;
        cost->work += own.work;
        cost->file_bytes +=
            own.file_bytes + cost_model->file_bytes_per_node * TENSORS[node->kind] / 4;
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

void snug_subtract_untiled(struct sweep *sweep, uint32_t position)
{
    const struct op_chain *chain = sweep->chain;
    const struct op *op = op_at(chain, position);
    const struct tensor *output = &chain->graph->tensors.at[op->outputs.at[0]];
    struct tiling_cost *cost = &sweep->checkpoint.cost;
    cost->overhead -= overhead_of(&chain->cost_model->overheads[chain->ops.at[position]],
                                  output->shape[output->rank - 1]) +
                      chain->cost_model->tensors.kept;
    cost->work -= work_of_whole(chain->graph, chain->cost_model, chain->ops.at[position]);
    cost->nodes--;
}
