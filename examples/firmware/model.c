#include "model.h"

#include <stddef.h>

#include "board.h"

__asm__(".pushsection .rodata.model, \"a\"\n"
        ".balign 16\n"
        "model_file: .incbin \"model.tflite\"\n"
        ".popsection");
extern const uint8_t model_file[];

/* The numbers of the schema's fields. */
enum {
    MODEL_CODES = 1,
    MODEL_GRAPHS = 2,
    MODEL_BUFFERS = 4,
    GRAPH_TENSORS = 0,
    GRAPH_INPUTS = 1,
    GRAPH_OUTPUTS = 2,
    GRAPH_OPERATORS = 3,
    OPERATOR_CODE = 0,
    OPERATOR_INPUTS = 1,
    OPERATOR_OUTPUTS = 2,
    OPERATOR_OPTIONS = 4,
    CODE_SMALL = 0,
    BUFFER_DATA = 0,
    TENSOR_SHAPE = 0,
    TENSOR_TYPE = 1,
    TENSOR_BUFFER = 2,
    TENSOR_QUANTIZATION = 4,
    QUANTIZATION_SCALES = 2,
    QUANTIZATION_ZERO_POINTS = 3
};

enum {
    TYPE_INT32 = 2,
    TYPE_INT8 = 9
};

static uint32_t load(const uint8_t *at, int bytes)
{
    uint32_t value = 0;
    while (bytes--)
        value = value << 8 | at[bytes];
    return value;
}

static const uint8_t *follow(const uint8_t *at)
{
    return at ? at + load(at, 4) : NULL;
}

static const uint8_t *find(const uint8_t *table, int field)
{
    if (!table)
        return NULL;
    const uint8_t *fields = table - (int32_t)load(table, 4);
    int place = 4 + 2 * field;
    uint32_t offset = place < (int)load(fields, 2) ? load(fields + place, 2) : 0;
    return offset ? table + offset : NULL;
}

static uint32_t scalar(const uint8_t *table, int field, int bytes, uint32_t otherwise)
{
    const uint8_t *at = find(table, field);
    return at ? load(at, bytes) : otherwise;
}

static uint32_t length(const uint8_t *table, int field)
{
    const uint8_t *vector = follow(find(table, field));
    return vector ? load(vector, 4) : 0;
}

/* In a vector of four-byte elements; NULL past its end. */
static const uint8_t *element(const uint8_t *table, int field, uint32_t index)
{
    return index < length(table, field) ? follow(find(table, field)) + 4 + 4 * (size_t)index : NULL;
}

static const uint8_t *in_model(int field, uint32_t index)
{
    return follow(element(follow(model_file), field, index));
}

static const uint8_t *operator_at(long op)
{
    return follow(element(in_model(MODEL_GRAPHS, 0), GRAPH_OPERATORS, (uint32_t)op));
}

static struct tensor tensor_at(const uint8_t *number)
{
    struct tensor tensor = {0};
    if (!number || (int32_t)load(number, 4) < 0)
        return tensor;
    const uint8_t *table =
        follow(element(in_model(MODEL_GRAPHS, 0), GRAPH_TENSORS, load(number, 4)));
    const uint8_t *quantization = follow(find(table, TENSOR_QUANTIZATION));
    const uint8_t *zero_point = element(quantization, QUANTIZATION_ZERO_POINTS, 0);
    tensor.data =
        element(in_model(MODEL_BUFFERS, scalar(table, TENSOR_BUFFER, 4, 0)), BUFFER_DATA, 0);
    uint32_t type = scalar(table, TENSOR_TYPE, 1, 0);
    if (type != TYPE_INT8 && !(type == TYPE_INT32 && tensor.data))
        fail("the model is not int8");
    tensor.zero_point = zero_point ? (int32_t)load(zero_point, 4) : 0;
    tensor.scales = (const float *)element(quantization, QUANTIZATION_SCALES, 0);
    tensor.scale_count = length(quantization, QUANTIZATION_SCALES);
    tensor.height = tensor.width = tensor.channels = tensor.count = 1;
    for (uint32_t i = 0; i < length(table, TENSOR_SHAPE); i++) {
        tensor.height = tensor.width;
        tensor.width = tensor.channels;
        tensor.channels = (int32_t)load(element(table, TENSOR_SHAPE, i), 4);
        tensor.count *= tensor.channels;
    }
    return tensor;
}

struct tensor model_input(void)
{
    return tensor_at(element(in_model(MODEL_GRAPHS, 0), GRAPH_INPUTS, 0));
}

struct tensor model_output(void)
{
    return tensor_at(element(in_model(MODEL_GRAPHS, 0), GRAPH_OUTPUTS, 0));
}

int32_t operator_code(long op)
{
    const uint8_t *code = in_model(MODEL_CODES, scalar(operator_at(op), OPERATOR_CODE, 4, 0));
    return (int32_t)scalar(code, CODE_SMALL, 1, 0);
}

uint32_t operator_option(long op, int field, int bytes, uint32_t otherwise)
{
    return scalar(follow(find(operator_at(op), OPERATOR_OPTIONS)), field, bytes, otherwise);
}

struct tensor operator_input(long op, uint32_t index)
{
    return tensor_at(element(operator_at(op), OPERATOR_INPUTS, index));
}

struct tensor operator_output(long op)
{
    return tensor_at(element(operator_at(op), OPERATOR_OUTPUTS, 0));
}
