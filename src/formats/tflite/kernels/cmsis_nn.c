/* Where CMSIS-NN, as TFLite Micro calls it, differs from the reference kernels. */
#include "formats/tflite/kernels/kernels.h"

enum {
    MVE_PIXELS = 4,     /* Computed together. */
    MVE_CHANNELS = 124, /* In one pass of a depthwise convolution over the image. */
    REVERSED_ABOVE_CHANNELS = 16
};

/* The routines among which the library's wrappers choose. */
enum routine {
    ONE_BY_ONE,         /* One product of matrices for the whole input. */
    ONE_BY_ONE_STRIDED, /* One for each row. */
    ONE_ROW,            /* Products that read the input where it lies. */
    GATHERED,           /* Windows are copied to scratch first. */
    DEPTHWISE_BLOCKED,
    DEPTHWISE_DIRECT
};

bool snug_cmsis_nn_runs(const struct call *call)
{
    uint32_t type = output_of(call, 0)->type;
    if (!(call->variant & ANY_CMSIS_NN))
        return false;
    switch (call->op->code) {
    case OP_AVERAGE_POOL_2D:
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_FULLY_CONNECTED:
    case OP_MAX_POOL_2D:
    case OP_UNIDIRECTIONAL_SEQUENCE_LSTM:
        return type == TYPE_INT8 || type == TYPE_INT16;
    case OP_BATCH_MATMUL:
    case OP_PAD:
    case OP_PADV2:
    case OP_TRANSPOSE:
    case OP_TRANSPOSE_CONV:
        return type == TYPE_INT8;
    default:
        return false;
    }
}

/* Its routine for matrices swaps the last two axes, whatever the permutation. */
bool snug_cmsis_nn_swaps_last_axes(const struct call *call, const int64_t *permutation)
{
    const struct lite_tensor *input = input_of(call, 0);
    bool is_matrix = input->rank == 2 || (call->variant == CMSIS_NN_MVE && input->rank == 4 &&
                                          permutation[0] == 0 && permutation[1] == 1);
    return is_matrix && input->shape[input->rank - 2] > 1 && input->shape[input->rank - 1] > 1;
}

static bool has_int4_weights(const struct call *call)
{
    return input_of(call, 1)->type == TYPE_INT4;
}

static bool is_dilated(const struct sliding *sliding)
{
    return sliding->rows.dilation > 1 || sliding->columns.dilation > 1;
}

static bool becomes_convolution(const struct call *call, const struct sliding *sliding)
{
    return call->op->code == OP_DEPTHWISE_CONV_2D && call->variant == CMSIS_NN_MVE &&
           sliding->element_bytes == 1 && !has_int4_weights(call) && sliding->input_channels == 1 &&
           sliding->output_channels > 1;
}

static enum routine depthwise_routine(const struct call *call, const struct sliding *sliding)
{
    bool is_3x3 = sliding->rows.taps == 3 && sliding->columns.taps == 3;
    if (sliding->element_bytes > 1 || sliding->input_channels != sliding->output_channels ||
        sliding->batches > 1 || is_dilated(sliding))
        return DEPTHWISE_DIRECT;
    if (call->variant == CMSIS_NN_MVE)
        return DEPTHWISE_BLOCKED;
    return has_int4_weights(call) || (call->variant == CMSIS_NN_DSP && !is_3x3) ? GATHERED
                                                                                : DEPTHWISE_DIRECT;
}

static enum routine routine_of(const struct call *call, const struct layer *layer)
{
    const struct sliding *sliding = &layer->sliding;
    const struct window_axis *rows = &sliding->rows, *columns = &sliding->columns;
    if (call->op->code == OP_DEPTHWISE_CONV_2D && !becomes_convolution(call, sliding))
        return depthwise_routine(call, sliding);
    if (sliding->element_bytes > 1 || layer->groups > 1)
        return GATHERED;
    if (rows->taps == 1 && columns->taps == 1 && !is_dilated(sliding))
        return rows->stride == 1 && columns->stride == 1 ? ONE_BY_ONE : ONE_BY_ONE_STRIDED;
    return call->variant == CMSIS_NN_MVE && rows->inputs == 1 && rows->taps == 1 &&
                   columns->dilation == 1 && columns->stride * sliding->input_channels % 4 == 0
               ? ONE_ROW
               : GATHERED;
}

