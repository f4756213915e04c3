/* Each operator's kind. One that is not listed has no known gradient, and is never tiled. */
#include "formats/tflite/kernels/kernels.h"

enum {
    UNFUSED = -1
};

static const struct {
    const char *types; /* Separated by spaces. */
    enum kind kind;
    int activation_field; /* Of the options. */
} KINDS[] = {
    {"CONV_2D", KIND_CONVOLUTION, 3},
    {"DEPTHWISE_CONV_2D CONV_3D", KIND_CONVOLUTION, 4},
    {"FULLY_CONNECTED", KIND_DENSE, 0},
    /* Their image comes third, where a convolution has its bias. */
    {"TRANSPOSE_CONV", KIND_MATMUL, 3},
    {"CONV_3D_TRANSPOSE", KIND_MATMUL, 4},
    {"BATCH_MATMUL", KIND_MATMUL, UNFUSED},
    {"GATHER GATHER_ND EMBEDDING_LOOKUP", KIND_GATHER, UNFUSED},
    {"SVDF RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN LSTM "
     "UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM",
     KIND_RECURRENT, UNFUSED},
    {"L2_NORMALIZATION", KIND_NORM, 0},
    {"LOCAL_RESPONSE_NORMALIZATION", KIND_NORM, UNFUSED},
    {"ADD", KIND_ADD, 0},
    {"ADD_N", KIND_ADD, UNFUSED},
    {"SUB", KIND_LINEAR, 0},
    {"NEG SELECT SELECT_V2", KIND_LINEAR, UNFUSED},
    {"MUL", KIND_MULTIPLY, 0},
    {"DIV", KIND_ELEMENTWISE, 0},
    {"ABS ATAN2 COS FAKE_QUANT FLOOR_MOD GELU HARD_SWISH LOG MAXIMUM MINIMUM POW PRELU SIN SQUARE "
     "SQUARED_DIFFERENCE",
     KIND_ELEMENTWISE, UNFUSED},
    {"ELU EXP LEAKY_RELU LOGISTIC RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 RSQRT SQRT TANH",
     KIND_ACTIVATION, UNFUSED},
    {"SOFTMAX LOG_SOFTMAX", KIND_SOFTMAX, UNFUSED},
    {"CAST QUANTIZE DEQUANTIZE", KIND_CAST, UNFUSED},
    {"MAX_POOL_2D", KIND_MAX_POOL, 5},
    {"AVERAGE_POOL_2D", KIND_AVERAGE_POOL, 5},
    {"L2_POOL_2D", KIND_REDUCE, 5},
    {"SUM MEAN CUMSUM", KIND_SUM, UNFUSED},
    {"REDUCE_MAX REDUCE_MIN REDUCE_PROD", KIND_REDUCE, UNFUSED},
    {"RESHAPE SQUEEZE EXPAND_DIMS", KIND_RESHAPE, UNFUSED},
    {"BATCH_TO_SPACE_ND BROADCAST_TO DEPTH_TO_SPACE MIRROR_PAD RESIZE_BILINEAR REVERSE_SEQUENCE "
     "REVERSE_V2 SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT_V STRIDED_SLICE TILE UNPACK",
     KIND_MOVE, UNFUSED},
    {"SLICE", KIND_SLICE, UNFUSED},
    {"PAD PADV2", KIND_PAD, UNFUSED},
    {"TRANSPOSE", KIND_TRANSPOSE, UNFUSED},
    {"RESIZE_NEAREST_NEIGHBOR", KIND_RESIZE, UNFUSED},
    {"CEIL FLOOR FLOOR_DIV ROUND", KIND_ROUNDING, UNFUSED},
    {"CONCATENATION", KIND_JOIN, 1},
    /* SPLIT has its axis first, and a move would pass the gradient to that alone. */
    {"PACK SPLIT DYNAMIC_UPDATE_SLICE", KIND_JOIN, UNFUSED},
    {"ARG_MAX ARG_MIN BITWISE_XOR BROADCAST_ARGS BUCKETIZE EQUAL GREATER "
     "GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND LOGICAL_NOT LOGICAL_OR MULTINOMIAL NOT_EQUAL "
     "ONE_HOT RANDOM_STANDARD_NORMAL RANDOM_UNIFORM RANGE RANK REDUCE_ALL REDUCE_ANY RIGHT_SHIFT "
     "SHAPE SIGN WHERE ZEROS_LIKE",
     KIND_DISCRETE, UNFUSED}};

void snug_tflite_set_kind(const struct lite *lite, const struct lite_op *op, snug_op_spec *spec,
                          const char **function)
{
    static const char *const FUNCTIONS[] = {NULL, "relu", "relu_n1_to_1", "relu6", "tanh"};
    struct flatbuffer file = lite->file; /* A copy: bad options here must not refuse the model. */
    struct call call = {lite, &file, op, REFERENCE};
    for (size_t i = 0; op->code != OP_CUSTOM && !spec->kind && i < COUNT_OF(KINDS); i++) {
        if (!snug_tflite_is_listed(KINDS[i].types, spec->type))
            continue;
        int field = KINDS[i].activation_field;
        uint64_t fused = field == UNFUSED ? 0 : byte_option(&call, (uint32_t)field);
        spec->kind = snug_kinds[KINDS[i].kind].name;
        *function = fused < COUNT_OF(FUNCTIONS) ? FUNCTIONS[fused] : NULL;
        spec->activation = *function ? snug_kinds[KIND_ACTIVATION].name : NULL;
    }
}
