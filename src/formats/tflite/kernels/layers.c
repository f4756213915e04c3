/* Convolutions, pools and fully connected layers. Their reference kernels go through batches, rows,
 * columns and channels, and store each result once. */
#include "formats/tflite/kernels/kernels.h"

enum {
    LONGEST_WINDOW = 1 << 16
};

static bool is_convolution(const struct call *call)
{
    return call->op->code == OP_CONV_2D || call->op->code == OP_DEPTHWISE_CONV_2D;
}

static bool read_window(const struct call *call, int64_t axis, struct window_axis *window)
{
    uint32_t is_height = axis == ROWS;
    uint32_t dilations = call->op->code == OP_CONV_2D ? CONV_DILATIONS : DEPTHWISE_DILATIONS;
    *window = (struct window_axis){
        .inputs = input_of(call, 0)->shape[axis],
        .outputs = output_of(call, 0)->shape[axis],
        .taps = is_convolution(call) ? input_of(call, 1)->shape[axis]
                                     : int_option(call, POOL_FILTER_W + is_height, 0),
        .stride = int_option(call, WINDOW_STRIDE_W + is_height, 0),
        .dilation = is_convolution(call) ? int_option(call, dilations + is_height, 1) : 1};
    if (window->taps < 1 || window->stride < 1 || window->dilation < 1)
        return false;
    uint64_t padding = byte_option(call, WINDOW_PADDING);
    int64_t span = (window->taps - 1) * window->dilation + 1;
    int64_t positions = window->inputs - (padding == PADDING_VALID ? span - 1 : 0);
    if (padding > PADDING_VALID || span > LONGEST_WINDOW ||
        window->outputs != (positions + window->stride - 1) / window->stride)
        return false;
    window->padding = MAX((window->outputs - 1) * window->stride + span - window->inputs, 0) / 2;
    return true;
}

/* 0 if the channels do not match. */
static int64_t count_groups(const struct call *call, int64_t inputs, int64_t outputs)
{
    const int64_t *filter = input_of(call, 1)->shape;
    switch (call->op->code) {
    case OP_CONV_2D:
        return filter[0] == outputs && inputs % filter[3] == 0 &&
                       outputs % (inputs / filter[3]) == 0
                   ? inputs / filter[3]
                   : 0;
    case OP_DEPTHWISE_CONV_2D:
        return filter[3] == outputs && outputs == inputs * int_option(call, DEPTHWISE_MULTIPLIER, 0)
                   ? inputs
                   : 0;
    default:
        return inputs == outputs ? inputs : 0;
    }
}

static bool read_dense(const struct call *call, struct layer *layer)
{
    const struct lite_tensor *input = input_of(call, 0), *weights = input_of(call, 1),
                             *output = output_of(call, 0);
    if (weights->rank != 2 || !weights->bytes ||
        weights->shape[0] != dimension_of(output, (int64_t)output->rank - 1))
        return false;
    int64_t rows = (int64_t)snug_tflite_elements(output) / weights->shape[0];
    struct window_axis one = {1, 1, 1, 1, 1, 0}, each = {rows, rows, 1, 1, 1, 0};
    *layer = (struct layer){
        {1, one, each, weights->shape[1], weights->shape[0], (int64_t)width_of(input)}, 1};
    return times(1, rows, weights->shape[1]) == snug_tflite_elements(input);
}

bool snug_tflite_layer(const struct call *call, struct layer *layer)
{
    const struct lite_tensor *input = input_of(call, 0), *filter = input_of(call, 1),
                             *output = output_of(call, 0);
    if (!is_plain(input) || !is_plain(output) || input->type != output->type)
        return false;
    if (call->op->code == OP_FULLY_CONNECTED)
        return read_dense(call, layer);
    if (input->rank != 4 || output->rank != 4 || input->shape[0] != output->shape[0] ||
        (is_convolution(call) && (filter->rank != 4 || !filter->bytes)))
        return false;
    layer->sliding = (struct sliding){.batches = input->shape[0],
                                      .input_channels = input->shape[3],
                                      .output_channels = output->shape[3],
                                      .element_bytes = (int64_t)width_of(input)};
    layer->groups = count_groups(call, input->shape[3], output->shape[3]);
    return layer->groups && read_window(call, ROWS, &layer->sliding.rows) &&
           read_window(call, COLUMNS, &layer->sliding.columns);
}

void snug_tflite_slide(const struct call *call, struct overlap_fact *facts)
{
    struct layer layer;
    if (!snug_tflite_layer(call, &layer))
        return;
    facts->distance = snug_cmsis_nn_runs(call)
                          ? snug_cmsis_nn_distance(call, &layer)
                          : snug_sliding_distance(&layer.sliding,
                                                  snug_channel_gain(&layer.sliding, layer.groups));
}
