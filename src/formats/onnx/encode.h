/* The few messages of ONNX's schema that Snugfit makes itself. */
#ifndef SNUG_FORMATS_ONNX_ENCODE_H
#define SNUG_FORMATS_ONNX_ENCODE_H

#include "formats/codec/protobuf/encode.h"

enum {
    MODEL_GRAPH = 7,
    GRAPH_NODE = 1,
    GRAPH_INPUT = 11
};
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT,
    NODE_NAME,
    NODE_TYPE,
    NODE_ATTRIBUTE
};
enum {
    ATTRIBUTE_NAME = 1,
    VALUE_NAME = 1
};

/* These add an attribute to a node: an integer, a list of them, or a Constant's tensor of them. */
void snug_onnx_put_int(struct pb_message *node, const char *name, int64_t number);
void snug_onnx_put_ints(struct pb_message *node, const char *name, const int64_t *numbers,
                        size_t count);
void snug_onnx_put_value(struct pb_message *node, const int64_t *numbers, size_t count);

/* Adds an input to a graph. */
void snug_onnx_put_input(struct pb_message *graph, const char *name, int type, const int64_t *shape,
                         size_t rank);

#endif
