/* Flops and transcendentals, counted as for XLA. A layer's bias, fused activation and rescaling are
 * left out. Shapes may contradict each other: the count is then meaningless, but finite. */
#include "ops/cost.h"
#include "formats/tflite/kernels/kernels.h"

enum {
    NO_FIELD = 0 /* Field 0 is the padding, which the shapes imply. */
};
enum {
    LSTM_FIRST_WEIGHTS = 1,
    LSTM_OUTPUT_GATE = 4,
    LSTM_FIRST_BIAS = 12,
    LSTM_PROJECTION = 16,
    LSTM_BACKWARD = 17, /* How much later the second direction's operands come. */
    RNN_BACKWARD = 4
};

static double elements_of(const struct lite_tensor *tensor)
{
    return tensor->bytes ? (double)snug_tflite_elements(tensor) : 0;
}

/* A negative axis counts from the end. */
static int64_t length_of(const struct lite_tensor *tensor, int64_t axis)
{
    int64_t length = dimension_of(tensor, axis < 0 ? axis + tensor->rank : axis);
    return tensor->bytes ? MIN(length, INT32_MAX) : 0;
}

static double rows_of(const struct lite_tensor *tensor)
{
    return elements_of(tensor) / (double)MAX(length_of(tensor, -1), 1);
}

static double floor_log2(int64_t number)
{
    return number >= 2 ? 63 - __builtin_clzll((uint64_t)number) : 0;
}

static int64_t positive_option(const struct call *call, uint32_t field)
{
    return field == NO_FIELD ? 1 : MAX(int_option(call, field, 1), 1);
}

static double results(const struct call *call)
{
    return elements_of(output_of(call, 0));
}

static double arguments(const struct call *call)
{
    return elements_of(input_of(call, 0));
}

static double second_arguments(const struct call *call)
{
    return elements_of(input_of(call, 1));
}

static double rows(const struct call *call)
{
    return rows_of(input_of(call, 0));
}

/* Reducing n numbers to one takes n - 1 steps. */
static double reductions(const struct call *call)
{
    return arguments(call) - results(call);
}

static double row_reductions(const struct call *call)
{
    return arguments(call) - rows(call);
}

static double operand_reductions(const struct call *call)
{
    return results(call) * ((double)call->op->inputs.count - 1);
}

static double pool_taps(const struct call *call)
{
    return results(call) * (double)positive_option(call, POOL_FILTER_W) *
           (double)positive_option(call, POOL_FILTER_H);
}

static double pool_reductions(const struct call *call)
{
    return pool_taps(call) - results(call);
}

static double comparisons(const struct call *call)
{
    int64_t length = length_of(input_of(call, 0), -1);
    return length > 1 ? arguments(call) * (floor_log2(length - 1) + 1) : 0;
}

