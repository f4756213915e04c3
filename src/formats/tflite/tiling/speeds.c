/* The instructions that TFLite Micro's kernels execute. The figures are least-squares fits to each
 * operator's count in 29 models and their tilings, on Cortex-M4 and Cortex-M55 under QEMU. */
#include "formats/tflite/tiling/tiling.h"

struct loops {
    double call, per_output, per_product;
};

struct speeds {
    struct loops pointwise, convolution, depthwise, multiplied_depthwise, dense, pool;
    double per_weight;         /* A pointwise convolution sums its weights at every call. */
    double per_tap, per_patch; /* Others copy each pixel's patch, a tap at a time. */
    double per_sum;            /* Of ADD and MUL. */
};

// clang-format off
static const struct speeds
    FOR_REFERENCE = {{660, 156, 68}, {660, 458, 66}, {660, 0, 84}, {660, 124, 75}, {505, 58, 7},
                     {500, 0, 60}, 0, 0, 0, 99},
    FOR_PLAIN = {{1406, 39, 2.56}, {3329, 48, 2.44}, {500, 0, 9.1}, {500, 74, 3.8}, {628, 33, 3.5},
                 {500, 10, 11}, 3, 40, 6.7, 84},
    FOR_DSP = {{804, 42, 1.41}, {1955, 54, 1.58}, {500, 0, 8.1}, {500, 74, 3.8}, {515, 50, 1.9},
               {300, 10, 8}, 3.6, 41, 3.6, 81},
    FOR_MVE = {{612, 15, 0.16}, {1376, 20, 0.14}, {538, 11, 1.32}, {500, 32, 2.7}, {610, 12.5, 0.47},
               {200, 5, 2}, 0.21, 23, 0.57, 14},
    FOR_FLOATS = {{660, 0, 33}, {660, 0, 33}, {660, 0, 33}, {660, 0, 33}, {465, 21, 5},
                  {347, 60, 21}, 0, 0, 0, 80};
// clang-format on

static const struct work_rates VIEW = {.call = 230}, ANY_OTHER = {.call = 700, .per_element = 80};

const struct copy_cost snug_tflite_slice_cost = {.call = 1100, .per_element = 41},
                       snug_tflite_gather_cost = {.call = 500, .per_run = 45, .per_byte = 0.55},
                       snug_tflite_pad_cost = {.call = 520, .per_byte = 0.56},
                       snug_tflite_join_cost = {.call = 960, .per_run = 38, .per_byte = 0.55};

/* ESP-NN was not measured, so each build uses the figures of the closest CMSIS-NN build. */
static const struct speeds *speeds_of(const struct call *call)
{
    if (output_of(call, 0)->type == TYPE_FLOAT32)
        return &FOR_FLOATS;
    if (call->variant & (CMSIS_NN_MVE | ESP_NN_S3 | ESP_NN_P4))
        return &FOR_MVE;
    if (call->variant & (CMSIS_NN_PLAIN | ESP_NN_GENERIC))
        return &FOR_PLAIN;
    return call->variant == REFERENCE ? &FOR_REFERENCE : &FOR_DSP;
}

static struct work_rates work_with(const struct loops *loops, double products)
{
    return (struct work_rates){.call = loops->call,
                               .per_element = loops->per_output + loops->per_product * products};
}

static struct work_rates work_of_convolution(const struct speeds *speeds, double taps,
                                             double products)
{
    struct work_rates work =
        work_with(taps == 1 ? &speeds->pointwise : &speeds->convolution, products);
    if (taps == 1)
        work.per_channel = speeds->per_weight * products;
    else
        work.per_pixel = speeds->per_tap * taps + speeds->per_patch * products;
    return work;
}

static struct work_rates work_of_copy(const struct copy_cost *rates,
                                      const struct lite_tensor *output)
{
    return (struct work_rates){.call = rates->call,
                               .per_element =
                                   rates->per_element + rates->per_byte * (double)width_of(output)};
}

struct work_rates snug_tflite_work(const struct call *call, const struct op *op, uint64_t products)
{
    const struct speeds *speeds = speeds_of(call);
    const struct lite_tensor *output = output_of(call, 0);
    double taps = 1;
    for (int axis = ROWS;
         op->attributes && op->attributes->windows && output->rank == 4 && axis <= COLUMNS; axis++)
        taps *= (double)op->attributes->windows[axis].size;
    switch (call->op->code) {
    case OP_CONV_2D:
        return work_of_convolution(speeds, taps, (double)products);
    case OP_DEPTHWISE_CONV_2D:
        return work_with(dimension_of(output, CHANNELS) == dimension_of(input_of(call, 0), CHANNELS)
                             ? &speeds->depthwise
                             : &speeds->multiplied_depthwise,
                         taps);
    case OP_TRANSPOSE_CONV:
        return work_with(&speeds->convolution, (double)products);
    case OP_BATCH_MATMUL:
    case OP_FULLY_CONNECTED:
        return work_with(&speeds->dense, (double)products);
    case OP_SVDF:
    case OP_UNIDIRECTIONAL_SEQUENCE_LSTM:
        return (struct work_rates){.call = speeds->dense.per_product * op->flops / 2,
                                   .per_element = ANY_OTHER.per_element};
    case OP_STRIDED_SLICE: /* It copies the last axis at once. */
        return (struct work_rates){
            .call = ANY_OTHER.call, .per_pixel = snug_tflite_gather_cost.per_run, .per_element = 1};
    case OP_AVERAGE_POOL_2D:
    case OP_MAX_POOL_2D:
        return work_with(&speeds->pool, taps);
    case OP_ADD:
    case OP_MUL:
        return (struct work_rates){.call = ANY_OTHER.call, .per_element = speeds->per_sum};
    case OP_SLICE:
        return work_of_copy(&snug_tflite_slice_cost, output);
    case OP_ASSIGN_VARIABLE:
    case OP_CONCATENATION:
    case OP_READ_VARIABLE:
    case OP_GATHER:
    case OP_PAD:
    case OP_PADV2:
    case OP_RESIZE_NEAREST_NEIGHBOR:
        return work_of_copy(&snug_tflite_join_cost, output);
    default:
        return op->kind == KIND_RESHAPE ? VIEW : ANY_OTHER;
    }
}
