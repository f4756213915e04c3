#include "formats/hlo/opcodes.h"

#include <stdlib.h>

#include "base/arith.h"

struct opcode {
    const char *name;
    unsigned traits;
    enum kind kind; /* Unknown also where it depends on a computation that is applied. */
};

/* Sorted by name. */
static const struct opcode OPCODES[] = {
    {"abs", ELEMENTWISE | KEEPS_SHAPE, KIND_ELEMENTWISE},
    {"acos", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"acosh", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"add", ELEMENTWISE | KEEPS_SHAPE, KIND_ADD},
    {"add-dependency", KEEPS_SHAPE | FORWARDS, KIND_UNKNOWN},
    {"after-all", 0, KIND_UNKNOWN},
    {"all-gather", EFFECTS, KIND_UNKNOWN},
    {"all-gather-done", EFFECTS, KIND_UNKNOWN},
    {"all-gather-start", EFFECTS, KIND_UNKNOWN},
    {"all-reduce", EFFECTS, KIND_UNKNOWN},
    {"all-reduce-done", FORWARDS | EFFECTS, KIND_UNKNOWN},
    {"all-reduce-start", EFFECTS, KIND_UNKNOWN},
    {"all-to-all", EFFECTS, KIND_UNKNOWN},
    {"and", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"asin", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"asinh", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"async-done", EFFECTS, KIND_UNKNOWN},
    {"async-start", EFFECTS, KIND_UNKNOWN},
    {"async-update", FORWARDS | EFFECTS, KIND_UNKNOWN},
    {"atan", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"atan2", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"atanh", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"batch-norm-grad", 0, KIND_UNKNOWN},
    {"batch-norm-inference", 0, KIND_UNKNOWN},
    {"batch-norm-training", 0, KIND_UNKNOWN},
    {"bitcast", FORWARDS, KIND_UNKNOWN},
    {"bitcast-convert", ELEMENTWISE, KIND_UNKNOWN},
    {"broadcast", 0, KIND_MOVE},
    {"call", 0, KIND_UNKNOWN},
    {"cbrt", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ACTIVATION},
    {"ceil", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"cholesky", KEEPS_SHAPE, KIND_UNKNOWN},
    {"clamp", ELEMENTWISE | KEEPS_SHAPE, KIND_ELEMENTWISE},
    {"collective-broadcast", EFFECTS, KIND_UNKNOWN},
    {"collective-permute", EFFECTS, KIND_UNKNOWN},
    {"collective-permute-done", EFFECTS, KIND_UNKNOWN},
    {"collective-permute-start", EFFECTS, KIND_UNKNOWN},
    {"collective-reduce", EFFECTS, KIND_UNKNOWN},
    {"compare", ELEMENTWISE, KIND_DISCRETE},
    {"complex", ELEMENTWISE, KIND_UNKNOWN},
    {"concatenate", 0, KIND_JOIN},
    {"conditional", 0, KIND_UNKNOWN},
    {"constant", 0, KIND_UNKNOWN},
    {"convert", ELEMENTWISE, KIND_CAST},
    {"convolution", 0, KIND_CONVOLUTION},
    {"copy", KEEPS_SHAPE, KIND_MOVE},
    {"copy-done", 0, KIND_UNKNOWN},
    {"copy-start", 0, KIND_UNKNOWN},
    {"cosh", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"cosine", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"count-leading-zeros", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"custom-call", 0, KIND_UNKNOWN},
    {"divide", ELEMENTWISE | KEEPS_SHAPE, KIND_ELEMENTWISE},
    {"domain", KEEPS_SHAPE | FORWARDS, KIND_UNKNOWN},
    {"dot", 0, KIND_MATMUL},
    {"dot-general", 0, KIND_UNKNOWN},
    {"dynamic-reshape", 0, KIND_UNKNOWN},
    {"dynamic-slice", 0, KIND_MOVE},
    {"dynamic-update-slice", KEEPS_SHAPE, KIND_JOIN},
    {"erf", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"exp2", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ACTIVATION},
    {"exponential", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ACTIVATION},
    {"exponential-minus-one", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ACTIVATION},
    {"fft", 0, KIND_UNKNOWN},
    {"floor", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"fma", ELEMENTWISE | KEEPS_SHAPE, KIND_ELEMENTWISE},
    {"fusion", 0, KIND_UNKNOWN},
    {"gather", 0, KIND_GATHER},
    {"get-dimension-size", 0, KIND_UNKNOWN},
    {"get-tuple-element", 0, KIND_UNKNOWN},
    {"imag", ELEMENTWISE, KIND_UNKNOWN},
    {"infeed", EFFECTS, KIND_UNKNOWN},
    {"iota", 0, KIND_DISCRETE},
    {"is-finite", ELEMENTWISE, KIND_DISCRETE},
    {"log", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"log-plus-one", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"log2", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"logistic", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ACTIVATION},
    {"map", ELEMENTWISE, KIND_UNKNOWN},
    {"maximum", ELEMENTWISE | KEEPS_SHAPE, KIND_ELEMENTWISE},
    {"minimum", ELEMENTWISE | KEEPS_SHAPE, KIND_ELEMENTWISE},
    {"mulhi", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"multiply", ELEMENTWISE | KEEPS_SHAPE, KIND_MULTIPLY},
    {"negate", ELEMENTWISE | KEEPS_SHAPE, KIND_LINEAR},
    {"not", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"opt-barrier", KEEPS_SHAPE | FORWARDS, KIND_UNKNOWN},
    {"or", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"outfeed", EFFECTS, KIND_UNKNOWN},
    {"pad", 0, KIND_MOVE},
    {"parameter", 0, KIND_UNKNOWN},
    {"partition-id", 0, KIND_UNKNOWN},
    {"popcnt", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"power", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"ragged-all-to-all", EFFECTS, KIND_UNKNOWN},
    {"ragged-dot", 0, KIND_UNKNOWN},
    {"real", ELEMENTWISE, KIND_UNKNOWN},
    {"recv", EFFECTS, KIND_UNKNOWN},
    {"recv-done", EFFECTS, KIND_UNKNOWN},
    {"reduce", 0, KIND_UNKNOWN},
    {"reduce-precision", ELEMENTWISE | KEEPS_SHAPE, KIND_CAST},
    {"reduce-scatter", EFFECTS, KIND_UNKNOWN},
    {"reduce-window", 0, KIND_UNKNOWN},
    {"remainder", ELEMENTWISE | KEEPS_SHAPE, KIND_ELEMENTWISE},
    {"replica-id", 0, KIND_UNKNOWN},
    {"reshape", 0, KIND_RESHAPE},
    {"reverse", KEEPS_SHAPE, KIND_MOVE},
    {"rng", EFFECTS | TRANSCENDENTAL, KIND_DISCRETE},
    {"rng-bit-generator", TRANSCENDENTAL, KIND_DISCRETE},
    {"rng-get-and-update-state", EFFECTS, KIND_UNKNOWN},
    {"round-nearest-afz", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"round-nearest-even", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"rsqrt", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ACTIVATION},
    {"scaled-dot", 0, KIND_UNKNOWN},
    {"scan", 0, KIND_UNKNOWN},
    {"scatter", 0, KIND_UNKNOWN},
    {"select", ELEMENTWISE | KEEPS_SHAPE, KIND_LINEAR},
    {"select-and-scatter", 0, KIND_UNKNOWN},
    {"send", EFFECTS, KIND_UNKNOWN},
    {"send-done", EFFECTS, KIND_UNKNOWN},
    {"set-dimension-size", 0, KIND_UNKNOWN},
    {"shift-left", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"shift-right-arithmetic", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"shift-right-logical", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"shuffle", KEEPS_SHAPE, KIND_UNKNOWN},
    {"sign", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE},
    {"sine", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"sinh", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ELEMENTWISE},
    {"slice", 0, KIND_MOVE},
    {"sort", 0, KIND_UNKNOWN},
    {"sqrt", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ACTIVATION},
    {"stochastic-convert", ELEMENTWISE, KIND_UNKNOWN},
    {"subtract", ELEMENTWISE | KEEPS_SHAPE, KIND_LINEAR},
    {"tan", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ACTIVATION},
    {"tanh", ELEMENTWISE | KEEPS_SHAPE | TRANSCENDENTAL, KIND_ACTIVATION},
    {"topk", 0, KIND_UNKNOWN},
    {"transpose", 0, KIND_MOVE},
    {"triangular-solve", 0, KIND_UNKNOWN},
    {"tuple", 0, KIND_UNKNOWN},
    {"while", KEEPS_SHAPE, KIND_UNKNOWN},
    {"xor", ELEMENTWISE | KEEPS_SHAPE, KIND_DISCRETE}};

static int by_name(const void *name, const void *opcode)
{
    return strcmp(name, ((const struct opcode *)opcode)->name);
}

static const struct opcode *find(const char *opcode)
{
    return bsearch(opcode, OPCODES, COUNT_OF(OPCODES), sizeof *OPCODES, by_name);
}

enum kind snug_hlo_kind(const char *opcode)
{
    const struct opcode *found = find(opcode);
    return found ? found->kind : KIND_UNKNOWN;
}

unsigned snug_hlo_traits(const char *opcode)
{
    const struct opcode *found = find(opcode);
    unsigned traits = found ? found->traits : EFFECTS;
    if (found && traits & FORWARDS)
        return traits;
    /* Any opcode can be made asynchronous by these suffixes. */
    if (has_suffix(opcode, "-start"))
        return traits | STARTS;
    if (has_suffix(opcode, "-done"))
        return traits | FINISHES;
    return found ? traits : traits | (has_suffix(opcode, "-update") ? FORWARDS : UNKNOWN);
}
