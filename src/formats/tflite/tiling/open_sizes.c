/* LiteRT lets an application resize the dimensions that a model declares open. Tiles have fixed
 * bounds, so a tiled model keeps an open batch only if every piece spans it, and else declares
 * nothing open. */
#include "formats/tflite/tiling/tiling.h"

enum {
    BATCH = 1 /* As a set of axes. */
};

static bool passes_batch(const struct lite *lite, const struct access_map *access_map,
                         const struct lite_op *op, const snug_graph *graph)
{
    for (size_t i = 0; !access_map->why_whole && i < op->inputs.count; i++)
        if (is_value(graph, op->inputs.at[i]) && !lite->tensors.at[op->inputs.at[i]].is_decoded &&
            access_map->axis_maps[i][0].axis != 0)
            return false;
    return !access_map->why_whole;
}

static bool declares_only_batch(const struct lite *lite, struct ids tensors)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (snug_tflite_operand(lite, tensors, i)->open_axes != BATCH)
            return false;
    return true;
}

bool snug_tflite_keeps_batch_open(const struct lite *lite, const snug_graph *graph,
                                  const struct cost_model *cost_model,
                                  const struct tiled_program *program)
{
    size_t end = program->nodes.count;
    if (!declares_only_batch(lite, lite->subgraphs.at[0].inputs))
        return false;
    FOR_EACH (const struct tile_piece, piece, program->pieces)
        if (is_value(graph, piece->tensor) &&
            box_extent(&piece->box, 0) != dimension_of(&lite->tensors.at[piece->tensor], 0))
            return false;
    while (end && program->nodes.at[end - 1].kind == NODE_WHOLE)
        end--;
    for (size_t n = 0; n < end; n++) {
        const struct tile_node *node = &program->nodes.at[n];
        const struct lite_op *op = &lite->ops.at[node->op];
        if (node->kind != NODE_PART && node->kind != NODE_WHOLE)
            continue;
        /* A part of a reshape is given an open batch. That of a transposed convolution is not. */
        bool is_as_declared =
            node->kind == NODE_WHOLE || (graph->ops.at[node->op].kind == KIND_RESHAPE &&
                                         declares_only_batch(lite, (struct ids){op->inputs.at, 1}));
        if ((node->kind == NODE_PART && op->code == OP_TRANSPOSE_CONV) ||
            (!passes_batch(lite, &cost_model->access_maps[node->op], op, graph) &&
             !(is_as_declared && declares_only_batch(lite, op->outputs))))
            return false;
    }
    return true;
}

/* Each signature is pointed at its tensor's shape, since tensors may share one vector. */
void snug_tflite_close_sizes(struct root *root, struct table subgraph, uint8_t *old)
{
    struct flatbuffer *file = &root->file;
    struct vector tensors = snug_fb_span(file, subgraph, SUBGRAPH_TENSORS, 4);
    for (uint32_t t = 0; t < tensors.count; t++) {
        struct table table = snug_fb_table_at(file, tensors, t);
        size_t field = snug_fb_field(file, table, TENSOR_SHAPE_SIGNATURE, 4),
               shape = snug_fb_target(file, table, TENSOR_SHAPE);
        if (root->lite->tensors.at[t].open_axes && shape > field)
            store_little(old + field, 4, shape - field);
    }
}
