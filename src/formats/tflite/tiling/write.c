/* Writes a tiled program as a new main subgraph, reusing old operators, options and weights. */
#include "formats/tflite/tiling/tiling.h"

enum {
    GATHER = NODE_KINDS, /* A slice that is written as a GATHER. */
    DILATED_DEPTHWISE_VERSION = 2
};

struct program_writer {
    struct root *root;
    const snug_graph *graph;
    const struct cost_model *cost_model;
    const struct tiled_program *program;
    struct new_tensors tensors;
    struct vector old_ops;
    int64_t (*repadded)[2]; /* For each operator and padding: its options, once they are made. */
    int64_t dilated_opcode; /* One more than the index. */
    int64_t axis_options[BOX_AXES];     /* Of a join or a gather, which are laid out alike. */
    int64_t opcodes[NODE_KINDS + 1][3]; /* One more than the index, by kind and type. */
};

static struct box box_at(const struct program_writer *writer, uint32_t operand)
{
    return box_in(writer->graph, writer->program, operand);
}

static int32_t index_of(const struct program_writer *writer, uint32_t operand)
{
    return (int32_t)(is_piece(writer->program, operand)
                         ? writer->tensors.index_of[operand - writer->program->tensor_count]
                         : operand);
}

/* With the version that LiteRT's converter would give it for the type. */
static snug_status opcode_for(struct program_writer *writer, unsigned kind, uint32_t type,
                              int64_t *index)
{
    static const int64_t CODES[] = {[NODE_SLICE] = OP_SLICE,
                                    [NODE_PAD] = OP_PAD,
                                    [NODE_JOIN] = OP_CONCATENATION,
                                    [GATHER] = OP_GATHER};
    struct root *root = writer->root;
    int64_t version = type == TYPE_INT8 ? 2 : type == TYPE_INT16 ? 3 : 1;
    int64_t *known = &writer->opcodes[kind][version - 1];
    int64_t fields[] = {CODES[kind], 0, version + (version == 3 && kind == NODE_SLICE),
                        CODES[kind]};
    if (!*known) {
        PUSH(root->prefix.pool, root->opcodes,
             snug_prefix_table(&root->prefix, fields, COUNT_OF(fields), 0));
        *known = (int64_t)root->opcodes.count;
    }
    *index = *known - 1;
    return SNUG_OK;
}

static bool has_new_windows(const struct tile_node *node)
{
    return node->fold && node->fold->has_new_windows;
}

/* The first version of DEPTHWISE_CONV_2D has no dilation. */
static snug_status allow_dilation(struct program_writer *writer, const struct tile_node *node,
                                  int64_t *index)
{
    struct root *root = writer->root;
    const snug_window *windows = node->fold->op.attributes->windows;
    struct table old =
        snug_fb_table_at(&root->file, snug_fb_span(&root->file, root->lite->root, MODEL_OPCODES, 4),
                         (uint32_t)*index);
    int64_t fields[] = {OP_DEPTHWISE_CONV_2D, 0, DILATED_DEPTHWISE_VERSION, OP_DEPTHWISE_CONV_2D};
    if (root->lite->ops.at[node->op].code != OP_DEPTHWISE_CONV_2D ||
        MAX(windows[ROWS].dilation, windows[COLUMNS].dilation) == 1 ||
        snug_fb_scalar(&root->file, old, OPCODE_VERSION, 4) >= DILATED_DEPTHWISE_VERSION)
        return SNUG_OK;
    if (!writer->dilated_opcode) {
        PUSH(root->prefix.pool, root->opcodes,
             snug_prefix_table(&root->prefix, fields, COUNT_OF(fields), 0));
        writer->dilated_opcode = (int64_t)root->opcodes.count;
    }
    *index = writer->dilated_opcode - 1;
    return SNUG_OK;
}

