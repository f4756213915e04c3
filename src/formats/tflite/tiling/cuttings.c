/* Which operators give the same bits when they run on parts of their tensors, and on which parts.
 */
#include "formats/tflite/kernels/kernels.h"
#include "formats/tflite/tiling/overhead.h"
#include "formats/tflite/tiling/tiling.h"

enum {
    ROWS = 1,
    CHANNELS = 3,
    PADDING_SAME = 0,
    LONGEST_AXIS = 1 << 24 /* Sums of indices and strides then fit in 32 bits. */
};

static const char UNUSUAL[] = "its shapes or settings are unusual";

/* These return NULL, or why the operator must stay whole. */
typedef const char *cut_fn(const struct call *call, struct cutting *cutting);

static void pass_along(const struct call *call, struct cutting *cutting, unsigned axes)
{
    for (int axis = 0; axis < (int)output_of(call, 0)->rank; axis++)
        for (size_t i = 0; axes >> axis & 1 && i < call->op->inputs.count; i++)
            cutting->reaches[i][axis] = ALONG(axis);
    cutting->axes = axes;
}

static bool has_output_shape(const struct call *call, const struct lite_tensor *input, int but)
{
    const struct lite_tensor *output = output_of(call, 0);
    for (int axis = 0; axis < (int)output->rank; axis++)
        if (axis != but && dimension_of(input, axis) != output->shape[axis])
            return false;
    return input->rank == output->rank;
}

static const char *cut_elementwise(const struct call *call, struct cutting *cutting)
{
    const struct lite_tensor *output = output_of(call, 0);
    for (size_t i = 0; i < call->op->inputs.count; i++) {
        const struct lite_tensor *input = input_of(call, i);
        int skipped = (int)output->rank - (int)input->rank;
        if (skipped < 0)
            return UNUSUAL;
        for (int axis = skipped; axis < (int)output->rank; axis++) {
            if (input->shape[axis - skipped] == output->shape[axis])
                cutting->reaches[i][axis] = ALONG(axis - skipped);
            else if (input->shape[axis - skipped] != 1)
                return UNUSUAL;
        }
    }
    cutting->axes = ~0U;
    return NULL;
}

/* Each row along the last axis is worked out alone. */
static const char *cut_rows(const struct call *call, struct cutting *cutting)
{
    int last = (int)output_of(call, 0)->rank - 1;
    bool is_dense = call->op->code == OP_FULLY_CONNECTED;
    if (!has_output_shape(call, input_of(call, 0), is_dense ? last : NO_AXIS) ||
        (is_dense && dimension_of(input_of(call, 1), 1) != input_of(call, 0)->shape[last]))
        return UNUSUAL;
    for (int axis = 0; axis < last; axis++)
        cutting->reaches[0][axis] = ALONG(axis);
    cutting->axes = (1U << last) - 1;
    cutting->work = is_dense ? (uint64_t)input_of(call, 0)->shape[last] : 0;
    return NULL;
}

const char *snug_tflite_window_fields(uint32_t code)
{
    return code == OP_CONV_2D ? "biibiib" : code == OP_DEPTHWISE_CONV_2D ? "biiibii" : "biiiib";
}

static struct reach reach_of(int axis, const struct window *window)
{
    return (struct reach){axis, (int32_t)window->stride,
                          (int32_t)((window->taps - 1) * window->dilation + 1),
                          (int32_t)window->padding, 1};
}

