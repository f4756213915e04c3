/* A quantised model is imported as floats between dequantising and quantising. To quantise a value
 * is to look back at how it was made, and to make it again in int8 where a kernel can:
 *
 *     quantise(relu(convolve(dequantise(x), dequantised weights)))  becomes  convolve_int8(x)
 *
 * The float operations are then dead. What has no int8 kernel stays in floats. uint8 is kept as
 * int8, with numbers and zero point 128 lower. */
#include <math.h>

#include "codegen/network/network.h"

enum {
    MAX_DEPTH = 32, /* How many nodes are looked back over. */
    SHIFT = 128
};

/* The type and the quantisation in which such numbers are kept. */
static struct net_value int8_like(bool is_unsigned, float scale, int32_t zero_point)
{
    return (struct net_value){.type = ELEMENT_INT8,
                              .scale = scale,
                              .zero_point = zero_point - SHIFT * is_unsigned,
                              .is_shifted = is_unsigned};
}

static int32_t level_of(double real, const struct net_value *like)
{
    double level = (double)rintf((float)real / like->scale) + like->zero_point;
    return (int32_t)fmin(fmax(level, INT8_MIN), INT8_MAX);
}

/* `to` has the input's shape. `*table` is indexed by each byte, and is NULL after a failure. */
static struct net_value *look_up(struct network *net, struct net_value *from, struct net_value *to,
                                 union word **table)
{
    struct term entries = snug_net_constant(net, ELEMENT_UINT8, EXTENTS(256), table);
    return snug_net_give(net, NODE(net, "table", from, entries.value), to).value;
}

/* `function` may be NULL. */
static struct net_value *tabulate(struct network *net, struct net_value *from,
                                  const struct net_node *function, const struct net_value *like)
{
    union word *table;
    struct net_value *to = look_up(net, from, snug_net_value_like(net, like, from->shape), &table);
    for (int32_t level = INT8_MIN; table && level <= INT8_MAX; level++) {
        double real = from->scale * (float)(level - from->zero_point);
        if (function)
            snug_net_evaluate(function, real, &real);
        table[(uint8_t)level].integer = (uint8_t)level_of(real, like);
    }
    return to;
}

/* The same numbers, as a value like that. */
static struct term relabelled(struct network *net, struct term x, const struct net_value *like)
{
    union word *table;
    struct net_value *to = snug_net_value_like(net, like, x.value->shape);
    if ((x.value->type == ELEMENT_UINT8) == (like->type == ELEMENT_UINT8)) {
        x.value = snug_net_give(net, NODE(net, "reshape", x.value), to).value;
    } else {
        x.value = look_up(net, x.value, to, &table);
        for (int32_t byte = 0; table && byte < 256; byte++)
            table[byte].integer = byte ^ SHIFT;
    }
    return is_sound(net) ? x : snug_net_whole(&net->nothing);
}

struct term snug_net_unshift(struct network *net, struct term x)
{
    if (!x.value->is_shifted && x.value->scale == 0)
        return x;
    return relabelled(
        net, x, &(struct net_value){.type = x.value->is_shifted ? ELEMENT_UINT8 : ELEMENT_INT8});
}

struct term snug_net_dequantise(struct network *net, struct term x, float scale, int32_t zero_point)
{
    struct net_value like =
        int8_like(x.value->is_shifted || x.value->type == ELEMENT_UINT8, scale, zero_point);
    if (!x.value->maker && x.value->type == ELEMENT_INT8 && x.value->scale == 0)
        x.value->scale = scale, x.value->zero_point = zero_point; /* An input, for the header. */
    if (x.value->type == ELEMENT_UINT8 || !are_quantised_alike(x.value, &like))
        x = relabelled(net, x, &like);
    x.value = snug_net_give(net, NODE(net, "dequantize", x.value),
                            snug_net_value(net, ELEMENT_FLOAT32, x.value->shape))
                  .value;
    return is_sound(net) ? x : snug_net_whole(&net->nothing);
}

/* A dequantised constant as int8 again, with a scale for each index of the axis, or with one and
 * perhaps a zero point if that is negative. NULL if it cannot be. */