/* For a part whose padding or windows differ from the whole operator's. */
static int64_t window_options(struct program_writer *writer, const struct tile_node *node)
{
    const struct lite_op *op = &writer->root->lite->ops.at[node->op];
    const char *widths = snug_tflite_window_fields(op->code);
    const snug_attributes *folded = has_new_windows(node) ? node->fold->op.attributes : NULL;
    int64_t fields[MAX_NEW_FIELDS] = {
        folded && folded->pads_itself && !node->drops_padding ? PADDING_SAME : PADDING_VALID};
    int64_t *known = &writer->repadded[node->op][fields[0]];
    if (*known)
        return *known;
    for (uint32_t i = 1; widths[i]; i++)
        fields[i] =
            (int64_t)snug_fb_scalar(&writer->root->file, op->options, i, widths[i] == 'b' ? 1 : 4);
    if (folded) {
        int64_t *dilations = &fields[op->code == OP_CONV_2D ? CONV_DILATIONS : DEPTHWISE_DILATIONS];
        dilations[0] = folded->windows[COLUMNS].dilation;
        dilations[1] = folded->windows[ROWS].dilation;
    }
    return *known = snug_prefix_table(&writer->root->prefix, fields, strlen(widths), 0);
}

static void list_shape(const struct program_writer *writer, uint32_t operand, int32_t *shape)
{
    struct box box = box_at(writer, operand);
    for (int axis = 0; axis < BOX_AXES; axis++)
        shape[axis] = box_extent(&box, axis);
    shape[0] = writer->tensors.keeps_batch_open ? -1 : shape[0];
}

static int64_t options_with_list(struct program_writer *writer, const int32_t *list, size_t count)
{
    int64_t place = snug_prefix_ints(&writer->root->prefix, list, count);
    return snug_prefix_table(&writer->root->prefix, &place, 1, 1);
}

/* Unless it is told which, a SQUEEZE drops every axis of length 1, and a part may have more. */
static int64_t squeeze_options(struct program_writer *writer, const struct lite_op *op)
{
    const struct lite_tensor *input = snug_tflite_operand(writer->root->lite, op->inputs, 0);
    int32_t axes[BOX_AXES];
    size_t count = 0;
    if (snug_fb_span(&writer->root->file, op->options, 0, 4).count)
        return (int64_t)op->options.at;
    for (uint32_t axis = 0; axis < input->rank; axis++)
        if (input->shape[axis] == 1)
            axes[count++] = (int32_t)axis;
    return options_with_list(writer, axes, count);
}

static snug_status describe_part(struct program_writer *writer, const struct tile_node *node,
                                 size_t rank, int64_t *fields)
{
    struct flatbuffer *file = &writer->root->file;
    const struct lite_op *op = &writer->root->lite->ops.at[node->op];
    int32_t shape[BOX_AXES];
    snug_tflite_copy_fields(file, snug_fb_table_at(file, writer->old_ops, node->op), TABLE_OPERATOR,
                            fields);
    if (node->drops_padding || has_new_windows(node)) {
        fields[OPERATOR_OPTIONS] = window_options(writer, node);
    } else if (op->code == OP_SQUEEZE) {
        fields[OPERATOR_OPTIONS_KIND] = OPTIONS_SQUEEZE;
        fields[OPERATOR_OPTIONS] = squeeze_options(writer, op);
    } else if (op->code == OP_RESHAPE && snug_fb_field(file, op->options, 0, 4)) {
        list_shape(writer, node->output, shape);
        fields[OPERATOR_OPTIONS] = options_with_list(writer, shape, rank);
    }
    return has_new_windows(node) ? allow_dilation(writer, node, &fields[OPERATOR_OPCODE]) : SNUG_OK;
}

/* The paddings of SPACE_TO_BATCH_ND, or the crops of BATCH_TO_SPACE_ND. */
static snug_status add_block_margins(struct program_writer *writer, const struct tile_node *node,
                                     size_t rank, int32_t *index)
{
    struct box from = box_at(writer, writer->program->inputs.at[node->first_input]),
               to = box_at(writer, node->output);
    const struct access_map *access_map = &writer->cost_model->access_maps[node->op];
    int32_t margins[2 * BOX_AXES], sign = access_map->border == BORDER_ADDED ? 1 : -1;
    for (size_t axis = 1; axis + 1 < rank; axis++) {
        const struct axis_map *map = &access_map->axis_maps[0][axis];
        margins[2 * axis] =
            sign * (from.low[axis] * map->repeats + map->padding - to.low[axis] * map->stride);
        margins[2 * axis + 1] =
            sign * (to.high[axis] * map->stride - map->padding - from.high[axis] * map->repeats);
    }
    return snug_tflite_add_ints(&writer->tensors, margins + 2, 2 * (rank - 2), true, index);
}

