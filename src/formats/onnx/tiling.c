/* Writes a tiled program as the main graph's nodes. Untiled nodes and weights are copied as they
 * are. A tile that needs part of a weight reads it through a Slice, which a runtime folds. Tiles
 * have fixed bounds, so the model's inputs get fixed shapes. */
#include "formats/onnx/encode.h"
#include "formats/onnx/program.h"
#include "transform/tile/tile.h"

enum {
    SLICE_TAKES_INPUTS = 10, /* From these opsets on, inputs replace the attributes. */
    PAD_TAKES_INPUTS = 11
};

struct tile_writer {
    struct pool *pool;
    const struct onnx *onnx;
    const struct listing *main;
    const snug_graph *graph;
    const struct tiled_program *program;
    struct pb_file wire;
    struct pb_message head; /* The graph's nodes and inputs. */
    const char *prefix;     /* A prefix that no name in the file has. */
    const char **names;     /* For each operand of the program, once it exists. */
    struct names lists;     /* The constants that were added. */
    bool *is_done;          /* For each of the file's nodes. */
    bool *has_step;
    id_vec stack;
};

static const struct onnx_node *node_of(const struct tile_writer *writer, uint32_t op)
{
    struct origin_of_op origin = writer->onnx->origins.at[op];
    return origin.listing == writer->main->number ? &writer->main->nodes.at[origin.node] : NULL;
}

static bool is_taken(const struct onnx_file *file, const char *prefix)
{
    size_t length = strlen(prefix);
    for (size_t l = 0; l < file->listings.count; l++) {
        const struct listing *listing = file->listings.at[l];
        FOR_EACH (const struct onnx_node, node, listing->nodes)
            for (size_t i = 0; i <= node->outputs.count; i++)
                if (strncmp(i ? node->outputs.at[i - 1] : node->name, prefix, length) == 0)
                    return true;
        FOR_EACH (const struct initializer, stored, listing->initializers)
            if (strncmp(stored->name, prefix, length) == 0)
                return true;
        FOR_EACH (const struct declared, input, listing->inputs)
            if (strncmp(input->name, prefix, length) == 0)
                return true;
    }
    return false;
}

static snug_status prepare(struct tile_writer *writer)
{
    const snug_graph *graph = writer->graph;
    NEW(writer->pool, writer->names, graph->tensors.count + writer->program->pieces.count);
    NEW(writer->pool, writer->is_done, writer->main->nodes.count);
    NEW(writer->pool, writer->has_step, writer->main->nodes.count);
    writer->prefix = "tile_";
    for (size_t i = 2; is_taken(&writer->onnx->file, writer->prefix); i++)
        NEED(writer->prefix = snug_format(writer->pool, "tile%zu_", i));
    FOR_EACH (const uint32_t, id, graph->regions.at[SNUG_MAIN_REGION].order) {
        const struct op *op = &graph->ops.at[*id];
        const struct onnx_node *node = node_of(writer, *id);
        if (node)
            writer->has_step[node - writer->main->nodes.at] = true;
        if (!node || !op->attributes)
            continue;
        for (size_t i = 0; i < op->inputs.count; i++)
            if (op->inputs.at[i] != SNUG_NONE)
                writer->names[op->inputs.at[i]] = node->inputs.at[i];
        writer->names[op->outputs.at[0]] = node->outputs.at[0];
    }
    return SNUG_OK;
}

/* Writes the folded nodes that this one depends on, directly or not. */
static snug_status put_needs(struct tile_writer *writer, const struct onnx_node *node)
{
    const struct listing *main = writer->main;
    PUSH(writer->pool, writer->stack, (uint32_t)(node - main->nodes.at));
    while (writer->stack.count) {
        size_t depth = writer->stack.count;
        uint32_t top = writer->stack.at[depth - 1];
        for (size_t k = 0; !writer->is_done[top] && k < main->nodes.at[top].needs.count; k++) {
            uint32_t producer = snug_names_find(&main->producers, main->nodes.at[top].needs.at[k]);
            if (producer != SNUG_NONE && !writer->has_step[producer] && !writer->is_done[producer])
                PUSH(writer->pool, writer->stack, producer);
        }
        if (writer->stack.count > depth)
            continue;
        if (--writer->stack.count && !writer->is_done[top])
            snug_pb_put_raw(&writer->head, main->nodes.at[top].record);
        writer->is_done[top] = true;
    }
    return SNUG_OK;
}

