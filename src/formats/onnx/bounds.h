/* Bounds the shapes that depend on data, by running an operator's shape rule on each bound of its
 * inputs. Memory is planned for the upper bound.
 *
 *                               lower      upper
 *     x                         [3, 4]     [3, 4]
 *     i = NonZero(x)            [2, 0]     [2, 12]     data decides; the length gets a symbol
 *     j = Concat(i, i, axis=1)  [2, 0]     [2, 24]     follows that symbol
 *
 * operators/ranges.h explains symbols. */
#ifndef SNUG_FORMATS_ONNX_BOUNDS_H
#define SNUG_FORMATS_ONNX_BOUNDS_H

#include "formats/onnx/program.h"

/* A node that is being inferred, with its operator. */
struct site {
    struct onnx_reader *reader;
    struct body *body;
    struct onnx_action *action;
    const struct onnx_op *op;
    struct pool *scratch;
};

struct inference {
    struct rule rule;         /* Its outputs are the upper bounds. */
    const struct fact *least; /* The lower bound of each output. */
};

snug_status snug_onnx_infer(const struct site *site, struct inference *found);

/* Once the outputs have their bounds, gives them the symbols of the inputs that they follow. */
snug_status snug_onnx_pass_symbols(const struct site *site, const struct inference *inference);

#endif
