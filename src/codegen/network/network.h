/* A network is a model in the kernels' own terms, built from formulas. An importer writes
 *
 *     y = snug_net_function(net, "relu", snug_net_convolve(net, x, filters, bias, &window));
 *
 * and the network folds what is constant, chooses layouts, and lists the operations that remain.
 *
 * A formula works on terms. A term is a strided view of a value, so transposes, slices, broadcasts
 * and most reshapes cost nothing until a kernel needs their elements in a run. An image that a
 * convolution has made with its channels last stays so for as long as its readers can take that.
 *
 * The first failure is remembered, and every call then returns something harmless. So a formula
 * needs no error handling. */
#ifndef SNUG_CODEGEN_NETWORK_NETWORK_H
#define SNUG_CODEGEN_NETWORK_NETWORK_H

#include "codegen/program.h"

/* A shape, or an order of axes. */
struct extents {
    int32_t rank, at[MAX_VALUE_RANK];
};

#define EXTENTS(...)                                                                               \
    ((struct extents){(int32_t)(sizeof(int32_t[]){__VA_ARGS__} / sizeof(int32_t)), {__VA_ARGS__}})

struct term {
    struct net_value *value; /* NULL for an operand that is absent. */
    struct extents shape;
    int32_t start, steps[MAX_VALUE_RANK]; /* In elements. */
};

#define NO_TERM ((struct term){0})

/* An element of a constant. Integers of every type have 32 bits until they are written out. */
union word {
    float real;
    int32_t integer;
};

struct net_value {
    const char *name; /* May be NULL. */
    enum element type;
    struct extents shape;
    int32_t elements;
    struct net_node *maker;
    const union word *data; /* Of a constant. */
    /* Of a constant that was dequantised: the scale that each element had. */
    const union word *quanta;
    float scale;         /* Of an int8 value; 0 if it is not quantised. */
    const float *scales; /* Or one for each index of `scaled_axis`. */
    int32_t scaled_axis, zero_point;
    bool is_shifted;               /* It stands for uint8 numbers, which are 128 higher. */
    struct net_weight *weight;     /* If it lies in the state. */
    VEC(struct net_node *) copies; /* The views of it that have been placed. */
    /* For the passes. */
    uint32_t readers, tensor;
    bool wants_gradient;
    struct term gradient;
};

/* A value that lies in the state. */
struct net_weight {
    const union word *initial; /* If NULL, it is drawn from `centre` plus or minus `range`. */
    float centre, range;
    bool is_trained, is_listed; /* The latter is for those that the user may read and write. */
    struct extents shape;       /* In the model. */
    struct term as_given;       /* Its elements in the model's order. */
    bool is_turned;             /* It is stored in another order, or shape. */
};

struct net_node {
    const char *opcode;
    const char *name, *type;        /* Of the model's operator that it comes from. */
    VEC(struct net_value *) inputs; /* NULL where absent. */
    struct net_value *outputs[2];
    VEC(struct operation_setting) settings;
    struct term view; /* What a strided copy or a reshape reads. */
    size_t place;     /* Nodes run in the order of these. */
    bool is_live;
};

/* The settings of a training step. */
struct training_step {
    const snug_graph *step; /* As it is planned: it tells which weights are trained. */
    snug_optimizer optimizer;
    snug_loss loss;
    bool has_logits; /* The loss's own function has been left out of the model already. */
    double rate, decays[2], epsilon; /* The last three are Adam's. */
    int32_t parts;                   /* Of the batch. */
};

typedef VEC(struct term) term_vec;

struct network {
    struct pool *pool;
    VEC(struct net_node *) nodes;
    size_t made; /* With those that were pruned. */
    VEC(struct net_value *) inputs, weights;
    term_vec outputs;
    VEC(struct net_end) ends;       /* For each output. */
    const char *name, *type;        /* Of the operator that is being imported. */
    struct training_step *training; /* NULL for inference. */
    int32_t own_batch, batch;       /* The model's, and that of one pass. */
    struct net_value *progress;     /* Of a step: see kernels/progress.h. */
    struct net_value nothing;
    struct net_node no_node;
    snug_status status;
    snug_error *err;
};

/* What the application is given for an output. */
struct net_end {
    const char *name;
    enum element type;
};