static struct net_value *levels_of_constant(struct network *net, const struct net_value *real,
                                            int32_t axis)
{
    union word *levels;
    int32_t count = axis < 0 ? 1 : real->shape.at[axis], low = 0, high = 0;
    int32_t step = axis < 0 ? 1 : snug_net_whole((struct net_value *)real).steps[axis];
    float *scales = real->quanta ? snug_net_alloc(net, (size_t)count, sizeof *scales) : NULL;
    if (!scales)
        return NULL;
    struct net_value *value = snug_net_constant(net, ELEMENT_INT8, real->shape, &levels).value;
    for (int32_t i = 0; levels && i < real->elements; i++) {
        float quantum = real->quanta[i].real, *scale = &scales[i / step % count];
        if ((*scale != 0 && *scale != quantum) || !(quantum > 0) ||
            !(fabsf(real->data[i].real / quantum) < 256))
            return NULL;
        *scale = quantum;
        levels[i].integer = (int32_t)rintf(real->data[i].real / quantum);
        low = MIN(low, levels[i].integer), high = MAX(high, levels[i].integer);
    }
    value->zero_point = low < INT8_MIN ? INT8_MIN - low : MIN(INT8_MAX - high, 0);
    if (!levels || high - low > UINT8_MAX || (axis >= 0 && value->zero_point))
        return NULL;
    for (int32_t i = 0; i < real->elements; i++)
        levels[i].integer += value->zero_point;
    value->scale = *scales, value->scales = axis < 0 ? NULL : scales,
    value->scaled_axis = MAX(axis, 0);
    return value;
}

static bool is_among(const struct net_node *node, const char *const *opcodes)
{
    while (*opcodes && !has_opcode_of(node, *opcodes))
        opcodes++;
    return *opcodes != NULL;
}

/* The node's twin in int8. Of the `count` inputs, those that are not NULL replace the node's. */
static struct net_value *int8_twin(struct network *net, const struct net_node *node,
                                   struct net_value *const *inputs, size_t count,
                                   const struct net_value *like, enum fused_activation activation)
{
    struct net_node *clone = snug_net_clone(net, node);
    for (size_t i = 0; i < MIN(clone->inputs.count, count); i++)
        clone->inputs.at[i] = inputs[i] ? inputs[i] : clone->inputs.at[i];
    if (activation)
        snug_net_set(net, clone, "activation", activation);
    return snug_net_give(net, clone, snug_net_value_like(net, like, node->outputs[0]->shape)).value;
}

/* An int8 value that stands for just these numbers, or NULL. */
static struct net_value *levels_of(struct network *net, const struct net_value *real, int depth)
{
    static const char *const MOVES[] = {"walk",   "reshape", "max_pool", "resize_nearest",
                                        "gather", "pad",     NULL};
    if (!real)
        return NULL;
    const struct net_node *node = real->maker;
    if (real->data)
        return levels_of_constant(net, real, -1);
    if (has_opcode_of(node, "dequantize"))
        return node->inputs.at[0];
    bool is_pad = has_opcode_of(node, "pad");
    if (!depth || !is_among(node, MOVES) || (is_pad && node->inputs.at[2]->data->real != 0))
        return NULL;
    struct net_value *inputs[4] = {levels_of(net, node->inputs.at[0], depth - 1)};
    if (!inputs[0])
        return NULL;
    inputs[2] = is_pad ? snug_net_number(net, ELEMENT_INT8, inputs[0]->zero_point).value : NULL;
    return int8_twin(net, node, inputs, COUNT_OF(inputs), inputs[0], FUSED_NONE);
}

/* NULL if a level does not fit. */
static struct net_value *bias_of(struct network *net, const struct net_value *real,
                                 const struct net_value *input, const struct net_value *weights)
{
    union word *levels;
    struct term bias = snug_net_constant(net, ELEMENT_INT32, real->shape, &levels);
    for (int32_t i = 0; levels && i < real->elements; i++) {
        double level =
            rint(real->data[i].real /
                 ((double)input->scale * (weights->scales ? weights->scales[i] : weights->scale)));
        if (!(fabs(level) < 1 << 30))
            return NULL;
        levels[i].integer = (int32_t)level;
    }
    return bias.value;
}

static struct net_value *layer_in_int8(struct network *net, const struct net_node *node,
                                       const struct net_value *like,
                                       enum fused_activation activation)
{
    size_t first = data_input_of(node), last = node->inputs.count - 1;
    const struct net_value *filters = node->inputs.at[1], *bias = node->inputs.at[last];
    struct net_value *inputs[4] = {0};
    inputs[1] = levels_of_constant(net, filters, has_opcode_of(node, "depthwise") ? 3 : 0);
    if (!inputs[1] && has_opcode_of(node, "dense"))
        inputs[1] = levels_of_constant(net, filters, -1);
    if (!inputs[1] || (first && filters->shape.at[3] != node->inputs.at[first]->shape.at[3]) ||
        !(inputs[first] = levels_of(net, node->inputs.at[first], MAX_DEPTH)))
        return NULL;
    if (bias && (!bias->data ||
                 bias->elements != node->outputs[0]->shape.at[node->outputs[0]->shape.rank - 1] ||
                 !(inputs[last] = bias_of(net, bias, inputs[first], inputs[1]))))
        return NULL;
    return int8_twin(net, node, inputs, COUNT_OF(inputs), like, activation);
}

