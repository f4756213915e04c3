/* What an operator is, whatever its format calls it, and what that implies for training. */
#ifndef SNUG_IR_GRAPH_KINDS_H
#define SNUG_IR_GRAPH_KINDS_H

/* What the gradient of an input needs, beside the output's gradient and any indices or masks. */
enum needs {
    NEEDS_NOTHING = 0,
    NEEDS_INPUTS = 1,
    NEEDS_OUTPUT = 2,
    NEEDS_OTHERS = 4, /* The other inputs, but for a bias. */
    NEEDS_RECORD = 8, /* An extra tensor that the forward pass saves for it. */
    NO_GRADIENT = 16
};

enum kind_traits {
    IN_PLACE = 1,    /* Each output element, or row, can overwrite its source. */
    FIRST_ONLY = 2,  /* The other inputs are settings. */
    HAS_WEIGHTS = 4, /* Its constant inputs are weights, even scalar ones. */
    HAS_BIAS = 8,    /* The last of three or more inputs is a bias. */
    JOINT = 16,      /* One operator makes the gradients of all inputs. */
    PASSES = 32,     /* An input of the output's size has the output's gradient. */
    RESHAPES = 64    /* Its backward operator does no arithmetic. */
};

/* X(identifier, name, needs, traits) */
#define SNUG_KINDS(X)                                                                              \
    X(CONVOLUTION, "convolution", NEEDS_OTHERS, HAS_WEIGHTS | HAS_BIAS)                            \
    X(DENSE, "dense", NEEDS_OTHERS, HAS_WEIGHTS | HAS_BIAS)                                        \
    X(MATMUL, "matmul", NEEDS_OTHERS, HAS_WEIGHTS)                                                 \
    X(GATHER, "gather", NEEDS_OTHERS, HAS_WEIGHTS)                                                 \
    X(RECURRENT, "recurrent", NEEDS_INPUTS | NEEDS_RECORD, HAS_WEIGHTS | JOINT)                    \
    X(ATTENTION, "attention", NEEDS_INPUTS | NEEDS_OUTPUT, JOINT)                                  \
    X(BATCH_NORM, "batch_norm", NEEDS_INPUTS, HAS_WEIGHTS | JOINT | IN_PLACE)                      \
    X(NORM, "norm", NEEDS_INPUTS, HAS_WEIGHTS | JOINT | IN_PLACE)                                  \
    X(ADD, "add", NEEDS_NOTHING, IN_PLACE | PASSES)                                                \
    X(LINEAR, "linear", NEEDS_NOTHING, IN_PLACE)                                                   \
    X(MULTIPLY, "multiply", NEEDS_OTHERS, IN_PLACE)                                                \
    X(ELEMENTWISE, "elementwise", NEEDS_INPUTS, IN_PLACE)                                          \
    X(ACTIVATION, "activation", NEEDS_OUTPUT, IN_PLACE | FIRST_ONLY)                               \
    X(SOFTMAX, "softmax", NEEDS_OUTPUT, IN_PLACE | FIRST_ONLY)                                     \
    X(DROPOUT, "dropout", NEEDS_NOTHING, IN_PLACE | FIRST_ONLY)                                    \
    X(CAST, "cast", NEEDS_NOTHING, IN_PLACE | FIRST_ONLY | PASSES)                                 \
    X(MAX_POOL, "max_pool", NEEDS_RECORD, FIRST_ONLY)                                              \
    X(AVERAGE_POOL, "average_pool", NEEDS_NOTHING, FIRST_ONLY)                                     \
    X(SUM, "sum", NEEDS_NOTHING, FIRST_ONLY)                                                       \
    X(REDUCE, "reduce", NEEDS_INPUTS | NEEDS_OUTPUT, FIRST_ONLY)                                   \
    X(RESHAPE, "reshape", NEEDS_NOTHING, FIRST_ONLY | RESHAPES)                                    \
    X(MOVE, "move", NEEDS_NOTHING, FIRST_ONLY)                                                     \
    X(SLICE, "slice", NEEDS_NOTHING, FIRST_ONLY)                                                   \
    X(PAD, "pad", NEEDS_NOTHING, FIRST_ONLY)                                                       \
    X(TRANSPOSE, "transpose", NEEDS_NOTHING, FIRST_ONLY)                                           \
    X(RESIZE, "resize", NEEDS_NOTHING, FIRST_ONLY)                                                 \
    X(ROUNDING, "rounding", NO_GRADIENT, 0)                                                        \
    X(JOIN, "join", NEEDS_NOTHING, JOINT)                                                          \
    X(DISCRETE, "discrete", NO_GRADIENT, 0)

#define SNUG_KIND_ENUMERATOR(identifier, name, needs, traits) KIND_##identifier,

enum kind {
    KIND_UNKNOWN = 0,
    SNUG_KINDS(SNUG_KIND_ENUMERATOR) KIND_COUNT
};

struct kind_facts {
    const char *name; /* NULL if unknown. */
    unsigned needs, traits;
};

extern const struct kind_facts snug_kinds[KIND_COUNT];

/* KIND_COUNT if there is no such kind; KIND_UNKNOWN for NULL. */
enum kind snug_kind_named(const char *name);

#endif
