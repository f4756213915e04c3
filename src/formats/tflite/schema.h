/* The numbers of TFLite's schema that Snugfit relies on. */
#ifndef SNUG_FORMATS_TFLITE_SCHEMA_H
#define SNUG_FORMATS_TFLITE_SCHEMA_H

#include <stdbool.h>
#include <stdint.h>

#define PLAN_METADATA "OfflineMemoryAllocation"
#define KERNELS_METADATA "SnugfitKernels"
#define KEEP_INPUTS_METADATA "SnugfitKeepInputs"
#define COMPRESSION_METADATA "COMPRESSION_METADATA"
#define CONTROL_EDGES_METADATA "model_control_dependencies"

enum {
    PLAN_HEADER_WORDS = 3,     /* Version, subgraphs, tensors. */
    KERNELS_RECORD_BYTES = 32, /* A name padded with zeros, so that it can be patched in place. */
    ARENA_ALIGNMENT = 16,
    MAX_JOINED = 10 /* By one CONCATENATION in TFLite Micro. */
};

enum {
    MODEL_VERSION,
    MODEL_OPCODES,
    MODEL_SUBGRAPHS,
    MODEL_DESCRIPTION,
    MODEL_BUFFERS,
    MODEL_METADATA = 6,
    MODEL_KNOWN_FIELDS = 10
};
enum {
    OPCODE_DEPRECATED,
    OPCODE_CUSTOM,
    OPCODE_VERSION,
    OPCODE_BUILTIN
};
enum {
    SUBGRAPH_TENSORS,
    SUBGRAPH_INPUTS,
    SUBGRAPH_OUTPUTS,
    SUBGRAPH_OPERATORS,
    SUBGRAPH_NAME,
    SUBGRAPH_DEBUG_METADATA,
    SUBGRAPH_KNOWN_FIELDS
};
enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_IS_VARIABLE,
    TENSOR_SPARSITY,
    TENSOR_SHAPE_SIGNATURE,
    TENSOR_HAS_RANK,
    TENSOR_VARIANTS,
    TENSOR_EXTERNAL_BUFFER,
    TENSOR_KNOWN_FIELDS
};
enum {
    QUANTIZATION_MIN,
    QUANTIZATION_MAX,
    QUANTIZATION_SCALE,
    QUANTIZATION_ZERO_POINT,
    QUANTIZATION_DETAILS_KIND,
    QUANTIZATION_DETAILS,
    QUANTIZATION_AXIS,
    QUANTIZATION_KNOWN_FIELDS
};
enum {
    OPERATOR_OPCODE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_OPTIONS_KIND,
    OPERATOR_OPTIONS,
    OPERATOR_CUSTOM_OPTIONS,
    OPERATOR_CUSTOM_FORMAT,
    OPERATOR_MUTATED_INPUTS,
    OPERATOR_INTERMEDIATES,
    OPERATOR_LARGE_OFFSET,
    OPERATOR_LARGE_SIZE,
    OPERATOR_OPTIONS_2_KIND,
    OPERATOR_OPTIONS_2,
    OPERATOR_DEBUG_METADATA,
    OPERATOR_KNOWN_FIELDS
};
enum {
    BUFFER_DATA,
    BUFFER_OFFSET,
    BUFFER_SIZE
};
enum {
    METADATA_NAME,
    METADATA_BUFFER
};

/* Fields of operators' options. Each pair has the width first, and then the height. */
enum {
    WINDOW_PADDING = 0, /* Of convolutions, transposed ones and pools, as are the strides. */
    WINDOW_STRIDE_W = 1,
    WINDOW_STRIDE_H = 2,
    POOL_FILTER_W = 3,
    POOL_FILTER_H = 4,
    CONV_DILATIONS = 4,
    DEPTHWISE_MULTIPLIER = 3,
    DEPTHWISE_DILATIONS = 5,
    GATHER_AXIS = 0,
    GATHER_BATCH_DIMS = 1,
    MATMUL_ADJOINT_X = 0,
    MATMUL_ADJOINT_Y = 1,
    SVDF_RANK = 0,
    VAR_HANDLE_CONTAINER = 0,
    VAR_HANDLE_NAME = 1,
    LSTM_TIME_MAJOR = 3
};
enum {
    PADDING_SAME,
    PADDING_VALID
};

/* Inputs of an LSTM. */
enum {
    LSTM_OUTPUT_STATE = 18,
    LSTM_CELL_STATE = 19
};

enum {
    TYPE_FLOAT32 = 0,
    TYPE_FLOAT16 = 1,
    TYPE_INT32 = 2,
    TYPE_UINT8 = 3,
    TYPE_INT64 = 4,
    TYPE_INT16 = 7,
    TYPE_INT8 = 9,
    TYPE_INT4 = 17,
    TYPE_INT2 = 19,
    TYPE_UINT4 = 20
};