/* By an int8 kernel that gives its output any scale. NULL if there is none. */
static struct net_value *computed(struct network *net, const struct net_node *node,
                                  const struct net_value *like, enum fused_activation activation)
{
    static const char *const OF_TWO[] = {"add", "subtract", "multiply", "matmul", NULL};
    struct net_value *inputs[4] = {0};
    if (is_layer(node))
        return layer_in_int8(net, node, like, activation);
    bool is_pool = has_opcode_of(node, "average_pool"), has_two = is_among(node, OF_TWO);
    if (!(has_two || is_pool || (has_opcode_of(node, "mean") && !activation)) ||
        !(inputs[0] = levels_of(net, node->inputs.at[0], MAX_DEPTH)) ||
        (has_two && !(inputs[1] = levels_of(net, node->inputs.at[1], MAX_DEPTH))) ||
        (is_pool && !are_quantised_alike(inputs[0], like)))
        return NULL;
    return int8_twin(net, node, inputs, COUNT_OF(inputs), like, activation);
}

static struct net_value *quantised(struct network *net, struct net_value *real,
                                   const struct net_value *like, int depth);

/* For a node that only moves elements: its inputs are quantised instead. */
static struct net_value *quantised_before(struct network *net, const struct net_node *node,
                                          const struct net_value *like, int depth)
{
    VEC(struct net_value *) inputs = {0};
    for (size_t i = 0; i < node->inputs.count; i++) {
        struct net_value *input = node->inputs.at[i];
        input = input->type == ELEMENT_FLOAT32 ? quantised(net, input, like, depth) : input;
        NET_PUSH(net, inputs, input);
    }
    return int8_twin(net, node, inputs.at, inputs.count, like, FUSED_NONE);
}

static struct net_value *quantised_constant(struct network *net, const struct net_value *real,
                                            const struct net_value *like)
{
    struct net_value *value = snug_net_value_like(net, like, real->shape);
    union word *levels = snug_net_alloc(net, (size_t)real->elements, sizeof *levels);
    for (int32_t i = 0; levels && i < real->elements; i++)
        levels[i].integer = level_of(real->data[i].real, like);
    value->data = levels;
    return value;
}

static struct net_value *quantised(struct network *net, struct net_value *real,
                                   const struct net_value *like, int depth)
{
    const struct net_node *node = real->maker;
    struct net_value *levels;
    double ignored;
    if (real->data)
        return quantised_constant(net, real, like);
    if ((levels = levels_of(net, real, MAX_DEPTH)))
        return are_quantised_alike(levels, like) ? levels : tabulate(net, levels, NULL, like);
    if (node && snug_net_evaluate(node, 0, &ignored) &&
        (levels = levels_of(net, node->inputs.at[0], MAX_DEPTH)))
        return tabulate(net, levels, node, like);
    enum fused_activation clamp = clamp_of(node);
    if (node && (levels = computed(net, clamp ? node->inputs.at[0]->maker : node, like, clamp)))
        return levels;
    if (depth && has_opcode_of(node, "concatenate"))
        return quantised_before(net, node, like,
                                depth / 4); /* Joins of joins could take exponential time. */
    if (depth && (has_opcode_of(node, "reshape") || has_opcode_of(node, "walk")) &&
        snug_net_is_dense(node->view))
        return quantised_before(net, node, like, depth - 1);
    struct net_node *rounding = NODE(net, "quantize", real);
    snug_net_set(net, rounding, "to_even", 1);
    return snug_net_give(net, rounding, snug_net_value_like(net, like, real->shape)).value;
}

struct term snug_net_quantise(struct network *net, struct term x, enum element type, float scale,
                              int32_t zero_point)
{
    struct net_value like = int8_like(type == ELEMENT_UINT8, scale, zero_point);
    if (net->training)
        return snug_net_fail(net, "only a float model can be trained");
    if (!is_sound(net) || !is_real_term(x) || !(scale > 0))
        return snug_net_fail(net, "it needs floats, and a scale above 0");
    x.value = quantised(net, x.value, &like, MAX_DEPTH);
    return is_sound(net) ? x : snug_net_whole(&net->nothing);
}
