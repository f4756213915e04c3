/* Options, constant operands and quantisation, in the graph's own terms. */
#include <math.h>

#include "formats/tflite/kernels/kernels.h"

static const snug_window ONE_TO_ONE = {1, 1, 1, 0, 0};

static snug_window window_of(const struct window_axis *axis)
{
    int64_t extent = (axis->outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
    return (snug_window){axis->taps, axis->stride, axis->dilation, axis->padding,
                         MAX(extent - axis->inputs, 0) - axis->padding};
}

static bool describe_layer(const struct call *call, uint32_t options, struct description *it)
{
    struct layer layer;
    if (call->op->options_kind != options || !snug_tflite_layer(call, &layer))
        return false;
    it->windows[0] = it->windows[CHANNELS] = ONE_TO_ONE;
    it->windows[ROWS] = window_of(&layer.sliding.rows);
    it->windows[COLUMNS] = window_of(&layer.sliding.columns);
    it->attributes.windows = it->windows;
    it->attributes.axis = CHANNELS;
    it->attributes.filter_axis = options == OPTIONS_DEPTHWISE ? CHANNELS : 0;
    it->attributes.groups = (uint64_t)layer.groups;
    it->attributes.pads_itself = byte_option(call, WINDOW_PADDING) == PADDING_SAME;
    return true;
}

static bool describe_pad(const struct call *call, size_t rank, struct description *it)
{
    int64_t margins[2 * MAX_RANK];
    if (!snug_tflite_constants(call, 1, 2 * rank, margins))
        return false;
    for (size_t axis = 0; axis < rank; axis++) {
        if (MIN(margins[2 * axis], margins[2 * axis + 1]) < 0)
            return false;
        it->windows[axis] = (snug_window){1, 1, 1, margins[2 * axis], margins[2 * axis + 1]};
    }
    it->attributes.windows = it->windows;
    return true;
}

static bool describe_slice(const struct call *call, size_t rank, struct description *it)
{
    int64_t starts[MAX_RANK];
    if (!snug_tflite_constants(call, 1, rank, starts))
        return false;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t rest = dimension_of(input_of(call, 0), (int64_t)axis) - starts[axis] -
                       dimension_of(output_of(call, 0), (int64_t)axis);
        if (MIN(starts[axis], rest) < 0 || rest > INT32_MAX)
            return false;
        it->windows[axis] = (snug_window){1, 1, 1, -starts[axis], -rest};
    }
    it->attributes.windows = it->windows;
    return true;
}

static bool describe_transpose(const struct call *call, size_t rank, struct description *it)
{
    int64_t sources[MAX_RANK];
    uint64_t seen = 0;
    if (!snug_tflite_constants(call, 1, rank, sources))
        return false;
    for (size_t axis = 0; axis < rank; axis++) {
        if (sources[axis] < 0 || sources[axis] >= (int64_t)rank || seen >> sources[axis] & 1)
            return false;
        seen |= UINT64_C(1) << sources[axis];
        it->permutation[axis] = (uint32_t)sources[axis];
    }
    it->attributes.permutation = it->permutation;
    return true;
}

static bool describe_join(const struct call *call, int64_t rank, struct description *it)
{
    int64_t axis = int_option(call, 0, 0);
    axis += axis < 0 ? rank : 0;
    it->attributes.axis = (uint32_t)axis;
    return call->op->options_kind == OPTIONS_CONCATENATION && axis >= 0 && axis < rank;
}

/* With aligned corners it is no plain repetition. */
static bool is_plain_resize(const struct call *call)
{
    const struct lite_tensor *output = output_of(call, 0);
    int64_t size[2];
    return input_of(call, 0)->rank == 4 && output->rank == 4 &&
           snug_tflite_constants(call, 1, 2, size) && size[0] == output->shape[1] &&
           size[1] == output->shape[2] && !byte_option(call, 0);
}

static bool describe(const struct call *call, uint32_t rank, struct description *it)
{
    switch (call->op->code) {
    case OP_CONV_2D:
        return describe_layer(call, OPTIONS_CONV, it);
    case OP_DEPTHWISE_CONV_2D:
        return describe_layer(call, OPTIONS_DEPTHWISE, it);
    case OP_AVERAGE_POOL_2D:
    case OP_MAX_POOL_2D:
    case OP_L2_POOL_2D:
        return describe_layer(call, OPTIONS_POOL, it);
    case OP_SOFTMAX:
    case OP_LOG_SOFTMAX:
    case OP_L2_NORMALIZATION:
    case OP_FULLY_CONNECTED:
        it->attributes.axis = MAX(rank, 1) - 1;
        return true;
    case OP_RESHAPE:
    case OP_EXPAND_DIMS:
    case OP_SQUEEZE:
        return true;
    case OP_BATCH_MATMUL:
        return !byte_option(call, MATMUL_ADJOINT_X);
    case OP_PAD:
    case OP_PADV2:
        return describe_pad(call, rank, it);
    case OP_SLICE:
        return describe_slice(call, rank, it);
    case OP_TRANSPOSE:
        return describe_transpose(call, rank, it);
    case OP_CONCATENATION:
        return describe_join(call, rank, it);
    case OP_RESIZE_NEAREST_NEIGHBOR:
        return is_plain_resize(call);
    default:
        return snug_tflite_is_elementwise(call->op->code);
    }
}

bool snug_tflite_describe(const struct lite *lite, const struct lite_op *op,
                          struct description *description)
{
    struct flatbuffer file = lite->file; /* A copy: bad options here must not refuse the model. */
    const struct call call = {lite, &file, op, REFERENCE};
    description->attributes = (snug_attributes)SNUG_ATTRIBUTES_INIT;
    return op->inputs.count && op->inputs.at[0] != SNUG_NONE &&
           describe(&call, input_of(&call, 0)->rank, description) && !file.trouble;
}

snug_status snug_tflite_describe_tensor(struct pool *pool, const struct lite *lite,
                                        const struct lite_tensor *tensor, snug_tensor_spec *spec)
{
    struct flatbuffer file = lite->file;
    struct vector scales = snug_fb_span(&file, tensor->quantization, QUANTIZATION_SCALE, 4),
                  zeros = snug_fb_span(&file, tensor->quantization, QUANTIZATION_ZERO_POINT, 8);
    float *factors;
    int64_t *zero_points;
    if (tensor->data.count)
        spec->data =
            (snug_data){file.bytes.at + tensor->data.at, tensor->data.count, tensor->data.at};
    if (!scales.count || (scales.count > 1 && (tensor->scaled_axis >= tensor->rank ||
                                               tensor->shape[tensor->scaled_axis] != scales.count)))
        return SNUG_OK;
    NEW(pool, factors, scales.count);
    NEW(pool, zero_points, scales.count);
    for (size_t i = 0; i < scales.count; i++) {
        uint32_t bits = (uint32_t)load_little(file.bytes.at + scales.at + 4 * i, 4);
        memcpy(&factors[i], &bits, sizeof bits);
        if (!isfinite(factors[i]))
            return SNUG_OK;
        if (zeros.count)
            zero_points[i] =
                (int64_t)load_little(file.bytes.at + zeros.at + 8 * MIN(i, zeros.count - 1), 8);
    }
    spec->quantisation = (snug_quantisation){factors, zero_points, scales.count,
                                             scales.count > 1 ? tensor->scaled_axis : 0};
    return SNUG_OK;
}
