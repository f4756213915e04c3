/* Where TFLite Micro and its kernels allow less tiling than an operator's access map does. */
#include "formats/tflite/tiling/tiling.h"

const char *snug_tflite_window_fields(uint32_t code)
{
    return code == OP_CONV_2D ? "biibiib" : code == OP_DEPTHWISE_CONV_2D ? "biiibii" : "biiiib";
}

static bool are_finite(const struct call *call, struct vector floats, size_t first_byte)
{
    enum {
        EXPONENT = 0x7f800000
    };
    for (size_t at = first_byte; at + 4 <= floats.count; at += 4)
        if ((load_little(call->file->bytes.at + floats.at + at, 4) & EXPONENT) == EXPONENT)
            return false;
    return true;
}

/* Each output of TFLM_DECODE has two inputs. The second has a header, which starts with the method.
 * If that is a look-up table, the table follows. */
static bool decodes_finite_weights(const struct call *call)
{
    enum {
        LOOK_UP_TABLE = 0,
        HEADER_BYTES = 16
    };
    for (const struct lite_op *op = call->op; op != call->lite->ops.at;) {
        op--;
        for (size_t i = 0; i < op->outputs.count; i++) {
            if (op->outputs.at[i] != call->op->inputs.at[1])
                continue;
            struct vector table = snug_tflite_operand(call->lite, op->inputs, 2 * i + 1)->data;
            return table.count > HEADER_BYTES && call->file->bytes.at[table.at] == LOOK_UP_TABLE &&
                   are_finite(call, table, HEADER_BYTES);
        }
    }
    return false;
}

/* The kernel skips taps in the padding. Explicit zeros give the same sum unless a weight is
 * infinite or NaN. */
bool snug_tflite_has_finite_weights(const struct call *call)
{
    const struct lite_tensor *filter = input_of(call, 1);
    if (filter->type != TYPE_FLOAT32)
        return true;
    if (filter->is_decoded)
        return decodes_finite_weights(call);
    return !filter->is_compressed && filter->data.count == exact_bytes(filter) &&
           are_finite(call, filter->data, 0);
}

static void limit_window(const struct call *call, struct access_map *access_map)
{
    struct layer layer;
    if (snug_tflite_layer(call, &layer) && snug_cmsis_nn_spoils_one_row(*call, layer))
        access_map->axes &= ~(1U << ROWS);
    if (access_map->border == BORDER_ZEROS && !snug_tflite_has_finite_weights(call))
        access_map->border = BORDER_IGNORED;
}

static const char *check_operand(const struct lite *lite, const snug_graph *graph, uint32_t id)
{
    if (!is_value(graph, id))
        return id != SNUG_NONE && !lite->tensors.at[id].bytes ? snug_unusual_operator : NULL;
    const struct lite_tensor *tensor = &lite->tensors.at[id];
    if (tensor->is_decoded) /* It is never cut. */
        return NULL;
    if (tensor->type != TYPE_FLOAT32 && tensor->type != TYPE_INT8 && tensor->type != TYPE_INT16)
        return "TFLite Micro can slice and join only float32, int8 and int16";
    if (tensor->scale_count > 1 || (tensor->type == TYPE_INT16 && tensor->has_zero_point))
        return "TFLite Micro cannot join parts that are quantised as its tensors are";
    return NULL;
}

static const char *check_op(const struct call *call, const snug_graph *graph, enum kind kind,
                            uint32_t image)
{
    const struct lite_op *op = call->op;
    if ((kind == KIND_CONVOLUTION || kind == KIND_DENSE || kind == KIND_MATMUL) &&
        input_of(call, image)->type == TYPE_FLOAT32 && input_of(call, 1)->type != TYPE_FLOAT32)
        return "it quantises its input by the range of the whole";
    if (!snug_tflite_can_copy_fields(call))
        return "it or its tensors have fields that this Snugfit cannot give to parts";
    const char *why = check_operand(call->lite, graph, op->outputs.at[0]);
    for (size_t i = 0; !why && i < op->inputs.count; i++)
        why = check_operand(call->lite, graph, op->inputs.at[i]);
    return why;
}

/* Packed, sparse and compressed constants stay whole, and so do those that are quantised by blocks
 * or lie outside the flatbuffer. */
static bool can_cut_constant(const struct call *call, const struct lite_tensor *input)
{
    return is_plain(input) && !input->is_compressed && input->data.count == exact_bytes(input) &&
           !snug_fb_scalar(call->file, input->quantization, QUANTIZATION_DETAILS_KIND, 1) &&
           (input->scale_count <= 1 ||
            input->scale_count == dimension_of(input, input->scaled_axis));
}

static void forbid_cutting_weights(const struct call *call, const snug_graph *graph,
                                   struct access_map *access_map)
{
    for (size_t i = 0; i < call->op->inputs.count; i++) {
        const struct lite_tensor *input = input_of(call, i);
        if (is_constant(graph, call->op->inputs.at[i]) ? i && can_cut_constant(call, input)
                                                       : !input->is_decoded)
            continue;
        for (int axis = 0; axis < BOX_AXES; axis++)
            if (access_map->axis_maps[i][axis].axis != NO_AXIS)
                access_map->axes &= ~(1U << axis);
    }
}

void snug_tflite_limit_tiling(const struct lite *lite, const snug_graph *graph, uint32_t id,
                              const struct family *family, struct access_map *access_map)
{
    struct flatbuffer file = lite->file;
    const struct call call = {lite, &file, &lite->ops.at[id], REFERENCE};
    const struct op *op = &graph->ops.at[id];
    snug_tflite_map_access(&call, graph, op, family, access_map);
    if (!access_map->why_whole)
        access_map->why_whole = check_op(&call, graph, op->kind, access_map->image);
    snug_tflite_measure_scratch(&call, family, access_map);
    if (access_map->why_whole)
        return;
    if (snug_channel_axis(op) != NO_AXIS)
        limit_window(&call, access_map);
    forbid_cutting_weights(&call, graph, access_map);
    /* ESP-NN sizes a softmax's scratch by its rows, so a tile would get too little. */
    if (call.op->code == OP_SOFTMAX &&
        snug_esp_nn_runs(&(struct call){lite, &file, call.op, family->safe_for & ANY_ESP_NN}))
        access_map->axes &= ~(1U << ROWS);
    if (file.trouble)
        access_map->why_whole = snug_unusual_operator;
}
