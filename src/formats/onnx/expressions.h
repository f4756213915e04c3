/* Declared dimensions such as "past + 1" or "floor(height/2 - 1/2)", which exporters print in
 * Python's syntax. */
#ifndef SNUG_FORMATS_ONNX_EXPRESSIONS_H
#define SNUG_FORMATS_ONNX_EXPRESSIONS_H

#include "formats/model.h"
#include "formats/onnx/facts.h"

struct substring {
    const char *at;
    size_t length;
};

enum {
    MAX_EXPRESSION_NAMES = 32
};

struct expression {
    int64_t value; /* Negative if it does not evaluate to a valid length. */
    struct substring names[MAX_EXPRESSION_NAMES]; /* Empty if the text is not an expression. */
    size_t name_count;
};

/* The last value that is bound to the name, or -1. */
int64_t snug_onnx_look_up(const snug_dimension *bound, size_t count, struct substring name);

struct expression snug_onnx_evaluate(const snug_dimension *bound, size_t count, const char *text);

#endif