/* A convolution reads all channels of its input, and a part of its filter and its bias. */
static bool cut_channels(const struct call *call, const struct layer *layer,
                         struct cutting *cutting)
{
    bool is_full = call->op->code == OP_CONV_2D;
    const struct lite_tensor *bias = input_of(call, 2);
    if ((is_full ? layer->groups != 1 : layer->groups != layer->sliding.output_channels) ||
        (bias->bytes && (bias->rank != 1 || bias->shape[0] != layer->sliding.output_channels)))
        return false;
    if (!is_full)
        cutting->reaches[0][CHANNELS] = ALONG(CHANNELS);
    if (call->op->inputs.count > 1)
        cutting->reaches[1][CHANNELS] = ALONG(is_full ? 0 : CHANNELS);
    if (call->op->inputs.count > 2)
        cutting->reaches[2][CHANNELS] = ALONG(0);
    return true;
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

static const char *cut_window(const struct call *call, struct cutting *cutting)
{
    uint32_t code = call->op->code;
    bool is_pool = code != OP_CONV_2D && code != OP_DEPTHWISE_CONV_2D;
    struct layer layer;
    if (call->op->options_kind != (is_pool              ? OPTIONS_POOL
                                   : code == OP_CONV_2D ? OPTIONS_CONV
                                                        : OPTIONS_DEPTHWISE) ||
        !snug_tflite_layer(call, &layer) || call->op->inputs.count > (is_pool ? 1 : 3) ||
        MAX(layer.sliding.rows.stride, layer.sliding.columns.stride) > LONGEST_AXIS)
        return UNUSUAL;
    for (size_t i = strlen(snug_tflite_window_fields(code)); i < call->op->options.field_count; i++)
        if (snug_fb_field(call->file, call->op->options, (uint32_t)i, 1))
            return "it has options that are later than this Snugfit";
    cutting->reaches[0][0] = ALONG(0);
    cutting->reaches[0][1] = reach_of(1, &layer.sliding.rows);
    cutting->reaches[0][2] = reach_of(2, &layer.sliding.columns);
    cutting->axes = cut_channels(call, &layer, cutting) ? 15 : 7;
    if (snug_cmsis_nn_spoils_one_row(*call, layer))
        cutting->axes &= ~(1U << ROWS);
    if (byte_option(call, 0) == PADDING_SAME)
        cutting->border = is_pool || !has_finite_weights(call) ? BORDER_IGNORED : BORDER_ZEROS;
    if (!is_pool)
        cutting->work =
            snug_tflite_elements(input_of(call, 1)) / (uint64_t)layer.sliding.output_channels;
    return NULL;
}

static const char *cut_pad(const struct call *call, struct cutting *cutting)
{
    const struct lite_tensor *input = input_of(call, 0), *output = output_of(call, 0);
    int64_t margins[2 * BOX_AXES];
    if (input->rank != output->rank ||
        !snug_tflite_constants(call, 1, 2 * (size_t)input->rank, margins))
        return UNUSUAL;
    for (size_t axis = 0; axis < input->rank; axis++) {
        int64_t before = margins[2 * axis], after = margins[2 * axis + 1];
        if (MIN(before, after) < 0 || before + input->shape[axis] + after != output->shape[axis])
            return UNUSUAL;
        cutting->reaches[0][axis] = (struct reach){(int)axis, 1, 1, (int32_t)before, 1};
    }
    cutting->axes = ~0U;
    cutting->border = BORDER_ADDED;
    return NULL;
}

static const char *cut_transpose(const struct call *call, struct cutting *cutting)
{
    const struct lite_tensor *input = input_of(call, 0), *output = output_of(call, 0);
    int64_t sources[BOX_AXES];
    unsigned seen = 0;
    if (input->rank != output->rank || !snug_tflite_constants(call, 1, input->rank, sources))
        return UNUSUAL;
    for (size_t axis = 0; axis < input->rank; axis++) {
        if (sources[axis] < 0 || sources[axis] >= input->rank || seen >> sources[axis] & 1 ||
            input->shape[sources[axis]] != output->shape[axis])
            return UNUSUAL;
        seen |= 1U << sources[axis];
        cutting->reaches[0][axis] = ALONG((int)sources[axis]);
    }
    cutting->axes = ~0U;
    return NULL;
}

static const char *cut_concatenation(const struct call *call, struct cutting *cutting)
{
    int64_t rank = output_of(call, 0)->rank, axis = int_option(call, 0, 0);
    axis += axis < 0 ? rank : 0;
    if (call->op->options_kind != OPTIONS_CONCATENATION || axis < 0 || axis >= rank)
        return UNUSUAL;
    for (size_t i = 0; i < call->op->inputs.count; i++)
        if (!has_output_shape(call, input_of(call, i), (int)axis))
            return UNUSUAL;
    pass_along(call, cutting, ~(1U << axis));
    return NULL;
}

/* The kernel finds its source in floating point, which is exact for powers of two. */
static const char *cut_resize(const struct call *call, struct cutting *cutting)
{
    const struct lite_tensor *input = input_of(call, 0), *output = output_of(call, 0);
    int64_t size[2];
    if (input->rank != 4 || output->rank != 4 || !snug_tflite_constants(call, 1, 2, size) ||
        size[0] != output->shape[1] || size[1] != output->shape[2] || byte_option(call, 0))
        return UNUSUAL;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        int64_t factor = output->shape[axis] / input->shape[axis];
        if (factor * input->shape[axis] != output->shape[axis] || factor & (factor - 1))
            return "it does not enlarge by a power of two";
        cutting->reaches[0][axis] = (struct reach){axis, 1, 1, 0, (int32_t)factor};
    }
    cutting->axes = ~0U;
    return NULL;
}

