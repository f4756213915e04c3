/* The kernels for Xtensa, CEVA and ARC. They hand their operands to libraries that are closed, or
 * that declare them `restrict`, so an operator that any of them replaces shares nothing. Xtensa's
 * PAD, for one, fills its output before it copies. */
#include "formats/tflite/kernels/kernels.h"

bool snug_vendor_runs(const struct call *call)
{
    uint32_t type = input_of(call, 0)->type;
    if (call->variant != OTHER_VENDORS)
        return false;
    switch (call->op->code) {
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_FULLY_CONNECTED:
    case OP_QUANTIZE:
        return true;
    case OP_ADD:
    case OP_DEQUANTIZE:
    case OP_PAD:
    case OP_PADV2:
    case OP_SUB:
    case OP_UNIDIRECTIONAL_SEQUENCE_LSTM:
        return type == TYPE_INT8 || type == TYPE_INT16;
    case OP_LOGISTIC:
    case OP_SOFTMAX:
        return type == TYPE_INT8 || type == TYPE_FLOAT32;
    case OP_AVERAGE_POOL_2D:
    case OP_MAX_POOL_2D:
        return type == TYPE_INT8;
    case OP_LEAKY_RELU:
    case OP_STRIDED_SLICE:
        return type == TYPE_INT16;
    default:
        return false;
    }
}