static double count_taps(struct window_axis axis)
{
    int64_t extent = (axis.outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
    snug_window window = {axis.taps, axis.stride, axis.dilation, MAX(extent - axis.inputs, 0) / 2,
                          0};
    return snug_count_taps(&window, axis.inputs, axis.outputs);
}

/* The layout of a kind of convolution's operands and options. Its filter is input 1. */
struct filter_axes {
    int64_t axes, first_filter_axis;
    uint32_t strides[3], dilations[3]; /* Fields of the options, for each spatial axis. */
    bool is_transposed; /* The window slides over the output, and the image is input 2. */
};

static double convolution_products(const struct call *call, struct filter_axes layout)
{
    const struct lite_tensor *filter = input_of(call, 1),
                             *wide = layout.is_transposed ? output_of(call, 0) : input_of(call, 0),
                             *narrow =
                                 layout.is_transposed ? input_of(call, 2) : output_of(call, 0);
    /* Each tap uses its weights once, however the channels are grouped. */
    double weights_per_tap = elements_of(filter), pairs = (double)length_of(narrow, 0);
    for (int64_t axis = 0; axis < layout.axes; axis++) {
        struct window_axis window = {.inputs = length_of(wide, 1 + axis),
                                     .outputs = length_of(narrow, 1 + axis),
                                     .taps = length_of(filter, layout.first_filter_axis + axis),
                                     .stride = positive_option(call, layout.strides[axis]),
                                     .dilation = positive_option(call, layout.dilations[axis])};
        weights_per_tap /= (double)MAX(window.taps, 1);
        pairs *= count_taps(window);
    }
    return pairs * weights_per_tap;
}

static double conv_products(const struct call *call)
{
    return convolution_products(call, (struct filter_axes){2, 1, {2, 1}, {5, 4}, false});
}

static double depthwise_products(const struct call *call)
{
    return convolution_products(call, (struct filter_axes){2, 1, {2, 1}, {6, 5}, false});
}

static double transposed_products(const struct call *call)
{
    return convolution_products(call,
                                (struct filter_axes){2, 1, {2, 1}, {NO_FIELD, NO_FIELD}, true});
}

static double conv_3d_products(const struct call *call)
{
    bool is_transposed = call->op->code == OP_CONV_3D_TRANSPOSE;
    return convolution_products(call,
                                (struct filter_axes){3, 0, {1, 3, 2}, {5, 7, 6}, is_transposed});
}

static double dense_products(const struct call *call)
{
    return results(call) * (double)length_of(input_of(call, 1), -1);
}

static double matmul_products(const struct call *call)
{
    int64_t axis = byte_option(call, MATMUL_ADJOINT_X) ? -2 : -1;
    return results(call) * (double)length_of(input_of(call, 0), axis);
}

/* Each row of the input is multiplied by every weight of the inputs [first, end). */
static double row_products(const struct call *call, size_t first, size_t end)
{
    double weights = 0;
    for (size_t i = first; i < end; i++)
        weights += elements_of(input_of(call, i));
    return rows(call) * weights;
}

static double recurrent_products(const struct call *call)
{
    return row_products(call, 1, 3);
}

static double backward_recurrent_products(const struct call *call)
{
    return row_products(call, RNN_BACKWARD + 1, RNN_BACKWARD + 3);
}

static double gate_products(const struct call *call, size_t shift)
{
    return row_products(call, shift + LSTM_FIRST_WEIGHTS, shift + LSTM_FIRST_BIAS) +
           row_products(call, shift + LSTM_PROJECTION, shift + LSTM_PROJECTION + 1);
}

static double lstm_products(const struct call *call)
{
    bool goes_back = call->op->code == OP_BIDIRECTIONAL_SEQUENCE_LSTM;
    return gate_products(call, 0) + (goes_back ? gate_products(call, LSTM_BACKWARD) : 0);
}

static double lstm_cells(const struct call *call)
{
    int64_t cells = length_of(input_of(call, LSTM_OUTPUT_GATE), 0);
    if (call->op->code == OP_BIDIRECTIONAL_SEQUENCE_LSTM)
        cells += length_of(input_of(call, LSTM_BACKWARD + LSTM_OUTPUT_GATE), 0);
    return rows(call) * (double)cells;
}

/* Each point of the transform, once in each stage. */
static double fft_points(const struct call *call)
{
    int64_t length = snug_tflite_custom_option(call, "fft_length");
    return rows(call) * (double)length * floor_log2(length);
}

/* The output keeps half of its last axis, and one more. */
static double fft_2d_points(const struct call *call)
{
    const struct lite_tensor *output = output_of(call, 0);
    int64_t width = 2 * (length_of(output, -1) - 1);
    return rows_of(output) * (double)width * MAX(floor_log2(length_of(output, -2)), 1) *
           floor_log2(width);
}

/* An operator costs the sum of the terms that name it. Those that only move data have none. */
struct cost_term {
    const char *types; /* Separated by spaces. */
    double (*count)(const struct call *call);
    double flops, transcendentals; /* For each thing counted. */
};

static const struct cost_term TERMS[] = {
    {"CONV_2D", conv_products, 2, 0},
    {"DEPTHWISE_CONV_2D", depthwise_products, 2, 0},
    {"TRANSPOSE_CONV", transposed_products, 2, 0},
    {"CONV_3D CONV_3D_TRANSPOSE", conv_3d_products, 2, 0},
    {"FULLY_CONNECTED", dense_products, 2, 0},
    {"BATCH_MATMUL", matmul_products, 2, 0},
    {"SVDF RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN", recurrent_products, 2, 0},
    {"BIDIRECTIONAL_SEQUENCE_RNN", backward_recurrent_products, 2, 0},
    {"LSTM UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM", lstm_products, 2, 0},
    /* Three products and a sum, and an activation for each of four gates and the cell. */
    {"LSTM UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM", lstm_cells, 4, 5},

    {"MAX_POOL_2D", pool_reductions, 1, 0},
    {"AVERAGE_POOL_2D", pool_taps, 1, 0},
    {"L2_POOL_2D", pool_taps, 2, 0},
    {"SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL ARG_MAX ARG_MIN", reductions, 1,
     0},
    {"MEAN CUMSUM SEGMENT_SUM UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX "
     "UNSORTED_SEGMENT_MIN",
     arguments, 1, 0},
    {"ADD_N", operand_reductions, 1, 0},
    {"TOPK_V2", comparisons, 1, 0},
    /* A row's maximum and sum; then each element is shifted, exponentiated and scaled. */
    {"SOFTMAX LOG_SOFTMAX", row_reductions, 2, 0},
    {"SOFTMAX LOG_SOFTMAX", arguments, 2, 1},
    {"L2_NORMALIZATION", row_reductions, 1, 0},
    {"L2_NORMALIZATION", arguments, 2, 0},
    {"L2_NORMALIZATION LOG_SOFTMAX", rows, 0, 1},

    {"ABS ADD BITWISE_XOR CAST CEIL DIV EQUAL FLOOR FLOOR_MOD GREATER GREATER_EQUAL LESS "
     "LESS_EQUAL LOGICAL_AND LOGICAL_NOT LOGICAL_OR MAXIMUM MINIMUM MUL NEG NOT_EQUAL ONE_HOT RELU "
     "RELU6 RELU_0_TO_1 RELU_N1_TO_1 RIGHT_SHIFT ROUND SELECT SELECT_V2 SIGN SQUARE SUB",
     results, 1, 0},
    {"DEQUANTIZE FLOOR_DIV LEAKY_RELU PRELU QUANTIZE SQUARED_DIFFERENCE", results, 2, 0},
    {"FAKE_QUANT HARD_SWISH", results, 4, 0},
    {"ATAN2 COS EXP L2_POOL_2D LOG LOGISTIC POW RSQRT SIN SQRT TANH", results, 0, 1},
    {"ELU", results, 2, 1},
    {"COMPLEX_ABS", results, 3, 1},
    {"GELU", results, 4, 1},
    {"RESIZE_BILINEAR", results, 8, 0}, /* Four weighted neighbours. */

    {"SignalRfft SignalIrfft", fft_points, 8, 0},
    {"RFFT2D", fft_2d_points, 8, 0},
    {"SignalOverlapAdd", arguments, 1, 0},
    {"SignalWindow SignalFftAutoScale", results, 2, 0},
    {"SignalEnergy", results, 3, 0},
    {"SignalFilterBank", second_arguments, 4, 0}, /* A rising and a falling weight for each. */
    {"SignalFilterBankSpectralSubtraction SignalPCAN", results, 8, 0},
    {"SignalFilterBankLog SignalFilterBankSquareRoot", results, 1, 1},
    /* Each anchor's box is decoded and each score is tested. Suppression depends on the data. */
    {"TFLite_Detection_PostProcess", rows, 16, 2},
    {"TFLite_Detection_PostProcess", second_arguments, 1, 0}};

void snug_tflite_set_cost(const struct lite *lite, const struct lite_op *op, snug_op_spec *spec)
{
    struct flatbuffer file = lite->file; /* A copy: bad options here must not refuse the model. */
    struct call call = {lite, &file, op, REFERENCE};
    FOR_EACH_OF (const struct cost_term, term, TERMS, COUNT_OF(TERMS)) {
        double count = snug_tflite_is_listed(term->types, spec->type) ? term->count(&call) : 0;
        spec->flops += MAX(count, 0) * term->flops;
        spec->transcendentals += MAX(count, 0) * term->transcendentals;
    }
}