static cut_fn *cut_for(const struct lite_op *op)
{
    switch (op->code) {
    case OP_SOFTMAX:
    case OP_LOG_SOFTMAX:
    case OP_L2_NORMALIZATION:
    case OP_FULLY_CONNECTED:
        return cut_rows;
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_AVERAGE_POOL_2D:
    case OP_MAX_POOL_2D:
    case OP_L2_POOL_2D:
        return cut_window;
    case OP_PAD:
    case OP_PADV2:
        return cut_pad;
    case OP_TRANSPOSE:
        return cut_transpose;
    case OP_CONCATENATION:
        return cut_concatenation;
    case OP_RESIZE_NEAREST_NEIGHBOR:
        return cut_resize;
    default:
        return snug_tflite_is_elementwise(op->code) ? cut_elementwise : NULL;
    }
}

static const char *judge_operand(const struct lite *lite, const snug_graph *graph, uint32_t id)
{
    const struct lite_tensor *tensor = &lite->tensors.at[id];
    if (!is_constant(graph, id) && !is_value(graph, id))
        return "it uses a variable";
    if (tensor->rank > BOX_AXES || !tensor->bytes || tensor->bytes > INT32_MAX)
        return UNUSUAL;
    for (size_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > LONGEST_AXIS)
            return UNUSUAL;
    if (is_constant(graph, id))
        return NULL;
    if (tensor->type != TYPE_FLOAT32 && tensor->type != TYPE_INT8 && tensor->type != TYPE_INT16)
        return "TFLite Micro can slice and join only float32, int8 and int16";
    if (tensor->scale_count > 1 || (tensor->type == TYPE_INT16 && tensor->has_zero_point))
        return "TFLite Micro cannot join parts that are quantised as its tensors are";
    return NULL;
}

static const char *judge_op(const struct call *call, const snug_graph *graph)
{
    const struct lite_op *op = call->op;
    bool has_weights = op->code == OP_CONV_2D || op->code == OP_DEPTHWISE_CONV_2D ||
                       op->code == OP_FULLY_CONNECTED;
    if (!cut_for(op))
        return "Snugfit knows no way to cut it";
    if (!op->inputs.count || op->inputs.count > MAX_CUT_OPERANDS || op->outputs.count != 1 ||
        op->inputs.at[0] == SNUG_NONE || !is_value(graph, op->outputs.at[0]) ||
        !output_of(call, 0)->rank || op->has_effects || op->is_barrier)
        return UNUSUAL;
    if (has_weights && input_of(call, 0)->type == TYPE_FLOAT32 &&
        input_of(call, 1)->type != TYPE_FLOAT32)
        return "it quantises its input by the range of the whole";
    const char *why = judge_operand(call->lite, graph, op->outputs.at[0]);
    for (size_t i = 0; !why && i < op->inputs.count; i++)
        why = op->inputs.at[i] == SNUG_NONE ? NULL
                                            : judge_operand(call->lite, graph, op->inputs.at[i]);
    return why;
}

/* Packed, sparse and compressed constants, and those outside the flatbuffer, stay whole. */
static void spare_constants(const struct call *call, const snug_graph *graph,
                            struct cutting *cutting)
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
            if (cutting->reaches[i][axis].axis != NO_AXIS)
                cutting->axes &= ~(1U << axis);
    }
}

snug_status snug_tflite_find_cuttings(struct pool *pool, const struct lite *lite,
                                      const snug_graph *graph, const struct family *family,
                                      struct cutting *cuttings)
{
    for (size_t id = 0; id < lite->ops.count; id++) {
        struct flatbuffer file = lite->file;
        const struct call call = {lite, &file, &lite->ops.at[id], REFERENCE};
        struct cutting *cutting = &cuttings[id];
        cutting->overhead = snug_tflite_op_overhead(call.op->code, input_of(&call, 0)->type,
                                                    input_of(&call, 1)->scale_count);
        if ((cutting->why_whole = judge_op(&call, graph)))
            continue;
        NEW(pool, cutting->reaches, call.op->inputs.count);
        for (size_t i = 0; i < call.op->inputs.count * BOX_AXES; i++)
            cutting->reaches[i / BOX_AXES][i % BOX_AXES] = NO_REACH;
        cutting->why_whole = cut_for(call.op)(&call, cutting);
        spare_constants(&call, graph, cutting);
        /* ESP-NN sizes a softmax's scratch by its rows, so a band would get too little. */
        if (call.op->code == OP_SOFTMAX &&
            snug_esp_nn_runs(&(struct call){lite, &file, call.op, family->safe_for & ANY_ESP_NN}))
            cutting->axes &= ~(1U << ROWS);
        if (file.trouble)
            cutting->why_whole = UNUSUAL;
    }
    return SNUG_OK;
}
