/* The backward rule of each opcode. Most are formulas of forward operations. Those that would then
 * need a further tensor of their input's size have kernels of their own. */
#include "codegen/lower/learning.h"
#include "codegen/network/network.h"

static bool wants(const struct net_value *value)
{
    return value && value->wants_gradient;
}

static struct term operand(const struct net_node *node, size_t index)
{
    return snug_net_whole(node->inputs.at[index]);
}

static struct term result_of(const struct net_node *node)
{
    return snug_net_whole(node->outputs[0]);
}

/* A gradient is summed along the axes on which its value was broadcast. */
static void contribute(struct network *net, struct net_value *value, struct term gradient)
{
    struct term own = snug_net_raise(snug_net_whole(value), gradient.shape.rank);
    unsigned axes = 0;
    if (!wants(value))
        return;
    for (int32_t axis = 0; axis < gradient.shape.rank; axis++)
        axes |= (unsigned)(own.shape.at[axis] != gradient.shape.at[axis]) << axis;
    gradient = snug_net_reshape(net, snug_net_reduce(net, "sum", gradient, axes), value->shape);
    value->gradient = value->gradient.value ? net_add(net, value->gradient, gradient) : gradient;
}

/* A node with the forward one's settings, which reads the gradient and `other`. */
static struct term backward(struct network *net, const struct net_node *node, const char *opcode,
                            struct term g, struct net_value *other, struct extents shape)
{
    struct net_value *given = snug_net_place(net, g);
    struct net_node *made = snug_net_clone(net, node);
    made->opcode = opcode, made->view = NO_TERM, made->inputs.count = 0;
    NET_PUSH(net, made->inputs, given);
    NET_PUSH(net, made->inputs, other);
    return snug_net_give(net, made, snug_net_value(net, ELEMENT_FLOAT32, shape));
}

static void pass_backward(struct network *net, const struct net_node *node, const char *opcode,
                          struct term g, struct net_value *other)
{
    contribute(net, node->inputs.at[0],
               backward(net, node, opcode, g, other, node->inputs.at[0]->shape));
}

static void of_copy(struct network *net, const struct net_node *node, struct term g)
{
    if (snug_net_is_dense(node->view))
        contribute(net, node->inputs.at[0],
                   snug_net_reshape(net, snug_net_transpose(g, snug_net_order(node->view)),
                                    node->inputs.at[0]->shape));
    else
        pass_backward(net, node, "walk_gradient", g, node->inputs.at[1]);
}

static void of_join(struct network *net, const struct net_node *node, struct term g)
{
    int32_t axis = (int32_t)snug_net_setting(node, "axis"), first = 0;
    FOR_EACH (struct net_value *const, part, node->inputs) {
        contribute(net, *part, snug_net_slice(net, g, axis, first, (*part)->shape.at[axis], 1));
        first += (*part)->shape.at[axis];
    }
}

static void of_pad(struct network *net, const struct net_node *node, struct term g)
{
    struct net_value *input = node->inputs.at[0];
    for (int32_t axis = 0; axis < input->shape.rank; axis++)
        g = snug_net_slice(net, g, axis, (int32_t)snug_net_read(operand(node, 1), 2 * axis),
                           input->shape.at[axis], 1);
    contribute(net, input, g);
}

static void of_gather(struct network *net, const struct net_node *node, struct term g)
{
    pass_backward(net, node, "gather_gradient", g, node->inputs.at[1]);
}

/* A resize is a product with a matrix along each of its two axes. */
static void of_resize(struct network *net, const struct net_node *node, struct term g)
{
    for (int32_t axis = 1; axis <= 2; axis++) {
        struct term places = operand(node, 1 + (size_t)axis);
        int32_t size = node->inputs.at[0]->shape.at[axis];
        union word *shares;
        struct term matrix =
            snug_net_constant(net, ELEMENT_FLOAT32, EXTENTS(places.shape.at[0], size), &shares);
        for (int32_t i = 0; shares && i < matrix.value->elements; i++) {
            double distance = snug_net_read(places, i / size) - i % size;
            shares[i].real = (float)MAX(1 - MAX(distance, -distance), 0);
        }
        g = snug_net_swap(snug_net_matmul(net, snug_net_swap(g, axis, 3), matrix, NO_TERM), axis,
                          3);
    }
    contribute(net, node->inputs.at[0], g);
}

