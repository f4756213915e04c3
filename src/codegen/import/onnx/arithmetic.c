/* Operators that work element by element, or along axes. */
#include <math.h>

#include "codegen/import/onnx/site.h"

static struct term function(struct onnx_site *it)
{
    return snug_net_activate(it->net, it->opcode, in(it, 0));
}

static struct term leak(struct onnx_site *it)
{
    return snug_net_leak(it->net, in(it, 0), real_of(it, "alpha", 0.01));
}

static struct term elu(struct onnx_site *it)
{
    return snug_net_elu(it->net, in(it, 0), real_of(it, "alpha", 1));
}

static struct term selu(struct onnx_site *it)
{
    return snug_net_apply(it->net, "multiply",
                          snug_net_elu(it->net, in(it, 0), real_of(it, "alpha", 1.67326324)),
                          real_of(it, "gamma", 1.05070098));
}

static struct term swish(struct onnx_site *it)
{
    return snug_net_swish(it->net, in(it, 0), real_of(it, "alpha", it->opcode ? 1.702 : 1));
}

static struct term gelu(struct onnx_site *it)
{
    const char *opcode =
        is_text(text_of(it, "approximate", ""), "tanh") ? "gelu_by_tanh" : it->opcode;
    return snug_net_function(it->net, opcode, net_add(it->net, in(it, 0), optional_in(it, 1)));
}

static struct term hard_sigmoid(struct onnx_site *it)
{
    struct term x = snug_net_apply(it->net, "multiply", in(it, 0), 6 * real_of(it, "alpha", 0.2));
    x = snug_net_clip(it->net, snug_net_apply(it->net, "add", x, 6 * real_of(it, "beta", 0.5)), 0,
                      6);
    return snug_net_apply(it->net, "multiply", x, 1.0 / 6);
}

static struct term clip(struct onnx_site *it)
{
    struct term x = in(it, 0), low = optional_in(it, 1), high = optional_in(it, 2);
    if ((!low.value || low.value->data) && (!high.value || high.value->data))
        return snug_net_clip(it->net, x, snug_onnx_scalar(it, 1, real_of(it, "min", -HUGE_VAL)),
                             snug_onnx_scalar(it, 2, real_of(it, "max", HUGE_VAL)));
    x = low.value ? snug_net_combine(it->net, "maximum", x, low) : x;
    return high.value ? snug_net_combine(it->net, "minimum", x, high) : x;
}

static struct term combine(struct onnx_site *it)
{
    struct term x = in(it, 0);
    snug_onnx_refuse(it, "axis"); /* Of the broadcasting before opset 7. */
    for (size_t i = 1; i < it->in.count; i++)
        x = snug_net_combine(it->net, it->opcode, x, in(it, i));
    return x;
}

static struct term mean(struct onnx_site *it)
{
    return snug_net_apply(it->net, "multiply", combine(it), 1 / (double)MAX(it->in.count, 1));
}

static struct term prelu(struct onnx_site *it)
{
    if (opset_of(it) < 7 && snug_net_count(in(it, 1).shape) > 1)
        return snug_net_fail(it->net,
                             "before opset 7 its slopes are not broadcast in the usual way");
    return combine(it);
}

static struct term power(struct onnx_site *it)
{
    struct term x = in(it, 0), exponent = in(it, 1);
    if (exponent.value->data && snug_net_count(exponent.shape) == 1)
        return snug_net_raise(snug_net_power(it->net, x, snug_net_read(exponent, 0)),
                              exponent.shape.rank);
    return snug_net_combine(it->net, "power", x, snug_net_cast(it->net, exponent, x.value->type));
}

static struct term where(struct onnx_site *it)
{
    return snug_net_select(it->net, in(it, 0), in(it, 1), in(it, 2));
}

static struct term cast(struct onnx_site *it)
{
    enum onnx_type to = wants_output(it, 0) ? it->action->outputs.at[0]->fact.type : ONNX_UNDEFINED;
    if (snug_onnx_element(to) == ELEMENT_OTHER)
        return snug_net_fail(it->net, "there are no kernels for %s", snug_onnx_types[to].name);
    return snug_net_cast(it->net, in(it, 0), snug_onnx_element(to));
}