static snug_status put_whole(struct tile_writer *writer, const struct onnx_node *node)
{
    TRY(put_needs(writer, node));
    snug_pb_put_raw(&writer->head, node->record);
    return SNUG_OK;
}

/* Gives the node one more input, with these numbers. Equal lists are written once. */
static snug_status put_list(struct tile_writer *writer, struct pb_message *node,
                            const int64_t *numbers, size_t count)
{
    struct pb_message constant = {.pool = writer->pool};
    const char *name = writer->prefix;
    uint32_t earlier;
    for (size_t i = 0; i < count; i++)
        NEED(name = snug_format(writer->pool, "%s%c%" PRId64, name, i ? '_' : 'c', numbers[i]));
    TRY(snug_names_add(writer->pool, &writer->lists, name, 0, &earlier));
    snug_pb_put_text(node, NODE_INPUT, name);
    if (earlier != SNUG_NONE)
        return SNUG_OK;
    snug_pb_put_text(&constant, NODE_OUTPUT, name);
    snug_pb_put_text(&constant, NODE_TYPE, "Constant");
    snug_onnx_put_value(&constant, numbers, count);
    snug_pb_put_message(&writer->head, GRAPH_NODE, &constant);
    return SNUG_OK;
}

static struct box box_at(const struct tile_writer *writer, uint32_t operand)
{
    return is_piece(writer->program, operand) ? piece_of(writer->program, operand)->box
                                              : snug_whole_box(&writer->graph->tensors.at[operand]);
}

static snug_status finish_node(struct tile_writer *writer, struct pb_message *node,
                               const char *type, uint32_t output)
{
    if (!writer->names[output])
        NEED(writer->names[output] = snug_format(writer->pool, "%st%" PRIu32, writer->prefix,
                                                 output - writer->program->tensor_count));
    snug_pb_put_text(node, NODE_OUTPUT, writer->names[output]);
    snug_pb_put_text(node, NODE_TYPE, type);
    snug_pb_put_message(&writer->head, GRAPH_NODE, node);
    return SNUG_OK;
}

static snug_status put_slice(struct tile_writer *writer, struct pb_message *node, uint32_t source,
                             uint32_t output)
{
    static const char *const NAMES[] = {"starts", "ends", "axes"};
    struct box from = box_at(writer, source), to = box_at(writer, output);
    int64_t lists[COUNT_OF(NAMES)][BOX_AXES];
    size_t count = 0;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        lists[0][count] = to.low[axis] - from.low[axis];
        lists[1][count] = to.high[axis] - from.low[axis];
        lists[2][count] = axis;
        count += box_extent(&to, axis) < box_extent(&from, axis);
    }
    snug_pb_put_text(node, NODE_INPUT, writer->names[source]);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (writer->main->opset >= SLICE_TAKES_INPUTS)
            TRY(put_list(writer, node, lists[i], count));
        else
            snug_onnx_put_ints(node, NAMES[i], lists[i], count);
    }
    return finish_node(writer, node, "Slice", output);
}

static bool is_named(struct tile_writer *writer, struct pb_span message, const char *name)
{
    for (struct pb_field field; snug_pb_field(&writer->wire, &message, &field);)
        if (field.tag == PB_TAG(ATTRIBUTE_NAME, PB_BYTES))
            return (size_t)(field.bytes.end - field.bytes.at) == strlen(name) &&
                   memcmp(field.bytes.at, name, strlen(name)) == 0;
    return false;
}

/* Copies all attributes except those that differ for a tile. */
static void copy_attributes(struct tile_writer *writer, const struct onnx_node *old,
                            struct pb_message *node)
{
    static const char *const RESTATED[] = {"pads", "auto_pad", "ceil_mode", "group"};
    struct pb_span rest = old->record;
    struct pb_field record, field;
    if (!snug_pb_field(&writer->wire, &rest, &record))
        return;
    while (snug_pb_field(&writer->wire, &record.bytes, &field)) {
        bool is_copied = field.tag == PB_TAG(NODE_ATTRIBUTE, PB_BYTES);
        for (size_t i = 0; is_copied && i < COUNT_OF(RESTATED); i++)
            is_copied = !is_named(writer, field.bytes, RESTATED[i]);
        if (is_copied)
            snug_pb_put_raw(node, (struct pb_span){field.start, field.bytes.end});
    }
}

