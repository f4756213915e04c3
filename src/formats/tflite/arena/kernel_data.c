/* What each kernel allocates while the interpreter sets up. */
#include "formats/tflite/arena/arena.h"

/* `temporaries` lists the operands that Prepare makes temporary TfLiteTensors for: a digit for an
 * input, 'a' for the first output, '*' for all inputs and '+' for all outputs. What follows '|' is
 * only for quantised data. */
struct kernel_data {
    const char *types; /* Separated by spaces. */
    uint8_t options[ABI_COUNT];
    uint16_t init[ABI_COUNT];
    const char *temporaries;
};

/* Options that are all bytes, or bytes and small enums, need no alignment. */
#define PACKED(bytes) ((bytes) | PACKED_FLAG)
#define ALL(bytes)                                                                                 \
    {                                                                                              \
        bytes, bytes, bytes                                                                        \
    }

enum {
    PACKED_FLAG = 128
};

/* clang-format off */
static const struct kernel_data REFERENCE_DATA[] = {
    {"CONV_2D DEPTHWISE_CONV_2D",      ALL(28),             {56, 56, 72}, "a01012a"},
    {"TRANSPOSE_CONV",                 {16, 20, 20},        {72, 72, 80}, "a21|213a"},
    {"FULLY_CONNECTED",                {PACKED(5), 16, 16}, {48, 48, 64}, "012a"},
    {"BATCH_MATMUL",                   ALL(PACKED(3)),      {16, 16, 32}, "01a"},
    {"SVDF",                           {8, 12, 12},         ALL(36),      "*a"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM",   ALL(16),             ALL(688),     "*a"},
    {"AVERAGE_POOL_2D MAX_POOL_2D",    ALL(40),             ALL(32),      "0a"},
    {"L2_POOL_2D",                     ALL(40),             ALL(0),       "0a"},
    {"MEAN SUM",                       ALL(PACKED(1)),      ALL(44),      "0a101|a"},
    {"REDUCE_MAX REDUCE_MIN",          ALL(PACKED(1)),      ALL(44),      "010a1|a"},
    {"REDUCE_ALL",                     ALL(PACKED(1)),      ALL(44),      "010a1"},
    {"ARG_MAX ARG_MIN SHAPE",          {PACKED(1), 4, 4},   ALL(0),       ""},
    {"CUMSUM RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR",
                                       ALL(PACKED(2)),      ALL(0),       "01a"},
    {"SOFTMAX",                        ALL(4),              {56, 56, 80}, "0a"},
    {"L2_NORMALIZATION",               {PACKED(1), 4, 4},   ALL(4),       "0a"},

    {"ADD",                            {PACKED(2), 8, 8},   ALL(60),      "01a"},
    {"SUB",                            {PACKED(2), 8, 8},   ALL(52),      "01a"},
    {"MUL",                            {PACKED(1), 4, 4},   ALL(36),      "01a"},
    {"DIV",                            {PACKED(1), 4, 4},   ALL(28),      "01a"},
    {"PRELU",                          ALL(0),              ALL(28),      "01a"},
    {"SQUARED_DIFFERENCE",             ALL(0),              ALL(112),     "01a"},
    {"EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL",
                                       ALL(0),              ALL(32),      "01"},
    {"SELECT_V2",                      ALL(0),              ALL(1),       "*a"},
    {"ABS RELU RSQRT",                 ALL(0),              ALL(28),      "0a"},
    {"RELU6",                          ALL(0),              ALL(8),       "0"},
    {"LEAKY_RELU",                     ALL(4),              ALL(24),      "0a"},
    {"ELU",                            ALL(0),              ALL(256),     "0a"},
    {"HARD_SWISH",                     ALL(0),              ALL(20),      "0a"},
    {"LOGISTIC",                       ALL(0),              ALL(16),      "0a"},
    {"TANH",                           ALL(0),              ALL(16),      "00a"},
    {"QUANTIZE DEQUANTIZE",            ALL(0),              ALL(32),      "0a"},
    {"CAST",                           {PACKED(2), 8, 8},   ALL(0),       "0a"},
    {"BATCH_TO_SPACE_ND CEIL COS EXP LOG LOGICAL_NOT LOG_SOFTMAX ROUND SIN SQRT SQUARE ZEROS_LIKE",
                                       ALL(0),              ALL(0),       "0a"},
    {"FLOOR LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM NEG",
                                       ALL(0),              ALL(0),       ""},

    {"RESHAPE SQUEEZE",                ALL(36),             ALL(0),       "0a"},
    {"CONCATENATION",                  ALL(8),              {24, 24, 40}, "0a*"},
    {"PACK UNPACK",                    ALL(8),              ALL(0),       ""},
    {"SPLIT",                          ALL(4),              ALL(0),       "0"},
    {"SPLIT_V",                        ALL(4),              ALL(0),       "2"},
    {"STRIDED_SLICE",                  ALL(24),             ALL(84),      "*a"},
    {"PAD PADV2",                      ALL(0),              ALL(56),      "*a"},
    {"MIRROR_PAD",                     {PACKED(1), 4, 4},   ALL(20),      "01a"},
    {"GATHER",                         ALL(8),              ALL(0),       "01a"},
    {"DEPTH_TO_SPACE SPACE_TO_DEPTH",  ALL(4),              ALL(0),       "0a"},
    {"SPACE_TO_BATCH_ND",              ALL(0),              ALL(4),       "0a"},
    {"ADD_N BROADCAST_ARGS BROADCAST_TO DYNAMIC_UPDATE_SLICE EMBEDDING_LOOKUP EXPAND_DIMS FILL "
     "FLOOR_DIV FLOOR_MOD GATHER_ND REVERSE_V2 SLICE TRANSPOSE",
                                       ALL(0),              ALL(0),       "*a"},

    {"IF",                             ALL(8),              ALL(8),       "0"},
    {"WHILE",                          ALL(8),              ALL(8),       ""},
    {"CALL_ONCE",                      ALL(4),              ALL(8),       ""},
    {"VAR_HANDLE",                     {8, 8, 16},          ALL(4),       ""},
    {"READ_VARIABLE",                  ALL(0),              ALL(0),       "0"},
    {"ASSIGN_VARIABLE",                ALL(0),              ALL(0),       "1"},

    {"TFLM_DECODE SignalFftAutoScale SignalFilterBankSquareRoot",
                                       ALL(0),              ALL(0),       "*+"},
    {"CIRCULAR_BUFFER SignalEnergy SignalFilterBankLog SignalWindow",
                                       ALL(0),              ALL(8),       "*+"},
    {"SignalPCAN",                     ALL(0),              ALL(4),       "*+"},
    {"SignalDelay",                    ALL(0),              {20, 20, 32}, "*+"},
    {"SignalFilterBank",               ALL(0),              {36, 36, 64}, "*+"},
    {"SignalFilterBankSpectralSubtraction",
                                       ALL(0),              {44, 44, 56}, "*+"},
    {"SignalFramer",                   ALL(0),              {28, 28, 40}, "*+"},
    {"SignalIrfft SignalOverlapAdd",   ALL(0),              {24, 24, 32}, "*+"},
    {"SignalRfft",                     ALL(0),              {32, 32, 48}, "*+"},
    {"SignalStacker",                  ALL(0),              {36, 36, 56}, "*+"},
    {"TFLite_Detection_PostProcess",   ALL(0),              ALL(112),     "*"},
    {"ethos-u",                        ALL(0),              ALL(12),      "0"}};

/* Where an optimised kernel's data differ. Each library runs with one ABI. */
static const struct {
    const char *types;
    unsigned variants;
    uint16_t init;
    const char *temporaries; /* NULL: as the reference kernel. */
} OPTIMISED_DATA[] = {
    {"CONV_2D DEPTHWISE_CONV_2D",    ANY_CMSIS_NN | ANY_ESP_NN, 60,  NULL},
    {"SOFTMAX",                      ANY_CMSIS_NN | ANY_ESP_NN, 64,  NULL},
    {"TRANSPOSE_CONV",               ANY_CMSIS_NN,              76,  NULL},
    {"FULLY_CONNECTED",              ANY_CMSIS_NN,              72,  NULL},
    {"BATCH_MATMUL MAX_POOL_2D",     ANY_CMSIS_NN,              36,  NULL},
    {"AVERAGE_POOL_2D",              ANY_CMSIS_NN,              36,  "0a0a"},
    {"SVDF",                         ANY_CMSIS_NN,              40,  NULL},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", ANY_CMSIS_NN,              912, NULL}};
/* clang-format on */

enum {
    ADD_N_QUANTISED_BYTES = 40,
    CUMSUM_QUANTISED_BYTES = 36,
    MATMUL_QUANTISED_BYTES = 28,
    SOFTMAX_TABLE_BYTES = 513 * 2,
    LSTM_WEIGHT_SUMS = 8, /* For the input and the state, at each of four gates. */
    FFT_STATE_BYTES = 264 /* KISS FFT's, without its pointers and tables. */
};

/* After the first allocation the tail is aligned, so each later one is rounded up alone. */
static void allocate(uint64_t *sum, uint64_t bytes)
{
    *sum = saturating_add(*sum, *sum ? round_up(MIN(bytes, MAX_BYTES), ARENA_ALIGNMENT) : bytes);
}

static void allocate_each(uint64_t *sum, uint64_t count, uint64_t bytes)
{
    allocate(sum, saturating_mul(count, round_up(MIN(bytes, MAX_BYTES), ARENA_ALIGNMENT)));
}

static bool is_quantised(const struct lite_tensor *tensor)
{
    return tensor->type == TYPE_INT8 || tensor->type == TYPE_INT16;
}

/* A multiplier and a shift for each channel. */
static void allocate_scales(struct footprint *it, int64_t channels)
{
    allocate(&it->prepare, times(WORD, channels, 1));
    allocate(&it->prepare, times(WORD, channels, 1));
    it->per_channel += 2 * WORD;
}

static void allocate_shape(struct footprint *it, const struct lite_tensor *tensor)
{
    allocate(&it->prepare, int_array_bytes(tensor->rank));
}

/* Helium's kernels add up each row of constant weights once, unless they run as a convolution. */
static void prepare_dense(const struct call *call, struct footprint *it)
{
    const struct lite_tensor *weights = input_of(call, 1), *bias = input_of(call, 2),
                             *output = output_of(call, 0);
    if (is_quantised(output) && weights->scale_count > 1)
        allocate_scales(it, weights->scale_count);
    if (call->variant == CMSIS_NN_MVE && output->type == TYPE_INT8 && weights->type != TYPE_INT4 &&
        !(output->rank > 2 && dimension_of(weights, (int64_t)weights->rank - 1) % 4 == 0) &&
        weights->has_data && (!bias->bytes || bias->has_data)) {
        allocate(&it->prepare, times(WORD, dimension_of(output, (int64_t)output->rank - 1), 1));
        it->per_channel += WORD;
    }
}

/* It keeps a transposed copy of each operand that is not in the layout that its loop needs. */
static void prepare_matmul(const struct call *call, enum abi abi, struct footprint *it)
{
    for (uint32_t side = 0; side < 2; side++) {
        if ((byte_option(call, side) != 0) == (side == 1))
            continue;
        allocate(&it->prepare, snug_tflite_sizes[abi].tensor);
        allocate_shape(it, input_of(call, side));
        allocate(&it->prepare, (uint64_t)exact_bytes(input_of(call, side)));
    }
    allocate_shape(it, output_of(call, 0));
    if (is_quantised(output_of(call, 0)))
        allocate(&it->prepare, MATMUL_QUANTISED_BYTES);
}

static void prepare_builtin(const struct call *call, enum abi abi, struct footprint *it)
{
    const struct lite_tensor *weights = input_of(call, 1), *output = output_of(call, 0);
    bool on_cmsis_nn = call->variant & ANY_CMSIS_NN, is_wide = abi == ABI_64;
    switch (call->op->code) {
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
        if (is_quantised(output) || !on_cmsis_nn)
            allocate_scales(it, dimension_of(weights, call->op->code == OP_CONV_2D ? 0 : 3));
        break;
    case OP_TRANSPOSE_CONV:
        allocate_scales(it, dimension_of(weights, 0));
        if (snug_cmsis_nn_runs(call)) { /* It asks for a second buffer even if it needs none. */
            struct requests requests = {0};
            snug_cmsis_nn_scratch(call, &requests);
            it->empty_requests = !requests.bytes[1];
        }
        break;
    case OP_FULLY_CONNECTED:
        prepare_dense(call, it);
        break;
    case OP_BATCH_MATMUL:
        prepare_matmul(call, abi, it);
        break;
    case OP_SVDF:
        if (call->variant == CMSIS_NN_MVE && output->type == TYPE_INT8)
            allocate(&it->prepare, times(WORD, dimension_of(weights, 0), 1));
        break;
    case OP_UNIDIRECTIONAL_SEQUENCE_LSTM:
        if (snug_cmsis_nn_runs(call))
            allocate_each(&it->prepare, LSTM_WEIGHT_SUMS,
                          times(WORD * width_of(output),
                                dimension_of(input_of(call, LSTM_OUTPUT_STATE), 1), 1));
        break;
    case OP_SOFTMAX:
        if (input_of(call, 0)->type == TYPE_INT16)
            allocate_each(&it->prepare, 2, SOFTMAX_TABLE_BYTES);
        break;
    case OP_LOG_SOFTMAX:
        it->prepare = is_quantised(output) ? is_wide ? 40 : 28 : 0;
        break;
    case OP_ADD_N:
        it->prepare = is_quantised(output) ? ADD_N_QUANTISED_BYTES : 0;
        break;
    case OP_CUMSUM:
        it->prepare = is_quantised(output) ? CUMSUM_QUANTISED_BYTES : 0;
        break;
    case OP_EMBEDDING_LOOKUP:
        allocate_shape(it, output);
        allocate(&it->prepare, 2 * (uint64_t)pointer_bytes(abi));
        break;
    case OP_DEPTH_TO_SPACE:
    case OP_GATHER:
    case OP_GATHER_ND:
    case OP_L2_POOL_2D:
    case OP_SPACE_TO_DEPTH:
        allocate_shape(it, output);
        break;
    case OP_RESHAPE:
        if (call->op->resolves_shape)
            allocate_shape(it, output);
        break;
    default:
        break;
    }
}

/* A state for each output, whose size follows from the method that its table's first byte names. */
static void prepare_decode(const struct call *call, enum abi abi, struct footprint *it)
{
    static const uint8_t STATES[] = {36, 28, 40}; /* Lookup, Huffman and pruning, with 32 bits. */
    enum {
        PRUNING = 2
    };
    allocate(&it->prepare, pointer_bytes(abi) * (uint64_t)call->op->outputs.count);
    for (size_t i = 0; i < call->op->outputs.count; i++) {
        struct vector table = input_of(call, 2 * i + 1)->data;
        size_t method = table.count ? call->file->bytes.at[table.at] : COUNT_OF(STATES);
        const struct lite_tensor *output = output_of(call, i);
        it->is_known &= method < COUNT_OF(STATES);
        if (it->is_known)
            allocate(&it->prepare, (uint64_t)STATES[method] * pointer_bytes(abi) / 4);
        if (method == PRUNING && output->scale_count > 1 && output->has_zero_point)
            allocate(&it->prepare, output->scale_count);
    }
}

/* A ring buffer stores each sample twice, so that any window is contiguous. */
static uint64_t ring_bytes(enum abi abi, int64_t samples)
{
    return saturating_add(abi == ABI_64 ? 40 : 24, times(4, samples, 1));
}

/* Two and a half twiddle factors and spare points for each pair of samples. */
static uint64_t fft_bytes(const struct call *call, enum abi abi)
{
    uint64_t half = (uint64_t)MAX(snug_tflite_custom_option(call, "fft_length"), 0) / 2,
             point = 2 * width_of(input_of(call, 0));
    bool is_wrapped = input_of(call, 0)->type == TYPE_FLOAT32 && is_custom(call->op, "SignalIrfft");
    return saturating_add(FFT_STATE_BYTES + (is_wrapped ? 5 : 3) * pointer_bytes(abi),
                          saturating_mul(point, half + half * 3 / 2));
}

static void prepare_signal(const struct call *call, enum abi abi, struct footprint *it)
{
    const struct lite_op *op = call->op;
    const struct lite_tensor *input = input_of(call, 0);
    int64_t last = (int64_t)input->rank - 1, samples = dimension_of(input, last),
            channels = snug_tflite_custom_option(call, "num_channels");
    if (is_custom(op, "SignalRfft") || is_custom(op, "SignalIrfft")) {
        allocate(&it->init, fft_bytes(call, abi));
    } else if (is_custom(op, "SignalFilterBank")) {
        allocate(&it->init, saturating_add(times(8, channels, 1), 8));
    } else if (is_custom(op, "SignalFilterBankSpectralSubtraction")) {
        allocate(&it->init, times(WORD, channels, 1));
    } else if (is_custom(op, "SignalStacker")) {
        int64_t frames = 1 + (int32_t)snug_tflite_custom_option(call, "stacker_left_context") +
                         (int64_t)(int32_t)snug_tflite_custom_option(call, "stacker_right_context");
        allocate(&it->init, ring_bytes(abi, (int64_t)MIN(times(1, channels, frames), MAX_BYTES)));
    } else if (is_custom(op, "SignalOverlapAdd")) {
        uint64_t rows = (uint64_t)snug_tflite_extent(input, 0, last - 1);
        allocate(&it->prepare, saturating_mul(rows, pointer_bytes(abi)));
        allocate_each(&it->prepare, rows, times(width_of(input), samples, 1));
    } else if (is_custom(op, "SignalDelay") || is_custom(op, "SignalFramer")) {
        uint64_t rows = (uint64_t)snug_tflite_extent(input, 0, last);
        int64_t step = MAX((int32_t)snug_tflite_custom_option(call, "frame_step"), 1),
                size = (int32_t)snug_tflite_custom_option(call, "frame_size"),
                delay = (int32_t)snug_tflite_custom_option(call, "delay_length");
        allocate_each(&it->prepare, 2, saturating_mul(rows, pointer_bytes(abi)));
        allocate_each(&it->prepare, rows,
                      ring_bytes(abi, is_custom(op, "SignalDelay")
                                          ? samples + delay
                                          : (size + step - 1) / step * step));
    }
}

uint64_t snug_tflite_description_bytes(const struct lite_tensor *tensor, enum abi abi)
{
    const struct runtime_sizes *sizes = &snug_tflite_sizes[abi];
    uint64_t quantisation = sizes->quantisation + int_array_bytes(tensor->scale_count);
    return sizes->description +
           (tensor->is_quantised ? round_up(quantisation, pointer_bytes(abi)) : 0);
}

static uint64_t operand_bytes(const struct call *call, enum abi abi, struct ids operands,
                              size_t first, size_t end)
{
    uint64_t bytes = 0;
    for (size_t i = first; i < MIN(end, operands.count); i++)
        if (operands.at[i] != SNUG_NONE)
            bytes += snug_tflite_description_bytes(&call->lite->tensors.at[operands.at[i]], abi);
    return bytes;
}

static uint64_t temporary_bytes(const struct call *call, enum abi abi, const char *temporaries)
{
    const struct lite_op *op = call->op;
    uint64_t bytes = 0;
    for (const char *at = temporaries; *at && (*at != '|' || is_quantised(output_of(call, 0)));
         at++) {
        if (*at == '*' || *at == '+')
            bytes += operand_bytes(call, abi, *at == '*' ? op->inputs : op->outputs, 0, SIZE_MAX);
        else if (*at == 'a')
            bytes += operand_bytes(call, abi, op->outputs, 0, 1);
        else if (*at != '|')
            bytes +=
                operand_bytes(call, abi, op->inputs, (size_t)(*at - '0'), (size_t)(*at - '0') + 1);
    }
    return bytes;
}

/* For the indices of scratch that operands are decompressed into, rounded up. */
static uint64_t compression_bytes(uint32_t code)
{
    return code == OP_CONCATENATION || code == OP_FULLY_CONNECTED ? 32
           : code == OP_TRANSPOSE_CONV                            ? 16
                                                                  : 0;
}

struct footprint snug_tflite_footprint(const struct call *call, const struct firmware *firmware)
{
    enum abi abi = firmware->abi;
    const char *type =
        call->op->code == OP_CUSTOM ? call->op->custom : snug_tflite_op_name(call->op->code);
    const struct kernel_data *data = REFERENCE_DATA, *end = data + COUNT_OF(REFERENCE_DATA);
    while (type && *type && data < end && !snug_tflite_is_listed(data->types, type))
        data++;
    if (!type || !*type || data == end ||
        (call->op->code == OP_CUSTOM && !snug_tflite_knows_kernel(call->op)))
        return (struct footprint){.options_alignment = 1};
    uint32_t options = data->options[abi];
    const char *temporaries = data->temporaries;
    struct footprint it = {.is_known = true,
                           .options = options & ~(uint32_t)PACKED_FLAG,
                           .options_alignment = options & PACKED_FLAG || !options ? 1
                                                : call->op->code == OP_VAR_HANDLE
                                                    ? pointer_bytes(abi)
                                                    : WORD,
                           .init = data->init[abi]};
    for (size_t i = 0; i < COUNT_OF(OPTIMISED_DATA); i++) {
        if (call->variant & OPTIMISED_DATA[i].variants &&
            snug_tflite_is_listed(OPTIMISED_DATA[i].types, type)) {
            it.init = OPTIMISED_DATA[i].init;
            temporaries =
                OPTIMISED_DATA[i].temporaries ? OPTIMISED_DATA[i].temporaries : temporaries;
        }
    }
    it.init += firmware->has_compression ? compression_bytes(call->op->code) : 0;
    it.temporary = temporary_bytes(call, abi, temporaries);
    if (call->op->code != OP_CUSTOM)
        prepare_builtin(call, abi, &it);
    else if (is_custom(call->op, "TFLM_DECODE"))
        prepare_decode(call, abi, &it);
    else
        prepare_signal(call, abi, &it);
    return it;
}