static struct term layer_gradient(struct network *net, const struct net_node *node,
                                  const char *opcode, struct term g, struct net_value *other,
                                  const struct net_value *wanted)
{
    struct term gradient = backward(net, node, opcode, g, other, wanted->shape);
    if (is_sound(net))
        snug_net_set(net, gradient.value->maker, node->opcode, 1);
    return gradient;
}

static void of_layer(struct network *net, const struct net_node *node, struct term g)
{
    struct net_value *input = node->inputs.at[node->inputs.count > 3 ? 2 : 0],
                     *weights = node->inputs.at[1], *bias = node->inputs.at[node->inputs.count - 1];
    g = snug_net_whole(snug_net_place(net, g));
    if (bias)
        contribute(net, bias, g);
    if (wants(weights))
        contribute(net, weights, layer_gradient(net, node, "weights_gradient", g, input, weights));
    if (wants(input))
        contribute(net, input, layer_gradient(net, node, "input_gradient", g, weights, input));
}

static void of_matmul(struct network *net, const struct net_node *node, struct term g)
{
    int32_t last = g.shape.rank - 1;
    const bool turns[] = {snug_net_setting(node, "turns_left") != 0,
                          snug_net_setting(node, "turns_right") != 0};
    for (size_t i = 0; i < 2; i++) {
        struct term other =
            turns[!i] ? operand(node, !i) : snug_net_swap(operand(node, !i), last - 1, last);
        if (!wants(node->inputs.at[i]))
            continue;
        struct term product = snug_net_matmul(net, i ? other : g, i ? g : other, NO_TERM);
        contribute(net, node->inputs.at[i],
                   turns[i] ? snug_net_swap(product, last - 1, last) : product);
    }
}

/* An input that its own maker's gradient reads is kept anyway. Of any other, the forward pass
 * notes only where each maximum was. */
static void of_max_pool(struct network *net, const struct net_node *node, struct term g)
{
    struct net_value *input = node->inputs.at[0];
    const struct net_node *maker = input->maker;
    if (!has_opcode_of(maker, "relu") && !has_opcode_of(maker, "logistic") &&
        !has_opcode_of(maker, "tanh") &&
        snug_net_setting(node, "size_h") * snug_net_setting(node, "size_w") <= 256) {
        struct net_node *noting = snug_net_clone(net, node);
        noting->opcode = "pool_indices", noting->place = node->place;
        input = snug_net_give(net, noting, snug_net_value(net, ELEMENT_UINT8, g.shape)).value;
    }
    pass_backward(net, node, "pool_gradient", g, input);
}

static void of_average_pool(struct network *net, const struct net_node *node, struct term g)
{
    pass_backward(net, node, "pool_gradient", g, NULL);
}

static void of_sum(struct network *net, const struct net_node *node, struct term g)
{
    contribute(net, node->inputs.at[0], g);
    if (wants(node->inputs.at[1]))
        contribute(net, node->inputs.at[1],
                   has_opcode_of(node, "add") ? g : snug_net_function(net, "neg", g));
}

/* To scale each channel is a depthwise filter of one tap, whose kernel needs no tensor of the
 * products. */