static struct term dropout(struct onnx_site *it)
{
    if (it->action->is_random && !it->net->training)
        return snug_net_fail(it->net, "it is in training mode");
    return it->net->training ? snug_net_dropout(it->net, in(it, 0),
                                                snug_onnx_scalar(it, 1, real_of(it, "ratio", 0.5)))
                             : in(it, 0);
}

/* Before opset 13 it takes in all the later axes too. */
static struct term softmax(struct onnx_site *it)
{
    struct term x = in(it, 0);
    bool flattens = opset_of(it) < 13;
    int32_t axis = snug_onnx_axis(it, int_of(it, "axis", flattens ? 1 : -1));
    struct extents shape = x.shape;
    for (; flattens && shape.rank > axis + 1; shape.rank--)
        shape.at[axis] = saturated((int64_t)shape.at[axis] * shape.at[shape.rank - 1]);
    return snug_net_reshape(
        it->net, snug_net_softmax(it->net, it->opcode, snug_net_reshape(it->net, x, shape), axis),
        x.shape);
}

/* A float holds only 24 bits, so integers are folded half on half by the elementwise kernels. */
static struct term fold_integers(struct network *net, const char *opcode, struct term x,
                                 int32_t axis)
{
    int32_t size = x.shape.at[axis], half = size / 2;
    if (!half || !is_sound(net))
        return x;
    struct term pairs = snug_net_combine(net, opcode, snug_net_slice(net, x, axis, 0, half, 1),
                                         snug_net_slice(net, x, axis, half, half, 1));
    struct term folded = fold_integers(net, opcode, pairs, axis);
    return size % 2
               ? snug_net_combine(net, opcode, folded, snug_net_slice(net, x, axis, size - 1, 1, 1))
               : folded;
}

static struct term reduce_integers(struct network *net, const char *opcode, struct term x,
                                   unsigned axes)
{
    const char *fold = strstr(opcode, "max")   ? "maximum"
                       : strstr(opcode, "min") ? "minimum"
                                               : "add";
    struct term y = x;
    for (int32_t axis = 0; axis < x.shape.rank; axis++)
        if (axes >> axis & 1)
            y = fold_integers(net, fold, y, axis);
    if (strncmp(opcode, "arg", 3) != 0)
        return y;
    struct term marks = snug_net_cast(net, snug_net_combine(net, "equal", x, y), ELEMENT_FLOAT32);
    return snug_net_reduce(net, "arg_max", marks, axes);
}

static struct term reduce_along(struct onnx_site *it, struct term x, unsigned axes)
{
    bool are_integers =
        x.value->type == ELEMENT_INT32 && snug_net_count(x.shape) && !is_text(it->opcode, "mean");
    struct extents shape = {0};
    x = (are_integers ? reduce_integers : snug_net_reduce)(it->net, it->opcode, x, axes);
    for (int32_t axis = 0; axis < x.shape.rank; axis++)
        if (!(axes >> axis & 1) || int_of(it, "keepdims", 1))
            shape.at[shape.rank++] = x.shape.at[axis];
    return snug_net_reshape(it->net, x, shape);
}

static struct term reduce_term(struct onnx_site *it, struct term x)
{
    struct numbers listed = snug_onnx_numbers(it, "axes", 1);
    int32_t count =
        listed.count || int_of(it, "noop_with_empty_axes", 0) ? listed.count : x.shape.rank;
    unsigned axes = 0;
    for (int32_t i = 0; i < count; i++)
        axes |= 1U << snug_onnx_axis(it, listed_at(listed, i, i));
    return reduce_along(it, x, axes);
}

static struct term reduce(struct onnx_site *it)
{
    return reduce_term(it, in(it, 0));
}

static struct term sum_of_sizes(struct onnx_site *it)
{
    return reduce_term(it, snug_net_function(it->net, "abs", in(it, 0)));
}

