#include "formats/onnx/encode.h"

#include "formats/onnx/facts.h"

enum {
    ATTRIBUTE_INT = 3,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_INTS = 8,
    ATTRIBUTE_TYPE = 20
};
enum {
    IS_INT = 2,
    IS_TENSOR = 4,
    IS_INTS = 7
};
enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_INT64S = 7
};
enum {
    VALUE_TYPE = 2,
    TYPE_TENSOR = 1,
    ELEMENT_TYPE = 1,
    TYPE_SHAPE = 2,
    SHAPE_DIM = 1,
    DIM_VALUE = 1
};

static void put_attribute(struct pb_message *node, const char *name, int type,
                          struct pb_message *attribute)
{
    snug_pb_put_text(attribute, ATTRIBUTE_NAME, name);
    snug_pb_put_number(attribute, ATTRIBUTE_TYPE, type);
    snug_pb_put_message(node, NODE_ATTRIBUTE, attribute);
}

void snug_onnx_put_int(struct pb_message *node, const char *name, int64_t number)
{
    struct pb_message attribute = {.pool = node->pool};
    snug_pb_put_number(&attribute, ATTRIBUTE_INT, number);
    put_attribute(node, name, IS_INT, &attribute);
}

void snug_onnx_put_ints(struct pb_message *node, const char *name, const int64_t *numbers,
                        size_t count)
{
    struct pb_message attribute = {.pool = node->pool};
    for (size_t i = 0; i < count; i++)
        snug_pb_put_number(&attribute, ATTRIBUTE_INTS, numbers[i]);
    put_attribute(node, name, IS_INTS, &attribute);
}

void snug_onnx_put_value(struct pb_message *node, const int64_t *numbers, size_t count)
{
    struct pb_message attribute = {.pool = node->pool}, tensor = {.pool = node->pool};
    snug_pb_put_number(&tensor, TENSOR_DIMS, (int64_t)count);
    snug_pb_put_number(&tensor, TENSOR_TYPE, ONNX_INT64);
    for (size_t i = 0; i < count; i++)
        snug_pb_put_number(&tensor, TENSOR_INT64S, numbers[i]);
    snug_pb_put_message(&attribute, ATTRIBUTE_TENSOR, &tensor);
    put_attribute(node, "value", IS_TENSOR, &attribute);
}

void snug_onnx_put_input(struct pb_message *graph, const char *name, int type, const int64_t *shape,
                         size_t rank)
{
    struct pb_message value = {.pool = graph->pool}, outer = value, tensor = value, dims = value,
                      dim = value;
    for (size_t axis = 0; axis < rank; axis++) {
        snug_pb_put_number(&dim, DIM_VALUE, shape[axis]);
        snug_pb_put_message(&dims, SHAPE_DIM, &dim);
    }
    snug_pb_put_number(&tensor, ELEMENT_TYPE, type);
    snug_pb_put_message(&tensor, TYPE_SHAPE, &dims);
    snug_pb_put_message(&outer, TYPE_TENSOR, &tensor);
    snug_pb_put_text(&value, VALUE_NAME, name);
    snug_pb_put_message(&value, VALUE_TYPE, &outer);
    snug_pb_put_message(graph, GRAPH_INPUT, &value);
}