/* The routine for one row computes how far the last windows overhang as if the stride were 1. */
bool snug_cmsis_nn_spoils_one_row(struct call call, struct layer layer)
{
    call.variant = CMSIS_NN_MVE;
    layer.sliding.rows.inputs = 1;
    return (call.op->code == OP_CONV_2D || call.op->code == OP_DEPTHWISE_CONV_2D) &&
           layer.sliding.columns.stride > 1 && routine_of(&call, &layer) == ONE_ROW;
}

static bool is_dense_as_pointwise(const struct call *call, const struct sliding *sliding)
{
    return sliding->element_bytes == 1 && !has_int4_weights(call) && output_of(call, 0)->rank > 2 &&
           sliding->input_channels % 4 == 0;
}

/* Without MVE a product's outermost loop is over channels, so it rereads its input to the end. */
static uint64_t distance_of_routine(const struct call *call, const struct layer *layer,
                                    enum routine routine)
{
    struct sliding sliding = layer->sliding;
    int64_t pixel = sliding.output_channels, in_order = snug_channel_gain(&sliding, layer->groups);
    switch (routine) {
    case ONE_BY_ONE:
    case ONE_BY_ONE_STRIDED:
    case ONE_ROW:
        if (call->variant == CMSIS_NN_MVE)
            return snug_sliding_distance(&sliding, MVE_PIXELS * pixel);
        sliding.output_channels *= sliding.columns.outputs;
        sliding.columns.outputs = 1;
        return routine == ONE_BY_ONE ? NO_DISTANCE
                                     : snug_sliding_distance(&sliding, sliding.output_channels);
    case GATHERED:
        if (call->op->code == OP_CONV_2D)
            return layer->groups > 1 ? NO_DISTANCE : snug_sliding_distance(&sliding, 0);
        break; /* Arm Compiler's build converts fewer depthwise convolutions. */
    case DEPTHWISE_BLOCKED:
        return pixel > MVE_CHANNELS ? NO_DISTANCE : snug_sliding_distance(&sliding, 0);
    case DEPTHWISE_DIRECT:
        break;
    }
    return snug_sliding_distance(&sliding, in_order);
}

uint64_t snug_cmsis_nn_distance(const struct call *call, const struct layer *layer)
{
    const struct sliding *sliding = &layer->sliding;
    if (has_int4_weights(call))
        return NO_DISTANCE;
    switch (call->op->code) {
    case OP_AVERAGE_POOL_2D:
        return snug_sliding_distance(sliding, 0);
    case OP_MAX_POOL_2D: /* It starts each pixel with a memcpy from the input. */
        return snug_sliding_distance(sliding, sliding->output_channels);
    case OP_FULLY_CONNECTED:
        return is_dense_as_pointwise(call, sliding)
                   ? distance_of_routine(call, layer, ONE_BY_ONE)
                   : snug_sliding_distance(sliding, sliding->output_channels);
    default:
        return distance_of_routine(call, layer, routine_of(call, layer));
    }
}

static uint64_t rounded(uint64_t count, uint64_t unit)
{
    return round_up(MIN(count, UINT32_MAX), unit);
}

/* Two windows widened to 16 bits, or with MVE four unwidened ones, in whole vectors. */
static uint64_t gathered_bytes(const struct call *call, uint64_t window)
{
    uint64_t width = width_of(output_of(call, 0));
    if (call->variant == CMSIS_NN_MVE)
        return MVE_PIXELS * rounded(saturating_mul(window, width), 16);
    return 4 * rounded(window, width == 1 ? 4 : 1);
}

/* The padded ends are copied to scratch. If they overlap, the general routine runs instead. */
static uint64_t one_row_bytes(const struct call *call, const struct sliding *sliding)
{
    const struct window_axis *row = &sliding->columns;
    int64_t odd = ((row->outputs - 1) * row->stride + row->taps - row->inputs) % 2;
    int64_t left = (row->padding + row->stride - 1) / row->stride,
            right = row->padding + odd
                        ? MAX(1, (row->padding + odd + row->stride - 1) / row->stride)
                        : 0;
    if (left + right > row->outputs)
        return gathered_bytes(call, times(1, row->taps, sliding->input_channels));
    return times(1, row->taps + MAX(row->padding, (odd ? right : row->padding) - 1),
                 sliding->input_channels);
}

static uint64_t convolution_bytes(const struct call *call, const struct layer *layer)
{
    const struct sliding *sliding = &layer->sliding;
    int64_t taps = sliding->rows.taps * sliding->columns.taps;
    bool converted = becomes_convolution(call, sliding);
    uint64_t window = times(1, taps, sliding->input_channels),
             filter = converted ? times(1, taps, sliding->output_channels) : 0;
    switch (routine_of(call, layer)) {
    case ONE_ROW:
        return one_row_bytes(call, sliding) + filter;
    case GATHERED:
        return call->op->code == OP_CONV_2D || converted ? gathered_bytes(call, window) + filter
                                                         : saturating_mul(2, window);
    case DEPTHWISE_BLOCKED:
        return times(MVE_PIXELS, MVE_CHANNELS, taps);
    default:
        return filter;
    }
}