/* Adds the constant inputs that give a node its shape, bounds or margins. */
static snug_status add_settings(struct program_writer *writer, const struct tile_node *node,
                                size_t rank, int32_t *inputs)
{
    struct box from = box_at(writer, writer->program->inputs.at[node->first_input]),
               to = box_at(writer, node->output);
    const struct access_map *access_map = &writer->cost_model->access_maps[node->op];
    bool is_part = node->kind == NODE_PART;
    uint32_t code = is_part ? writer->root->lite->ops.at[node->op].code : OP_CONCATENATION;
    int32_t starts[BOX_AXES], extents[BOX_AXES], margins[2 * BOX_AXES];
    if (code == OP_SPACE_TO_BATCH_ND || code == OP_BATCH_TO_SPACE_ND)
        return add_block_margins(writer, node, rank, &inputs[2]);
    for (size_t axis = 0; axis < BOX_AXES; axis++) {
        int32_t shift = is_part ? access_map->axis_maps[0][axis].padding : 0;
        starts[axis] = to.low[axis] - from.low[axis];
        extents[axis] = box_extent(&to, (int)axis);
        margins[2 * axis] = shift - starts[axis];
        margins[2 * axis + 1] = to.high[axis] - from.high[axis] - shift;
    }
    if (node->kind == NODE_SLICE) {
        /* LiteRT may be given a larger batch. */
        extents[0] = extents[0] == box_extent(&from, 0) ? -1 : extents[0];
        TRY(snug_tflite_add_ints(&writer->tensors, starts, rank, false, &inputs[1]));
        return snug_tflite_add_ints(&writer->tensors, extents, rank, false, &inputs[2]);
    }
    if (node->kind == NODE_PAD || (is_part && access_map->border == BORDER_ADDED))
        return snug_tflite_add_ints(&writer->tensors, margins, 2 * rank, true, &inputs[1]);
    if (code == OP_TRANSPOSE_CONV || (code == OP_RESHAPE && node->input_count > 1)) {
        list_shape(writer, node->output, extents);
        return snug_tflite_add_ints(&writer->tensors, extents, rank, false,
                                    &inputs[code == OP_RESHAPE]);
    }
    if (code == OP_RESIZE_NEAREST_NEIGHBOR)
        return snug_tflite_add_ints(&writer->tensors, extents + 1, 2, false, &inputs[1]);
    return SNUG_OK;
}

static snug_status add_indices(struct program_writer *writer, const struct tile_node *node,
                               int axis, int32_t *index)
{
    struct box from = box_at(writer, writer->program->inputs.at[node->first_input]),
               to = box_at(writer, node->output);
    size_t count = (size_t)box_extent(&to, axis);
    int32_t *indices;
    NEW(writer->root->prefix.pool, indices, count);
    for (size_t i = 0; i < count; i++)
        indices[i] = to.low[axis] - from.low[axis] + (int32_t)i;
    return snug_tflite_add_ints(&writer->tensors, indices, count, false, index);
}

