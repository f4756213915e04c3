/* The sizes of the runtime's own structures, as its recording allocator reports them. */
#include "formats/tflite/tiling/overhead.h"

#include "base/arith.h"

enum {
    NODE_BYTES = 64,
    SCRATCH_HANDLE_BYTES = 8,
    SOFTMAX_TABLE_BYTES = 1040, /* 513 of int16, aligned. */
    LOG_SOFTMAX_INT8_BYTES = 48,
    BATCH_MATMUL_SCALES_BYTES = 32,
    ADD_N_INT8_BYTES = 48
};

struct kept {
    bool is_known;
    uint8_t options; /* Parsed from the file, and packed with those of other operators. */
    uint16_t data;   /* The kernel's, rounded up to the arena's alignment. */
};

/* AVERAGE_POOL_2D, MAX_POOL_2D and SOFTMAX have the size in CMSIS-NN, 16 over the reference. */
static const struct kept KEPT[] = {[OP_ABS] = {true, 0, 32},
                                   [OP_ADD] = {true, 8, 64},
                                   [OP_ADD_N] = {true, 0, 0},
                                   [OP_AVERAGE_POOL_2D] = {true, 40, 48},
                                   [OP_BATCH_MATMUL] = {true, 4, 64},
                                   [OP_BATCH_TO_SPACE_ND] = {true, 0, 0},
                                   [OP_SPACE_TO_BATCH_ND] = {true, 0, 16},
                                   [OP_EXPAND_DIMS] = {true, 0, 0},
                                   [OP_RESHAPE] = {true, 36, 0},
                                   [OP_SQUEEZE] = {true, 36, 0},
                                   [OP_TRANSPOSE_CONV] = {true, 20, 112},
                                   [OP_CAST] = {true, 8, 0},
                                   [OP_CEIL] = {true, 0, 0},
                                   [OP_CONCATENATION] = {true, 8, 80},
                                   [OP_CONV_2D] = {true, 28, 80},
                                   [OP_COS] = {true, 0, 0},
                                   [OP_DEPTHWISE_CONV_2D] = {true, 28, 80},
                                   [OP_DEQUANTIZE] = {true, 0, 32},
                                   [OP_DIV] = {true, 4, 32},
                                   [OP_ELU] = {true, 0, 256},
                                   [OP_EXP] = {true, 0, 0},
                                   [OP_FLOOR] = {true, 0, 0},
                                   [OP_FLOOR_DIV] = {true, 0, 0},
                                   [OP_FLOOR_MOD] = {true, 0, 0},
                                   [OP_FULLY_CONNECTED] = {true, 32 + 4, 80}, /* Aligned to 8. */
                                   [OP_HARD_SWISH] = {true, 0, 32},
                                   [OP_L2_NORMALIZATION] = {true, 4, 16},
                                   [OP_L2_POOL_2D] = {true, 40, 32},
                                   [OP_LEAKY_RELU] = {true, 4, 32},
                                   [OP_LOG] = {true, 0, 0},
                                   [OP_LOGISTIC] = {true, 0, 16},
                                   [OP_LOG_SOFTMAX] = {true, 0, 0},
                                   [OP_MAXIMUM] = {true, 0, 0},
                                   [OP_MAX_POOL_2D] = {true, 40, 48},
                                   [OP_MINIMUM] = {true, 0, 0},
                                   [OP_MUL] = {true, 4, 48},
                                   [OP_NEG] = {true, 0, 0},
                                   [OP_PAD] = {true, 0, 64},
                                   [OP_PADV2] = {true, 0, 64},
                                   [OP_PRELU] = {true, 0, 32},
                                   [OP_QUANTIZE] = {true, 0, 32},
                                   [OP_RELU] = {true, 0, 32},
                                   [OP_RELU6] = {true, 0, 16},
                                   [OP_RESIZE_NEAREST_NEIGHBOR] = {true, 4, 0},
                                   [OP_ROUND] = {true, 0, 0},
                                   [OP_RSQRT] = {true, 0, 32},
                                   [OP_SIN] = {true, 0, 0},
                                   [OP_SLICE] = {true, 0, 0},
                                   [OP_SOFTMAX] = {true, 4, 96},
                                   [OP_SQRT] = {true, 0, 0},
                                   [OP_SQUARE] = {true, 0, 0},
                                   [OP_SQUARED_DIFFERENCE] = {true, 0, 112},
                                   [OP_SUB] = {true, 8, 64},
                                   [OP_TANH] = {true, 0, 16},
                                   [OP_TRANSPOSE] = {true, 0, 0}};

/* The setup holds the requests for scratch, an AllocationInfo for each tensor, and the greedy
 * planner's lists, which it fills for buffers that were planned offline too. */
const struct tensor_overhead snug_tflite_tensor_overhead = {
    .kept = 24, .setup = 144, .setup_per_tensor = 32, .setup_per_buffer = 40};

static uint32_t allocated_in_prepare(uint32_t code, uint32_t type)
{
    switch (code) {
    case OP_ADD_N:
        return SCRATCH_HANDLE_BYTES + (type == TYPE_INT8 ? ADD_N_INT8_BYTES : 0);
    case OP_BATCH_MATMUL:
        return type == TYPE_FLOAT32 ? 0 : BATCH_MATMUL_SCALES_BYTES;
    case OP_TRANSPOSE_CONV:
        return type == TYPE_FLOAT32 ? 0 : SCRATCH_HANDLE_BYTES;
    case OP_LOG_SOFTMAX:
        return type == TYPE_INT8 ? LOG_SOFTMAX_INT8_BYTES : 0;
    case OP_SOFTMAX:
        return type == TYPE_INT16 ? 2 * SOFTMAX_TABLE_BYTES : 0;
    default:
        return 0;
    }
}

struct overhead snug_tflite_op_overhead(uint32_t code, uint32_t type, uint32_t weight_scales)
{
    if (code >= COUNT_OF(KEPT) || !KEPT[code].is_known)
        return (struct overhead){0};
    bool has_scales = code == OP_TRANSPOSE_CONV || code == OP_CONV_2D ||
                      code == OP_DEPTHWISE_CONV_2D || /* Even for floats. */
                      (code == OP_FULLY_CONNECTED && weight_scales > 1);
    return (struct overhead){NODE_BYTES + allocated_in_prepare(code, type) + KEPT[code].options +
                                 KEPT[code].data,
                             has_scales ? 2 * sizeof(int32_t) : 0}; /* A multiplier and a shift. */
}

uint32_t snug_tflite_overhead_by_operands(const struct lite *lite, const struct lite_op *op)
{
    enum {
        DECODER_BYTES = 112, /* For each output: its state, and a pointer to that. */
        COPY_BYTES = 64,     /* A tensor's record and its shape. */
        TURNS_RIGHT = 1
    };
    struct flatbuffer file = lite->file;
    if (is_custom(op, "TFLM_DECODE"))
        return NODE_BYTES + DECODER_BYTES * (uint32_t)op->outputs.count;
    /* It keeps room for a transposed copy of its right operand. */
    if (op->code == OP_BATCH_MATMUL && !snug_fb_scalar(&file, op->options, TURNS_RIGHT, 1))
        return COPY_BYTES +
               (uint32_t)MIN(snug_tflite_operand(lite, op->inputs, 1)->bytes, INT32_MAX);
    return 0;
}
