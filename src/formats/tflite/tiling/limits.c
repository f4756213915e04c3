/* Where TFLite Micro and its kernels allow less tiling than an operator's access map does. */
#include "formats/tflite/kernels/kernels.h"
#include "formats/tflite/tiling/tiling.h"

enum {
    ROWS = 1
};

const char *snug_tflite_window_fields(uint32_t code)
{
    return code == OP_CONV_2D ? "biibiib" : code == OP_DEPTHWISE_CONV_2D ? "biiibii" : "biiiib";
}

/* The kernel skips the taps in its border. Zeros in their place add nothing, but to an infinity. */
static bool has_finite_weights(const struct call *call)
{
    enum {
        EXPONENT = 0x7f800000
    };
    const struct lite_tensor *filter = input_of(call, 1);
    if (filter->type != TYPE_FLOAT32)
        return true;
    for (size_t at = 0; at + 4 <= filter->data.count; at += 4)
        if ((load_little(call->file->bytes.at + filter->data.at + at, 4) & EXPONENT) == EXPONENT)
            return false;
    return !filter->is_compressed && filter->data.count == exact_bytes(filter);
}

static const char *limit_window(const struct call *call, struct access_map *access_map)
{
    struct layer layer;
    for (size_t i = strlen(snug_tflite_window_fields(call->op->code));
         i < call->op->options.field_count; i++)
        if (snug_fb_field(call->file, call->op->options, (uint32_t)i, 1))
            return "it has options that are later than this Snugfit";
    if (snug_tflite_layer(call, &layer) && snug_cmsis_nn_spoils_one_row(*call, layer))
        access_map->axes &= ~(1U << ROWS);
    if (access_map->border == BORDER_ZEROS && !has_finite_weights(call))
        access_map->border = BORDER_IGNORED;
    return NULL;
}

static const char *judge_operand(const struct lite *lite, const snug_graph *graph, uint32_t id)
{
    if (!is_value(graph, id))
        return id != SNUG_NONE && !lite->tensors.at[id].bytes ? snug_unusual_operator : NULL;
    const struct lite_tensor *tensor = &lite->tensors.at[id];
    if (tensor->type != TYPE_FLOAT32 && tensor->type != TYPE_INT8 && tensor->type != TYPE_INT16)
        return "TFLite Micro can slice and join only float32, int8 and int16";
    if (tensor->scale_count > 1 || (tensor->type == TYPE_INT16 && tensor->has_zero_point))
        return "TFLite Micro cannot join parts that are quantised as its tensors are";
    return NULL;
}

static const char *judge_op(const struct call *call, const snug_graph *graph, enum kind kind)
{
    const struct lite_op *op = call->op;
    if ((kind == KIND_CONVOLUTION || kind == KIND_DENSE) &&
        input_of(call, 0)->type == TYPE_FLOAT32 && input_of(call, 1)->type != TYPE_FLOAT32)
        return "it quantises its input by the range of the whole";
    const char *why = judge_operand(call->lite, graph, op->outputs.at[0]);
    for (size_t i = 0; !why && i < op->inputs.count; i++)
        why = judge_operand(call->lite, graph, op->inputs.at[i]);
    return why;
}

/* Packed, sparse and compressed constants, and those outside the flatbuffer, stay whole. */
static void spare_constants(const struct call *call, const snug_graph *graph,
                            struct access_map *access_map)
{
    for (size_t i = 0; i < call->op->inputs.count; i++) {
        const struct lite_tensor *input = input_of(call, i);
        if (!is_constant(graph, call->op->inputs.at[i]) ||
            (is_plain(input) && !input->is_compressed && input->data.count == exact_bytes(input) &&
             i &&
             (input->scale_count <= 1 ||
              input->scale_count == dimension_of(input, input->scaled_axis))))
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
    if (access_map->why_whole || (access_map->why_whole = judge_op(&call, graph, op->kind)))
        return;
    if (snug_channel_axis(op) != NO_AXIS)
        access_map->why_whole = limit_window(&call, access_map);
    spare_constants(&call, graph, access_map);
    /* ESP-NN sizes a softmax's scratch by its rows, so a band would get too little. */
    if (call.op->code == OP_SOFTMAX &&
        snug_esp_nn_runs(&(struct call){lite, &file, call.op, family->safe_for & ANY_ESP_NN}))
        access_map->axes &= ~(1U << ROWS);
    if (file.trouble)
        access_map->why_whole = snug_unusual_operator;
}