/* Lists a tile's padding in ONNX's order: all the beginnings, then all the ends. A Pad lists every
 * axis, and other operators the spatial ones. Returns the length of the list. */
static size_t list_padding(const struct tile_writer *writer, const struct tile_node *part,
                           int64_t *pads)
{
    const struct op *op = &writer->graph->ops.at[part->op];
    size_t rank = writer->graph->tensors.at[op->outputs.at[0]].rank,
           first = op->kind == KIND_PAD ? 0 : op->attributes->axis + 1;
    snug_window windows[BOX_AXES];
    if (!op->attributes->windows)
        return 0;
    snug_windows_of_node(writer->graph, writer->program, part, windows);
    for (size_t axis = first; axis < rank; axis++) {
        pads[axis - first] = windows[axis].before;
        pads[rank - first + axis - first] = windows[axis].after;
    }
    return 2 * (rank - first);
}

static snug_status put_part(struct tile_writer *writer, const struct tile_node *part,
                            struct pb_message *node)
{
    const struct op *op = &writer->graph->ops.at[part->op];
    const struct onnx_node *old = node_of(writer, part->op);
    int64_t pads[2 * BOX_AXES];
    size_t pad_count = list_padding(writer, part, pads);
    bool pads_by_input = op->kind == KIND_PAD && writer->main->opset >= PAD_TAKES_INPUTS;
    TRY(put_needs(writer, old));
    for (uint32_t i = 0; i < part->input_count; i++) {
        uint32_t operand = writer->program->inputs.at[part->first_input + i];
        if (operand != SNUG_NONE && !writer->names[operand])
            TRY(put_slice(writer, &(struct pb_message){.pool = writer->pool},
                          tensor_of(writer->program, operand), operand));
        if (pads_by_input && i == 1)
            TRY(put_list(writer, node, pads, pad_count));
        else
            snug_pb_put_text(node, NODE_INPUT, operand == SNUG_NONE ? "" : writer->names[operand]);
    }
    copy_attributes(writer, old, node);
    if (pad_count && !pads_by_input)
        snug_onnx_put_ints(node, "pads", pads, pad_count);
    if (op->kind == KIND_CONVOLUTION && op->attributes->groups > 1) {
        struct box written = box_at(writer, part->output);
        snug_onnx_put_int(
            node, "group",
            MIN((int64_t)op->attributes->groups, box_extent(&written, (int)op->attributes->axis)));
    }
    return finish_node(writer, node, old->type, part->output);
}

/* A tile may have extra axes of length 1, which a Squeeze would drop, so this is always a Reshape.
 */
static snug_status put_reshape(struct tile_writer *writer, struct pb_message *node, uint32_t source,
                               uint32_t output)
{
    struct box box = box_at(writer, output);
    int64_t shape[BOX_AXES];
    for (int axis = 0; axis < BOX_AXES; axis++)
        shape[axis] = box_extent(&box, axis);
    snug_pb_put_text(node, NODE_INPUT, writer->names[source]);
    TRY(put_list(writer, node, shape,
                 writer->graph->tensors.at[tensor_of(writer->program, output)].rank));
    return finish_node(writer, node, "Reshape", output);
}