/* network.c */

void snug_net_open(struct network *net, struct pool *pool, snug_error *err);
struct term snug_net_fail(struct network *net, const char *format, ...) PRINTF_LIKE(2, 3);
/* Remembers a failure. False after any. */
bool snug_net_keep(struct network *net, snug_status status);
/* NULL after a failure. */
void *snug_net_alloc(struct network *net, size_t count, size_t size);

#define NET_PUSH(net, vec, ...)                                                                    \
    do {                                                                                           \
        if (is_sound(net) &&                                                                       \
            ((vec).count < (vec).room ||                                                           \
             snug_net_keep(net, snug_grow((net)->pool, &(vec).at, &(vec).room, (vec).count + 1,    \
                                          sizeof((vec).at[0])))))                                  \
            (vec).at[(vec).count++] = (__VA_ARGS__);                                               \
    } while (0)

static inline bool is_sound(const struct network *net)
{
    return net->status == SNUG_OK;
}

static inline bool is_real_term(struct term x)
{
    return x.value->type == ELEMENT_FLOAT32;
}

static inline bool has_opcode_of(const struct net_node *node, const char *opcode)
{
    return node && strcmp(node->opcode, opcode) == 0;
}

/* Its input 1 is its weights, and its last is its bias. */
static inline bool is_layer(const struct net_node *node)
{
    return has_opcode_of(node, "convolution") || has_opcode_of(node, "depthwise") ||
           has_opcode_of(node, "dense") || has_opcode_of(node, "transposed_convolution");
}

/* Which input of a node is the tensor that flows through it. The kernels follow TFLite's order. */
static inline size_t data_input_of(const struct net_node *node)
{
    return has_opcode_of(node, "transposed_convolution") ? 2 : 0;
}

/* The clamp that a node is, if a layer can do it. */
static inline enum fused_activation clamp_of(const struct net_node *node)
{
    return has_opcode_of(node, "relu")    ? FUSED_RELU
           : has_opcode_of(node, "relu6") ? FUSED_RELU6
                                          : FUSED_NONE;
}

/* It saturates at 2^31. */
int64_t snug_net_count(struct extents shape);
bool snug_net_same(struct extents a, struct extents b);
struct net_value *snug_net_value(struct network *net, enum element type, struct extents shape);
/* With the type and the quantisation of `model`. */
struct net_value *snug_net_value_like(struct network *net, const struct net_value *model,
                                      struct extents shape);

/* `*data` is to be filled in, and is NULL after a failure. */
struct term snug_net_constant(struct network *net, enum element type, struct extents shape,
                              union word **data);
struct term snug_net_number(struct network *net, enum element type, double number);
struct net_value *snug_net_list(struct network *net, const int32_t *numbers, int32_t count);
/* Integers saturate. */
union word snug_net_word(enum element type, double number);
/* Of a constant; the index counts through the term's own shape. */
double snug_net_read(struct term x, int32_t index);

struct net_node *snug_net_node(struct network *net, const char *opcode,
                               struct net_value *const *inputs, size_t count);
#define NODE(net, opcode, ...)                                                                     \
    snug_net_node(net, opcode, (struct net_value *[]){__VA_ARGS__},                                \
                  sizeof(struct net_value *[]){__VA_ARGS__} / sizeof(struct net_value *))
/* With its settings, and no outputs. */
struct net_node *snug_net_clone(struct network *net, const struct net_node *node);
void snug_net_set(struct network *net, struct net_node *node, const char *name, double value);
double snug_net_setting(const struct net_node *node, const char *name);
/* Makes the value the node's next output. */
struct term snug_net_give(struct network *net, struct net_node *node, struct net_value *value);

/* An input of the model. An int64 one comes back as int32. With several parts, `shape` is that of
 * one. */
struct term snug_net_input(struct network *net, const char *name, enum element type,
                           struct extents shape);
void snug_net_output(struct network *net, const char *name, enum element type, struct term x);
/* `initial` is a constant, or NO_TERM. */
struct term snug_net_weight(struct network *net, const char *name, struct extents shape,
                            struct term initial, bool is_trained);
/* Whether the step trains the tensor of that name. */
bool snug_net_trains(const struct network *net, const char *name);
/* The extent of a batch's axis in one pass. Fails if the model's batch does not divide it. */
int32_t snug_net_rebatch(struct network *net, int32_t extent);