static struct term sum_of_products(struct network *net, struct term g, struct term other,
                                   const struct net_value *wanted)
{
    int32_t channels = wanted->elements;
    if (!snug_net_same(g.shape, other.shape) || !g.shape.rank ||
        g.shape.at[g.shape.rank - 1] != channels ||
        wanted->shape.at[g.shape.rank - 1] != channels || other.value->elements == channels)
        return net_multiply(net, g, other);
    struct extents image = EXTENTS(1, other.value->elements / channels, 1, channels);
    struct net_value *given = snug_net_place(net, snug_net_reshape(net, g, image));
    struct net_node *node = NODE(net, "weights_gradient", given,
                                 snug_net_place(net, snug_net_reshape(net, other, image)));
    static const char *const ONES[] = {"depthwise", "explicit", "stride_h", "stride_w"};
    FOR_EACH_OF (const char *const, name, ONES, COUNT_OF(ONES))
        snug_net_set(net, node, *name, 1);
    return snug_net_reshape(
        net,
        snug_net_give(net, node, snug_net_value(net, ELEMENT_FLOAT32, EXTENTS(1, 1, 1, channels))),
        wanted->shape);
}

static void of_product(struct network *net, const struct net_node *node, struct term g)
{
    for (size_t i = 2; i-- > 0;)
        if (wants(node->inputs.at[i]))
            contribute(net, node->inputs.at[i],
                       sum_of_products(net, g, operand(node, !i), node->inputs.at[i]));
}

static void of_quotient(struct network *net, const struct net_node *node, struct term g)
{
    g = snug_net_combine(net, "divide", g, operand(node, 1));
    if (wants(node->inputs.at[1]))
        contribute(net, node->inputs.at[1],
                   snug_net_function(net, "neg", net_multiply(net, g, result_of(node))));
    contribute(net, node->inputs.at[0], g);
}

static void of_power(struct network *net, const struct net_node *node, struct term g)
{
    struct term x = operand(node, 0), exponent = operand(node, 1);
    struct term lower = snug_net_combine(net, "power", x, snug_net_apply(net, "add", exponent, -1));
    contribute(net, x.value, net_multiply(net, g, net_multiply(net, lower, exponent)));
    if (wants(exponent.value))
        contribute(net, exponent.value,
                   net_multiply(net, net_multiply(net, g, result_of(node)),
                                snug_net_function(net, "log", x)));
}

static void share_out(struct network *net, struct term condition, struct term g,
                      struct net_value *first, struct net_value *second)
{
    contribute(net, first, snug_net_select(net, condition, g, net_real(net, 0)));
    contribute(net, second, snug_net_select(net, condition, net_real(net, 0), g));
}

static void of_extreme(struct network *net, const struct net_node *node, struct term g)
{
    const char *test = has_opcode_of(node, "maximum") ? "greater_equal" : "less_equal";
    share_out(net, snug_net_combine(net, test, operand(node, 0), operand(node, 1)), g,
              node->inputs.at[0], node->inputs.at[1]);
}

static void of_select(struct network *net, const struct net_node *node, struct term g)
{
    share_out(net, operand(node, 0), g, node->inputs.at[1], node->inputs.at[2]);
}

static void of_prelu(struct network *net, const struct net_node *node, struct term g)
{
    struct term x = operand(node, 0), slope = operand(node, 1);
    if (wants(slope.value))
        contribute(net, slope.value, net_multiply(net, g, snug_net_apply(net, "minimum", x, 0)));
    contribute(
        net, x.value,
        snug_net_select(net, snug_net_apply(net, "greater", x, 0), g, net_multiply(net, g, slope)));
}

static unsigned reduced_axes(const struct net_node *node)
{
    unsigned axes = 0;
    for (int32_t i = 0; i < node->inputs.at[1]->elements; i++)
        axes |= 1U << node->inputs.at[1]->data[i].integer;
    return axes;
}

static void of_total(struct network *net, const struct net_node *node, struct term g)
{
    struct net_value *input = node->inputs.at[0];
    double share =
        has_opcode_of(node, "mean") ? (double)node->outputs[0]->elements / input->elements : 1;
    contribute(net, input,
               snug_net_broadcast(net, snug_net_apply(net, "multiply", g, share), input->shape));
}

