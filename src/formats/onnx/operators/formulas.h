/* The arithmetic that exporters do on shapes. */
#ifndef SNUG_FORMATS_ONNX_OPERATORS_FORMULAS_H
#define SNUG_FORMATS_ONNX_OPERATORS_FORMULAS_H

#include "formats/onnx/facts.h"

enum formula {
    NO_FORMULA,
    NEGATE,
    ABSOLUTE,
    SIGN,
    FLOOR,
    CEILING,
    ROUND,
    ROOT,
    RECIPROCAL,
    RECTIFY,
    NOT,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    MODULO,
    REMAINDER,
    POWER,
    LEAST,
    GREATEST,
    AND,
    OR,
    XOR,
    EQUAL,
    LESS,
    LESS_OR_EQUAL,
    GREATER,
    GREATER_OR_EQUAL /* The comparisons give a bool. */
};

/* Applies the formula in the given type, and stores the result in `a`. False if the result is
 * undefined, or cannot be computed exactly. */
bool snug_onnx_apply(enum formula formula, enum onnx_type type, union number *a, union number b);

/* An element of a tensor, cast to the type. */
union number snug_onnx_cast(const struct fact *from, int64_t index, enum onnx_type type);

#endif