/* views.c */

/* All of the value, in its own order. */
struct term snug_net_whole(struct net_value *value);
int32_t snug_net_offset(const struct term *x, int32_t index);
/* Axis i of the result is the axis order[i]. The second undoes the first. */
struct term snug_net_transpose(struct term x, struct extents order);
struct term snug_net_untranspose(struct term x, struct extents order);
struct term snug_net_swap(struct term x, int32_t a, int32_t b);
struct term snug_net_reshape(struct network *net, struct term x, struct extents shape);
struct term snug_net_slice(struct network *net, struct term x, int32_t axis, int32_t first,
                           int32_t count, int32_t stride);
struct term snug_net_broadcast(struct network *net, struct term x, struct extents shape);
/* With axes of 1 in front, up to that rank. */
struct term snug_net_raise(struct term x, int32_t rank);
/* Its axes as they lie in memory, from the outside in. */
struct extents snug_net_order(struct term x);
/* The order with that axis moved to the end. */
struct extents snug_net_axis_last(struct term x, int32_t axis);
/* Whether it has each element of its value once, in any order of axes. */
bool snug_net_is_dense(struct term x);
/* A value with the term's shape and its elements in a run. NULL for NO_TERM. */
struct net_value *snug_net_place(struct network *net, struct term x);
/* The same for the term transposed. */
struct net_value *snug_net_place_as(struct network *net, struct term x, struct extents order);

/* arithmetic.c. The names are opcodes. Both operands have one type, and are broadcast. */

struct term snug_net_function(struct network *net, const char *opcode, struct term x);
struct term snug_net_leak(struct network *net, struct term x, double slope);
struct term snug_net_combine(struct network *net, const char *opcode, struct term a, struct term b);
/* With a number as the second operand. */
struct term snug_net_apply(struct network *net, const char *opcode, struct term x, double number);
struct term snug_net_power(struct network *net, struct term x, double exponent);
struct term snug_net_select(struct network *net, struct term condition, struct term a,
                            struct term b);
struct term snug_net_cast(struct network *net, struct term x, enum element type);
/* `axes` has a bit for each. They stay, with the size 1. */
struct term snug_net_reduce(struct network *net, const char *opcode, struct term x, unsigned axes);
/* For "softmax" and "log_softmax". */
struct term snug_net_softmax(struct network *net, const char *opcode, struct term x, int32_t axis);
/* Whether the node is a function of one number. If so, `*y` receives its result for `x`. */
bool snug_net_evaluate(const struct net_node *node, double x, double *y);

static inline bool are_quantised_alike(const struct net_value *a, const struct net_value *b)
{
    return a->scale == b->scale && a->zero_point == b->zero_point && a->is_shifted == b->is_shifted;
}

static inline struct term net_add(struct network *net, struct term a, struct term b)
{
    return b.value ? snug_net_combine(net, "add", a, b) : a;
}

static inline struct term net_multiply(struct network *net, struct term a, struct term b)
{
    return b.value ? snug_net_combine(net, "multiply", a, b) : a;
}

static inline struct term net_real(struct network *net, double number)
{
    return snug_net_number(net, ELEMENT_FLOAT32, number);
}

/* activations.c. `name` is a unary opcode, or an activation that is made of other operations. */
struct term snug_net_activate(struct network *net, const char *name, struct term x);
struct term snug_net_elu(struct network *net, struct term x, double alpha);
struct term snug_net_swish(struct network *net, struct term x, double gain);
struct term snug_net_clip(struct network *net, struct term x, double low, double high);

/* moves.c */

struct term snug_net_join(struct network *net, const struct term *parts, size_t count,
                          int32_t axis);
#define JOIN(net, axis, ...)                                                                       \
    snug_net_join(net, (struct term[]){__VA_ARGS__},                                               \
                  sizeof(struct term[]){__VA_ARGS__} / sizeof(struct term), axis)
struct term snug_net_pad(struct network *net, struct term x, const int32_t *before,
                         const int32_t *after, double filler);
