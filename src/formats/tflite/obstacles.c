/* What makes TFLite Micro refuse a model, or get it wrong, whatever the plan. */
#include "formats/tflite/tflite.h"

/* The builtins that its resolver can register. */
static const char BUILTINS[] =
    "ABS ADD ADD_N ARG_MAX ARG_MIN ASSIGN_VARIABLE AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND "
    "BROADCAST_ARGS BROADCAST_TO CALL_ONCE CAST CEIL CONCATENATION CONV_2D COS CUMSUM CUSTOM "
    "DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE DIV DYNAMIC_UPDATE_SLICE ELU EMBEDDING_LOOKUP "
    "EQUAL EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV FLOOR_MOD FULLY_CONNECTED GATHER GATHER_ND GREATER "
    "GREATER_EQUAL HARD_SWISH IF L2_NORMALIZATION L2_POOL_2D LEAKY_RELU LESS LESS_EQUAL LOG "
    "LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC LOG_SOFTMAX MAXIMUM MAX_POOL_2D MEAN MINIMUM "
    "MIRROR_PAD MUL NEG NOT_EQUAL PACK PAD PADV2 PRELU QUANTIZE READ_VARIABLE REDUCE_ALL "
    "REDUCE_MAX REDUCE_MIN RELU RELU6 RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 "
    "ROUND RSQRT SELECT_V2 SHAPE SIN SLICE SOFTMAX SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V "
    "SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SUM SVDF TANH TRANSPOSE "
    "TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK VAR_HANDLE WHILE ZEROS_LIKE";

/* Operators that compute, and have kernels for float32 and signed integers only. */
static const char SIGNED_ONLY[] =
    "ADD AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED LOGISTIC "
    "MAX_POOL_2D MEAN MUL RELU RELU6 SOFTMAX SUB TANH TRANSPOSE_CONV";

/* The inputs, as bits, that the kernel reads while it sets up. */
static unsigned needed_constants(uint32_t code)
{
    switch (code) {
    case OP_FILL:
    case OP_SPLIT:
        return 1;
    case OP_BROADCAST_TO:
    case OP_EXPAND_DIMS:
    case OP_PAD:
    case OP_PADV2:
    case OP_RESIZE_BILINEAR:
    case OP_RESIZE_NEAREST_NEIGHBOR:
    case OP_TRANSPOSE:
        return 1 << 1;
    case OP_SPLIT_V:
        return 1 << 2;
    case OP_STRIDED_SLICE:
        return 7 << 1;
    default:
        return 0;
    }
}

static bool is_hybrid(const struct lite *lite, const struct lite_op *op)
{
    bool has_weights = op->code == OP_CONV_2D || op->code == OP_DEPTHWISE_CONV_2D ||
                       op->code == OP_FULLY_CONNECTED || op->code == OP_BATCH_MATMUL ||
                       op->code == OP_TRANSPOSE_CONV;
    size_t data = op->code == OP_TRANSPOSE_CONV ? 2 : 0;
    return has_weights && snug_tflite_operand(lite, op->inputs, data)->type == TYPE_FLOAT32 &&
           snug_tflite_operand(lite, op->inputs, 1)->type != TYPE_FLOAT32;
}

static const char *obstacle_in(const struct lite *lite, const struct lite_op *op)
{
    const char *name = snug_tflite_op_name(op->code);
    const struct lite_tensor *input = snug_tflite_operand(lite, op->inputs, 0),
                             *output = snug_tflite_operand(lite, op->outputs, 0);
    if (!name)
        return NULL; /* It is newer than this list. */
    if (!snug_tflite_is_listed(BUILTINS, name))
        return "has no kernel there";
    if (strncmp(op->custom, "Flex", strlen("Flex")) == 0)
        return "needs the whole of TensorFlow";
    for (size_t i = 0; i < op->inputs.count; i++) {
        const struct lite_tensor *operand = snug_tflite_operand(lite, op->inputs, i);
        if (operand->is_outside)
            return "has weights that are stored outside the flatbuffer, which it does not read";
        if (i < 4 && needed_constants(op->code) >> i & 1 && operand->is_written)
            return "takes its settings from a tensor that is not constant";
    }
    if (op->code == OP_RESHAPE && (snug_tflite_elements(input) != snug_tflite_elements(output) ||
                                   input->type != output->type))
        return "has an output whose size or type is not its input's";
    if (op->code == OP_CONCATENATION && op->inputs.count > MAX_JOINED)
        return "has more than 10 inputs";
    if (is_hybrid(lite, op))
        return "has a float input and quantised weights";
    if (op->code == OP_DEQUANTIZE && input->type == TYPE_FLOAT16)
        return "reads float16";
    if (snug_tflite_is_listed(SIGNED_ONLY, name) &&
        (output->type == TYPE_UINT8 || output->type == TYPE_FLOAT16))
        return output->type == TYPE_UINT8 ? "computes in uint8" : "computes in float16";
    return NULL;
}

snug_status snug_tflite_find_obstacle(const struct lite *lite, const snug_graph *graph,
                                      const char **obstacle)
{
    for (size_t id = 0; id < lite->ops.count && !*obstacle; id++) {
        const char *why = obstacle_in(lite, &lite->ops.at[id]);
        if (why)
            NEED(*obstacle = snug_format(lite->pool, "TFLite Micro cannot run this model: %.60s %s",
                                         graph->ops.at[id].name, why));
    }
    return SNUG_OK;
}
