/* Runs an operator's rule on inputs that data may decide. */
#ifndef SNUG_FORMATS_ONNX_BOUNDS_H
#define SNUG_FORMATS_ONNX_BOUNDS_H

#include "formats/onnx/program.h"

/* A node with its rule. */
struct site {
    struct onnx_reader *reader;
    struct body *body;
    struct onnx_action *action;
    const struct onnx_op *op;
    struct pool *scratch;
};

struct inference {
    struct rule rule;         /* Its outputs are the upper bounds. */
    const struct fact *least; /* One for each output. */
};

snug_status snug_onnx_infer(const struct site *site, struct inference *found);

/* Gives the outputs, which have their bounds, the symbols of the inputs that they follow. */
snug_status snug_onnx_pass_symbols(const struct site *site, const struct inference *inference);

#endif