/* A negative index counts from the end. */
struct term snug_net_gather(struct network *net, struct term x, struct term indices, int32_t axis);
/* An image's rows and columns, from those places in the input, which are constants. */
struct term snug_net_resize(struct network *net, struct term x, struct term rows,
                            struct term columns, bool blends);
/* Where each of `count` outputs lies among `size` inputs, by TensorFlow's rules for a resize. */
struct resize_rule {
    bool blends, aligns_corners, by_centres;
};
struct term snug_net_positions(struct network *net, int32_t size, int32_t count,
                               struct resize_rule rule);

/* layers.c, norms.c and attention.c. Images are batch, channels, rows, columns, and filters are
 * outputs, inputs of a group, rows, columns. */

struct net_window {
    int32_t taps[2], strides[2], dilations[2], before[2], outputs[2];
    int32_t groups;
};

struct term snug_net_convolve(struct network *net, struct term x, struct term filters,
                              struct term bias, struct net_window window);
struct term snug_net_convolve_transposed(struct network *net, struct term x, struct term filters,
                                         struct term bias, struct net_window window);
/* For "max_pool" and "average_pool". Padding does not count. */
struct term snug_net_pool(struct network *net, const char *opcode, struct term x,
                          struct net_window window);
/* As NumPy's. `bias` is added. */
struct term snug_net_matmul(struct network *net, struct term a, struct term b, struct term bias);
/* To a mean of 0 and a variance of 1 over the axes, which have a bit each. */
struct term snug_net_normalise(struct network *net, struct term x, unsigned axes, double epsilon);

struct batch_norm {
    struct term scale, shift, mean, variance;
    int32_t axis;
    double epsilon, momentum;
};

/* If the scale is trained, the mean and the variance must be weights, and follow the batches'. */
struct term snug_net_batch_norm(struct network *net, struct term x, const struct batch_norm *norm);
/* The last two axes are positions and features. `bias` is added to the scores. */
struct term snug_net_attend(struct network *net, struct term queries, struct term keys,
                            struct term values, double scale, struct term bias);
/* Whether each query may see each key, of which the first `past` are older than every query. */
struct term snug_net_causal_mask(struct network *net, int32_t queries, int32_t keys, int32_t past);
/* From batch, positions, features to batch, heads, positions, features; and back. */
struct term snug_net_split_heads(struct network *net, struct term x, int32_t heads);
struct term snug_net_join_heads(struct network *net, struct term x);
/* In inference it does nothing. */
struct term snug_net_dropout(struct network *net, struct term x, double rate);

/* recurrent.c */

struct recurrence {
    int32_t gates; /* 1 for a plain cell, 3 for a GRU, 4 for an LSTM. */
    /* Where the weights have each gate: a GRU's update, reset and candidate, and an LSTM's input,
     * forget, candidate and output. */
    int32_t order[4];
    bool resets_after, goes_back;
    struct term weights, hidden_weights, bias, hidden_bias; /* A row for each unit of each gate. */
    struct term hidden, cell; /* The first states, or NO_TERM. They become the last. */
};

/* The axes are time, batch and features. */
struct term snug_net_recur(struct network *net, struct term x, struct recurrence *cell);

/* quantised.c */

/* `type` is int8 or uint8. Operations between a dequantising and this become ones on int8. */
struct term snug_net_quantise(struct network *net, struct term x, enum element type, float scale,
                              int32_t zero_point);
struct term snug_net_dequantise(struct network *net, struct term x, float scale,
                                int32_t zero_point);
/* The same numbers, in the type that they stand for and with no shift. */
struct term snug_net_unshift(struct network *net, struct term x);

/* learn.c. Before the import, for a training step. */
void snug_net_begin_training(struct network *net, struct training_step *training);

/* The passes, in order. */

/* Drops the nodes that nothing needs, and counts each value's readers. */
void snug_net_prune(struct network *net);
/* Folds scales, shifts and clamps into the layers before them. */
void snug_net_fuse(struct network *net);
/* Replaces the outputs by the loss, and adds the backward pass and the updates. */
void snug_net_learn(struct network *net);
/* Adds to the gradients of the node's inputs. */
void snug_net_differentiate(struct network *net, struct net_node *node);
/* Runs the passes. The graph is for the caller to destroy, even after a failure. */
snug_status snug_net_finish(struct network *net, struct imported *imported);

#endif