static snug_status put_node(struct tile_writer *writer, size_t index)
{
    const struct tile_node *part = &writer->program->nodes.at[index];
    const uint32_t *inputs = FROM(writer->program->inputs.at, part->first_input);
    struct pb_message node = {.pool = writer->pool};
    if (part->kind == NODE_WHOLE)
        return node_of(writer, part->op) ? put_whole(writer, node_of(writer, part->op)) : SNUG_OK;
    snug_pb_put_text(&node, NODE_NAME, snug_format(writer->pool, "%s%zu", writer->prefix, index));
    if (part->kind == NODE_PART && writer->graph->ops.at[part->op].kind == KIND_RESHAPE)
        return put_reshape(writer, &node, inputs[0], part->output);
    if (part->kind == NODE_PART)
        return put_part(writer, part, &node);
    if (part->kind == NODE_SLICE)
        return put_slice(writer, &node, inputs[0], part->output);
    for (uint32_t i = 0; i < part->input_count; i++)
        snug_pb_put_text(&node, NODE_INPUT, writer->names[inputs[i]]);
    snug_onnx_put_int(&node, "axis", part->axis);
    return finish_node(writer, &node, "Concat", part->output);
}

static void put_input(struct tile_writer *writer, const struct declared *input,
                      struct pb_field record)
{
    uint32_t id = snug_names_find(&writer->graph->names, input->name);
    if (snug_onnx_is_open(input) && is_value(writer->graph, id))
        snug_onnx_put_input(&writer->head, input->name, (int)input->type,
                            writer->graph->tensors.at[id].shape,
                            writer->graph->tensors.at[id].rank);
    else
        snug_pb_put_raw(&writer->head, (struct pb_span){record.start, record.bytes.end});
}

static bool is_in_head(const struct pb_field *field)
{
    return field->tag == PB_TAG(GRAPH_NODE, PB_BYTES) ||
           field->tag == PB_TAG(GRAPH_INPUT, PB_BYTES);
}

static snug_status put_graph(struct tile_writer *writer, struct out *out)
{
    struct pb_message start = {.pool = writer->pool};
    struct pb_span rest = writer->main->bytes;
    struct pb_field field;
    uint64_t kept = 0;
    for (size_t input = 0; snug_pb_field(&writer->wire, &rest, &field);) {
        if (field.tag == PB_TAG(GRAPH_INPUT, PB_BYTES))
            put_input(writer, &writer->main->inputs.at[input++], field);
        kept += is_in_head(&field) ? 0 : (uint64_t)(rest.at - field.start);
    }
    snug_pb_put_head(&start, MODEL_GRAPH, writer->head.bytes.count + kept);
    if (start.failed || writer->head.failed)
        return SNUG_NO_MEMORY;
    snug_put_bytes(out, start.bytes.at, start.bytes.count);
    snug_put_bytes(out, writer->head.bytes.at, writer->head.bytes.count);
    for (rest = writer->main->bytes; snug_pb_field(&writer->wire, &rest, &field);)
        if (!is_in_head(&field))
            snug_put_bytes(out, field.start, (size_t)(rest.at - field.start));
    return SNUG_OK;
}

static snug_status write_program(struct pool *pool, const snug_model *model,
                                 const struct cost_model *cost_model,
                                 const struct tiled_program *program, struct out *out,
                                 snug_error *err)
{
    const struct onnx *onnx = model->details;
    struct tile_writer writer = {.pool = pool,
                                 .onnx = onnx,
                                 .main = onnx->file.main,
                                 .graph = model->graph,
                                 .program = program,
                                 .wire = onnx->file.wire,
                                 .head = {.pool = pool}};
    struct pb_span rest = writer.wire.all;
    (void)cost_model;
    TRY(prepare(&writer));
    for (size_t n = 0; n < program->nodes.count; n++)
        TRY(put_node(&writer, n));
    for (size_t n = 0; n < writer.main->nodes.count; n++)
        if (!writer.is_done[n] && !writer.has_step[n])
            TRY(put_whole(&writer, &writer.main->nodes.at[n]));
    for (struct pb_field field; snug_pb_field(&writer.wire, &rest, &field);) {
        if (field.tag == PB_TAG(MODEL_GRAPH, PB_BYTES))
            TRY(put_graph(&writer, out));
        else
            snug_put_bytes(out, field.start, (size_t)(rest.at - field.start));
    }
    return snug_pb_status(&writer.wire, err);
}

static struct bytes bytes_of(const snug_model *model)
{
    struct pb_span all = ((const struct onnx *)model->details)->file.wire.all;
    return (struct bytes){all.at, (size_t)(all.end - all.at)};
}

const struct tiler snug_onnx_tiler = {NULL, write_program, bytes_of};