static snug_status add_op(struct program_writer *writer, const struct tile_node *node,
                          int64_t *table)
{
    struct root *root = writer->root;
    const struct lite_tensor *output =
        &root->lite->tensors.at[tensor_of(writer->program, node->output)];
    int32_t inputs[MAX_CUT_OPERANDS], outputs[MAX_CUT_OPERANDS];
    int64_t fields[OPERATOR_KNOWN_FIELDS] = {0};
    for (uint32_t i = 0; i <= node->more_outputs; i++)
        outputs[i] = index_of(writer, node->output + i);
    for (uint32_t i = 0; i < node->input_count; i++)
        inputs[i] = index_of(writer, writer->program->inputs.at[node->first_input + i]);
    int gathered = snug_gathered_axis(writer->graph, writer->cost_model, writer->program, node);
    unsigned kind = gathered == NO_AXIS ? node->kind : GATHER;
    TRY(kind == GATHER ? add_indices(writer, node, gathered, &inputs[1])
                       : add_settings(writer, node, output->rank, inputs));
    TRY(kind == NODE_PART ? describe_part(writer, node, output->rank, fields)
                          : opcode_for(writer, kind, output->type, &fields[OPERATOR_OPCODE]));
    if (kind == NODE_JOIN || kind == GATHER) {
        int64_t axis = kind == GATHER ? gathered : node->axis,
                *options = &writer->axis_options[axis];
        *options = *options ? *options : snug_prefix_table(&root->prefix, &axis, 1, 0);
        fields[OPERATOR_OPTIONS_KIND] = kind == GATHER ? OPTIONS_GATHER : OPTIONS_CONCATENATION;
        fields[OPERATOR_OPTIONS] = *options;
    }
    size_t settings = kind == NODE_SLICE ? 2 : kind == NODE_PAD || kind == GATHER;
    fields[OPERATOR_INPUTS] = snug_prefix_ints(&root->prefix, inputs, node->input_count + settings);
    fields[OPERATOR_OUTPUTS] = snug_prefix_ints(&root->prefix, outputs, 1 + node->more_outputs);
    *table = snug_prefix_table(&root->prefix, fields, COUNT_OF(fields), OPERATOR_OFFSETS);
    return SNUG_OK;
}

static snug_status replace_main(struct program_writer *writer, struct table old)
{
    struct root *root = writer->root;
    const struct tiled_program *program = writer->program;
    int64_t *ops, fields[SUBGRAPH_KNOWN_FIELDS];
    writer->old_ops = snug_fb_span(&root->file, old, SUBGRAPH_OPERATORS, 4);
    NEW(root->prefix.pool, ops, program->nodes.count);
    NEW(root->prefix.pool, writer->repadded, root->lite->ops.count);
    TRY(snug_tflite_add_pieces(&writer->tensors, old));
    for (size_t n = 0; n < program->nodes.count; n++) {
        if (program->nodes.at[n].kind == NODE_WHOLE)
            ops[n] = (int64_t)root->lite->ops.at[program->nodes.at[n].op].table_at;
        else
            TRY(add_op(writer, &program->nodes.at[n], &ops[n]));
    }
    TRY(snug_tflite_fill_vacancies(&writer->tensors));
    snug_tflite_copy_fields(&root->file, old, TABLE_SUBGRAPH, fields);
    fields[SUBGRAPH_TENSORS] =
        snug_prefix_places(&root->prefix, writer->tensors.tables.at, writer->tensors.tables.count);
    fields[SUBGRAPH_OPERATORS] = snug_prefix_places(&root->prefix, ops, program->nodes.count);
    root->subgraphs.at[0] =
        snug_prefix_table(&root->prefix, fields, COUNT_OF(fields), SUBGRAPH_OFFSETS);
    return SNUG_OK;
}

snug_status snug_tflite_write_program(struct pool *pool, const snug_model *model,
                                      const struct cost_model *cost_model,
                                      const struct tiled_program *program, struct out *out,
                                      snug_error *err)
{
    const struct lite *lite = model->details;
    struct program_writer writer = {
        .graph = model->graph, .cost_model = cost_model, .program = program};
    struct bytes prefix, bytes = lite->file.bytes;
    uint8_t *old;
    TRY(snug_tflite_start_root(pool, lite, &writer.root, err));
    struct root *root = writer.root;
    writer.tensors = (struct new_tensors){
        .root = root,
        .program = program,
        .keeps_batch_open = snug_tflite_keeps_batch_open(lite, model->graph, cost_model, program)};
    TRY(snug_tflite_list_tables(root, lite->root, MODEL_OPCODES, &root->opcodes));
    TRY(snug_tflite_list_tables(root, lite->root, MODEL_SUBGRAPHS, &root->subgraphs));
    struct table main =
        snug_fb_table_at(&root->file, snug_fb_span(&root->file, lite->root, MODEL_SUBGRAPHS, 4), 0);
    TRY(replace_main(&writer, main));
    NEED(old = snug_copy(pool, bytes.at, bytes.size));
    if (!writer.tensors.keeps_batch_open)
        snug_tflite_close_sizes(root, main, old);
    TRY(snug_tflite_finish_root(root, old, &prefix, err));
    snug_put_bytes(out, prefix.at, prefix.size);
    snug_put_bytes(out, old, bytes.size);
    return SNUG_OK;
}