static struct term sum_of_squares(struct onnx_site *it)
{
    return reduce_term(it, snug_net_power(it->net, in(it, 0), 2));
}

static struct term length(struct onnx_site *it)
{
    return snug_net_function(it->net, "sqrt", sum_of_squares(it));
}

static struct term index_of_extreme(struct onnx_site *it)
{
    snug_onnx_refuse(it, "select_last_index");
    return reduce_along(it, in(it, 0), 1U << snug_onnx_axis(it, int_of(it, "axis", 0)));
}

static struct term global_pool(struct onnx_site *it)
{
    return snug_net_reduce(it->net, it->opcode, in(it, 0), ~3U);
}

const struct onnx_import snug_onnx_arithmetic_imports[] = {
    {"Abs", function, "abs"},
    {"Ceil", function, "ceil"},
    {"Cos", function, "cos"},
    {"Erf", function, "erf"},
    {"Exp", function, "exp"},
    {"Floor", function, "floor"},
    {"HardSwish", function, "hard_swish"},
    {"IsNaN", function, "is_nan"},
    {"Log", function, "log"},
    {"Mish", function, "mish"},
    {"Neg", function, "neg"},
    {"Not", function, "logical_not"},
    {"Reciprocal", function, "reciprocal"},
    {"Relu", function, "relu"},
    {"Round", function, "round"},
    {"Sigmoid", function, "logistic"},
    {"Sign", function, "sign"},
    {"Sin", function, "sin"},
    {"Softplus", function, "softplus"},
    {"Softsign", function, "softsign"},
    {"Sqrt", function, "sqrt"},
    {"Tan", function, "tan"},
    {"Tanh", function, "tanh"},
    {"LeakyRelu", leak, NULL},
    {"Elu", elu, NULL},
    {"Selu", selu, NULL},
    {"Swish", swish, NULL},
    {MICROSOFT "QuickGelu", swish, "quick"},
    {"Gelu", gelu, "gelu"},
    {MICROSOFT "Gelu", gelu, "gelu"},
    {MICROSOFT "BiasGelu", gelu, "gelu"},
    {MICROSOFT "FastGelu", gelu, "gelu_by_tanh"},
    {"HardSigmoid", hard_sigmoid, NULL},
    {"Clip", clip, NULL},
    {"Add", combine, "add"},
    {"Sum", combine, "add"},
    {"Mean", mean, "add"},
    {"Sub", combine, "subtract"},
    {"Mul", combine, "multiply"},
    {"Div", combine, "divide"},
    {"Min", combine, "minimum"},
    {"Max", combine, "maximum"},
    {"PRelu", prelu, "prelu"},
    {"And", combine, "logical_and"},
    {"Or", combine, "logical_or"},
    {"Xor", combine, "not_equal"},
    {"Equal", combine, "equal"},
    {"Less", combine, "less"},
    {"LessOrEqual", combine, "less_equal"},
    {"Greater", combine, "greater"},
    {"GreaterOrEqual", combine, "greater_equal"},
    {"Pow", power, NULL},
    {"Where", where, NULL},
    {"Cast", cast, NULL},
    {"CastLike", cast, NULL},
    {"Dropout", dropout, NULL},
    {"Softmax", softmax, "softmax"},
    {"LogSoftmax", softmax, "log_softmax"},
    {"ReduceSum", reduce, "sum"},
    {"ReduceMean", reduce, "mean"},
    {"ReduceMax", reduce, "reduce_max"},
    {"ReduceMin", reduce, "reduce_min"},
    {"ReduceL1", sum_of_sizes, "sum"},
    {"ReduceL2", length, "sum"},
    {"ReduceSumSquare", sum_of_squares, "sum"},
    {"ArgMax", index_of_extreme, "arg_max"},
    {"ArgMin", index_of_extreme, "arg_min"},
    {"GlobalAveragePool", global_pool, "mean"},
    {"GlobalMaxPool", global_pool, "reduce_max"},
    {0}};
