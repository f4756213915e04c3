/* Declared dimensions such as "past + 1" or "floor(height/2 - 1/2)", which exporters print in
 * Python's syntax. */
#ifndef SNUG_FORMATS_ONNX_EXPRESSIONS_H
#define SNUG_FORMATS_ONNX_EXPRESSIONS_H

#include "formats/model.h"
#include "formats/onnx/facts.h"

struct spelling {
    const char *at;
    size_t length;
};

enum {
    MAX_EXPRESSION_NAMES = 32
};

struct expression {
    int64_t value; /* Negative if it does not evaluate to a valid length. */
    struct spelling names[MAX_EXPRESSION_NAMES]; /* Empty if the text is not an expression. */
    size_t name_count;
};

/* The last value that is bound to the name, or -1. */
int64_t snug_onnx_look_up(const snug_dimension *bound, size_t count, struct spelling name);

struct expression snug_onnx_evaluate(const snug_dimension *bound, size_t count, const char *text);

#endif