enum {
    OP_ADD = 0,
    OP_AVERAGE_POOL_2D = 1,
    OP_CONCATENATION = 2,
    OP_CONV_2D = 3,
    OP_DEPTHWISE_CONV_2D = 4,
    OP_DEPTH_TO_SPACE = 5,
    OP_DEQUANTIZE = 6,
    OP_EMBEDDING_LOOKUP = 7,
    OP_FLOOR = 8,
    OP_FULLY_CONNECTED = 9,
    OP_L2_NORMALIZATION = 11,
    OP_L2_POOL_2D = 12,
    OP_LOGISTIC = 14,
    OP_MAX_POOL_2D = 17,
    OP_MUL = 18,
    OP_RELU = 19,
    OP_RELU6 = 21,
    OP_RESHAPE = 22,
    OP_RESIZE_BILINEAR = 23,
    OP_SOFTMAX = 25,
    OP_SPACE_TO_DEPTH = 26,
    OP_SVDF = 27,
    OP_TANH = 28,
    OP_CALL = 31,
    OP_CUSTOM = 32,
    OP_PAD = 34,
    OP_GATHER = 36,
    OP_BATCH_TO_SPACE_ND = 37,
    OP_SPACE_TO_BATCH_ND = 38,
    OP_TRANSPOSE = 39,
    OP_MEAN = 40,
    OP_SUB = 41,
    OP_DIV = 42,
    OP_SQUEEZE = 43,
    OP_UNIDIRECTIONAL_SEQUENCE_LSTM = 44,
    OP_STRIDED_SLICE = 45,
    OP_EXP = 47,
    OP_SPLIT = 49,
    OP_LOG_SOFTMAX = 50,
    OP_DELEGATE = 51,
    OP_BIDIRECTIONAL_SEQUENCE_LSTM = 52,
    OP_CAST = 53,
    OP_PRELU = 54,
    OP_MAXIMUM = 55,
    OP_MINIMUM = 57,
    OP_NEG = 59,
    OP_PADV2 = 60,
    OP_SLICE = 65,
    OP_SIN = 66,
    OP_TRANSPOSE_CONV = 67,
    OP_EXPAND_DIMS = 70,
    OP_LOG = 73,
    OP_SUM = 74,
    OP_SQRT = 75,
    OP_RSQRT = 76,
    OP_REDUCE_MAX = 82,
    OP_PACK = 83,
    OP_UNPACK = 88,
    OP_REDUCE_MIN = 89,
    OP_FLOOR_DIV = 90,
    OP_SQUARE = 92,
    OP_FILL = 94,
    OP_FLOOR_MOD = 95,
    OP_RESIZE_NEAREST_NEIGHBOR = 97,
    OP_LEAKY_RELU = 98,
    OP_SQUARED_DIFFERENCE = 99,
    OP_MIRROR_PAD = 100,
    OP_ABS = 101,
    OP_SPLIT_V = 102,
    OP_CEIL = 104,
    OP_ADD_N = 106,
    OP_GATHER_ND = 107,
    OP_COS = 108,
    OP_ELU = 111,
    OP_QUANTIZE = 114,
    OP_ROUND = 116,
    OP_HARD_SWISH = 117,
    OP_IF = 118,
    OP_WHILE = 119,
    OP_BATCH_MATMUL = 126,
    OP_CUMSUM = 128,
    OP_CALL_ONCE = 129,
    OP_BROADCAST_TO = 130,
    OP_HASHTABLE = 136,
    OP_HASHTABLE_FIND = 137,
    OP_HASHTABLE_IMPORT = 138,
    OP_HASHTABLE_SIZE = 139,
    OP_REDUCE_ALL = 140,
    OP_CONV_3D_TRANSPOSE = 141,
    OP_VAR_HANDLE = 142,
    OP_READ_VARIABLE = 143,
    OP_ASSIGN_VARIABLE = 144,
    OP_RANDOM_STANDARD_NORMAL = 146,
    OP_RANDOM_UNIFORM = 148,
    OP_MULTINOMIAL = 149,
    OP_STABLEHLO_CUSTOM_CALL = 173,
    OP_STABLEHLO_WHILE = 200,
    OP_STABLEHLO_COMPOSITE = 206,
    OP_STABLEHLO_CASE = 209
};

enum {
    OPTIONS_CONV = 1,
    OPTIONS_DEPTHWISE = 2,
    OPTIONS_POOL = 5,
    OPTIONS_CONCATENATION = 10,
    OPTIONS_RESIZE_BILINEAR = 15,
    OPTIONS_SQUEEZE = 30,
    OPTIONS_GATHER = 23,
    OPTIONS_STRIDED_SLICE = 32,
    OPTIONS_TRANSPOSE_CONV = 49,
    OPTIONS_PACK = 59,
    OPTIONS_UNPACK = 64,
    OPTIONS_LSTM = 71,
    OPTIONS_RESIZE_NEAREST = 74
};

struct element_type {
    const char *name;
    uint8_t bytes; /* As TFLite Micro counts them; 0 if they vary. */
};

/* NULL for numbers that are newer than this release. */
const struct element_type *snug_tflite_type(uint32_t type);
const char *snug_tflite_op_name(uint32_t code);

/* Whether `name`, which must not be empty, is in a list with spaces between its names. */
bool snug_tflite_is_listed(const char *names, const char *name);

#endif