/* Sums of constant weights are kept in the tail, and so are scales that vary by channel. */
static uint64_t dense_bytes(const struct call *call, const struct sliding *sliding)
{
    const struct lite_tensor *weights = input_of(call, 1), *bias = input_of(call, 2);
    bool sums_each_run = call->variant == CMSIS_NN_MVE && sliding->element_bytes == 1 &&
                         !has_int4_weights(call) &&
                         (!weights->has_data || (bias->bytes && !bias->has_data));
    if (is_dense_as_pointwise(call, sliding))
        return weights->scale_count > 1 ? 0 : times(WORD, 2, sliding->output_channels);
    return sums_each_run ? times(WORD, 1, sliding->output_channels) : 0;
}

static uint64_t layer_bytes(const struct call *call)
{
    struct layer layer;
    if (!snug_tflite_layer(call, &layer))
        return 0;
    if (call->op->code == OP_AVERAGE_POOL_2D)
        return call->variant == CMSIS_NN_DSP ? times(WORD, 1, layer.sliding.input_channels) : 0;
    return call->op->code == OP_FULLY_CONNECTED ? dense_bytes(call, &layer.sliding)
                                                : convolution_bytes(call, &layer);
}

static bool reverses_filter(const struct call *call)
{
    return MAX(int_option(call, WINDOW_STRIDE_W, 0), int_option(call, WINDOW_STRIDE_H, 0)) <= 2 &&
           dimension_of(input_of(call, 2), 3) > REVERSED_ABOVE_CHANNELS;
}

/* The routine that accumulates rows skips and writes whole strides of rows, leaves out outputs that
 * no input affects, and sizes its rows by the vertical stride. */
bool snug_cmsis_nn_can_scatter(const struct call *call, const struct window_axis *rows,
                               const struct window_axis *columns)
{
    return reverses_filter(call) ||
           (rows->padding % rows->stride == 0 && rows->inputs * rows->stride > rows->padding &&
            rows->outputs >= rows->inputs * rows->stride &&
            rows->outputs <= (rows->inputs - 1) * rows->stride + MAX(rows->taps, rows->stride) &&
            columns->outputs <=
                (columns->inputs - 1) * columns->stride + MAX(columns->taps, columns->stride) &&
            columns->stride <= MAX(columns->taps, rows->stride));
}

/* Either an ordinary convolution with the filter reversed, or a few rows of sums. */
static struct requests of_transpose_conv(const struct call *call)
{
    const struct lite_tensor *filter = input_of(call, 1), *input = input_of(call, 2);
    int64_t across = int_option(call, WINDOW_STRIDE_W, 0),
            down = int_option(call, WINDOW_STRIDE_H, 0);
    if (!is_plain(filter) || !is_plain(input))
        return (struct requests){.bytes = {0}};
    if (reverses_filter(call))
        return (struct requests){
            .bytes = {gathered_bytes(call, (uint64_t)snug_tflite_extent(filter, 1, 4)),
                      snug_tflite_elements(filter)}};
    int64_t width = (dimension_of(input, 2) - 1) * across + MAX(dimension_of(filter, 2), down);
    return (struct requests){.bytes = {times(times(WORD, width, dimension_of(filter, 0)),
                                             MAX(dimension_of(filter, 1), down), 1)}};
}

void snug_cmsis_nn_scratch(const struct call *call, struct requests *requests)
{
    const struct lite_tensor *output = output_of(call, 0);
    switch (call->op->code) {
    case OP_AVERAGE_POOL_2D:
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_FULLY_CONNECTED:
        *requests = (struct requests){.bytes = {layer_bytes(call)}};
        break;
    case OP_BATCH_MATMUL:
        if (call->variant == CMSIS_NN_MVE)
            requests->bytes[0] = times(WORD, 1, dimension_of(output, (int64_t)output->rank - 1));
        break;
    case OP_TRANSPOSE_CONV:
        *requests = of_transpose_conv(call);
        break;
    case OP_UNIDIRECTIONAL_SEQUENCE_LSTM: /* It needs three of the four buffers. */
        requests->bytes[3] = 0;
        break;
    default:
        break;
    }
}