/* Equal extremes share the gradient. */
static void of_reduced_extreme(struct network *net, const struct net_node *node, struct term g)
{
    struct term marks = snug_net_cast(
        net, snug_net_combine(net, "equal", operand(node, 0), result_of(node)), ELEMENT_FLOAT32);
    g = snug_net_combine(net, "divide", g, snug_net_reduce(net, "sum", marks, reduced_axes(node)));
    contribute(net, node->inputs.at[0], net_multiply(net, marks, g));
}

static void of_softmax(struct network *net, const struct net_node *node, struct term g)
{
    bool is_log = has_opcode_of(node, "log_softmax");
    struct term shares = is_log ? snug_net_function(net, "exp", result_of(node)) : result_of(node);
    g = is_log ? g : net_multiply(net, g, shares);
    struct term total = snug_net_reduce(net, "sum", g, 1U << MAX(g.shape.rank - 1, 0));
    contribute(net, node->inputs.at[0],
               snug_net_combine(net, "subtract", g, net_multiply(net, shares, total)));
}

static void of_normalise(struct network *net, const struct net_node *node, struct term g)
{
    struct term gradient = backward(net, node, "normalise_gradient", g, node->outputs[0], g.shape);
    if (is_sound(net))
        NET_PUSH(net, gradient.value->maker->inputs, node->outputs[1]);
    contribute(net, node->inputs.at[0], gradient);
}

static void of_dropout(struct network *net, const struct net_node *node, struct term g)
{
    pass_backward(net, node, "dropout", g, net->progress);
}

static void of_negation(struct network *net, const struct net_node *node, struct term g)
{
    contribute(net, node->inputs.at[0], snug_net_function(net, "neg", g));
}

static void of_steps(struct network *net, const struct net_node *node, struct term g)
{
    (void)net, (void)node, (void)g;
}

static const struct {
    const char *opcode;
    void (*apply)(struct network *net, const struct net_node *node, struct term g);
} RULES[] = {{"reshape", of_copy},
             {"walk", of_copy},
             {"concatenate", of_join},
             {"pad", of_pad},
             {"gather", of_gather},
             {"resize_nearest", of_resize},
             {"resize_bilinear", of_resize},
             {"convolution", of_layer},
             {"depthwise", of_layer},
             {"transposed_convolution", of_layer},
             {"dense", of_layer},
             {"matmul", of_matmul},
             {"max_pool", of_max_pool},
             {"average_pool", of_average_pool},
             {"add", of_sum},
             {"subtract", of_sum},
             {"multiply", of_product},
             {"divide", of_quotient},
             {"power", of_power},
             {"maximum", of_extreme},
             {"minimum", of_extreme},
             {"select", of_select},
             {"prelu", of_prelu},
             {"sum", of_total},
             {"mean", of_total},
             {"reduce_max", of_reduced_extreme},
             {"reduce_min", of_reduced_extreme},
             {"softmax", of_softmax},
             {"log_softmax", of_softmax},
             {"normalise", of_normalise},
             {"dropout", of_dropout},
             {"neg", of_negation},
             {"floor", of_steps},
             {"ceil", of_steps},
             {"round", of_steps}};

void snug_net_differentiate(struct network *net, struct net_node *node)
{
    struct term g = node->outputs[0]->gradient;
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        if (has_opcode_of(node, RULES[i].opcode)) {
            RULES[i].apply(net, node, g);
            return;
        }
    }
    int32_t slope = snug_slope_of(node->opcode);
    if (slope < 0) {
        snug_net_fail(net, "there is no backward rule for %s", node->opcode);
        return;
    }
    struct term gradient =
        backward(net, node, "slope", g,
                 slope < FIRST_SLOPE_OF_INPUT ? node->outputs[0] : node->inputs.at[0], g.shape);
    if (is_sound(net))
        snug_net_set(net, gradient.value->maker, "function", slope);
    contribute(net, node->inputs.at[0], gradient);
}
