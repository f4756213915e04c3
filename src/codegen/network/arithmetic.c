/* Operations element by element and along axes. They take the layout of their largest operand, and
 * are worked out at once if all operands are constants. */
#include <math.h>

#include "codegen/network/network.h"

#define FUNCTIONS(X)                                                                               \
    X(abs, fabs(x))                                                                                \
    X(ceil, ceil(x))                                                                               \
    X(cos, cos(x))                                                                                 \
    X(elu, x < 0 ? expm1(x) : x)                                                                   \
    X(erf, erf(x))                                                                                 \
    X(exp, exp(x))                                                                                 \
    X(floor, floor(x))                                                                             \
    X(gelu, 0.5 * x * erfc(-x / sqrt(2)))                                                          \
    X(gelu_by_tanh, 0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x))))               \
    X(hard_swish, fmin(fmax(x + 3, 0), 6) * x / 6)                                                 \
    X(leaky_relu, x < 0 ? slope * x : x)                                                           \
    X(log, log(x))                                                                                 \
    X(logical_not, x == 0)                                                                         \
    X(logistic, 1 / (1 + exp(-x)))                                                                 \
    X(neg, -x)                                                                                     \
    X(relu, fmax(x, 0))                                                                            \
    X(relu6, fmin(fmax(x, 0), 6))                                                                  \
    X(round, rint(x))                                                                              \
    X(rsqrt, 1 / sqrt(x))                                                                          \
    X(sin, sin(x))                                                                                 \
    X(sqrt, sqrt(x))                                                                               \
    X(square, pow(x, 2))                                                                           \
    X(tanh, tanh(x))

/* Those that give a truth come last. */
#define COMBINATIONS(X)                                                                            \
    X(add, x + y)                                                                                  \
    X(subtract, x - y)                                                                             \
    X(multiply, (x) * (y))                                                                         \
    X(divide, x / y)                                                                               \
    X(maximum, fmax(x, y))                                                                         \
    X(minimum, fmin(x, y))                                                                         \
    X(power, pow(x, y))                                                                            \
    X(prelu, x < 0 ? x * y : x)                                                                    \
    X(equal, x == y)                                                                               \
    X(not_equal, x != y)                                                                           \
    X(less, x < y)                                                                                 \
    X(less_equal, x <= y)                                                                          \
    X(greater, x > y)                                                                              \
    X(greater_equal, x >= y)                                                                       \
    X(logical_and, x != 0 && y != 0)                                                               \
    X(logical_or, x != 0 || y != 0)

#define FUNCTION_NUMBER(opcode, formula) FUNCTION_##opcode,
#define COMBINATION_NUMBER(opcode, formula) COMBINATION_##opcode,
#define NAME(opcode, formula) #opcode,

enum {
    FUNCTIONS(FUNCTION_NUMBER) FUNCTION_COUNT
};
enum {
    COMBINATIONS(COMBINATION_NUMBER) COMBINATION_COUNT
};
static const char *const FUNCTION_NAMES[] = {FUNCTIONS(NAME) NULL};
static const char *const COMBINATION_NAMES[] = {COMBINATIONS(NAME) NULL};

static int number_of(const char *const *names, const char *opcode)
{
    int number = 0;
    while (names[number] && strcmp(names[number], opcode) != 0)
        number++;
    return number;
}

#define FUNCTION_CASE(opcode, formula)                                                             \
    case FUNCTION_##opcode:                                                                        \
        return (formula);
#define COMBINATION_CASE(opcode, formula)                                                          \
    case COMBINATION_##opcode:                                                                     \
        return (formula);

static double function_at(int function, double slope, double x)
{
    switch (function) {
        FUNCTIONS(FUNCTION_CASE)
    default:
        return x;
    }
}

static double combination_at(int combination, double x, double y)
{
    switch (combination) {
        COMBINATIONS(COMBINATION_CASE)
    default:
        return x;
    }
}

bool snug_net_evaluate(const struct net_node *node, double x, double *y)
{
    int function = number_of(FUNCTION_NAMES, node->opcode);
    *y = function_at(function, snug_net_setting(node, "alpha"), x);
    return function < FUNCTION_COUNT;
}

static bool is_narrow(struct term x)
{
    return x.value->type == ELEMENT_INT8 || x.value->type == ELEMENT_UINT8;
}

/* A dense view of the same elements. */
static struct term settled(struct network *net, struct term x)
{
    struct extents order = snug_net_order(x);
    return snug_net_is_dense(x)
               ? x
               : snug_net_untranspose(snug_net_whole(snug_net_place_as(net, x, order)), order);
}

/* A folded result of 8 bits wraps round, as a kernel's does. */
static union word result_word(enum element type, double number)
{
    union word word = snug_net_word(type, number);
    if (type == ELEMENT_UINT8 || type == ELEMENT_INT8)
        word.integer =
            (word.integer & 0xff) - (type == ELEMENT_INT8 ? (word.integer & 0x80) * 2 : 0);
    return word;
}

/* For a function of one number, or a cast. The view passes through it. */
static struct term map(struct network *net, const char *opcode, double slope, struct term x,
                       enum element type)
{
    int function = number_of(FUNCTION_NAMES, opcode);
    struct term y = x =
        x.value->data && x.value->elements <= snug_net_count(x.shape) ? x : settled(net, x);
    if (x.value->data) {
        union word *data;
        y.value = snug_net_constant(net, type, x.value->shape, &data).value;
        for (int32_t i = 0; data && i < x.value->elements; i++) {
            union word word = x.value->data[i];
            data[i] =
                result_word(type, function_at(function, slope,
                                              is_real_term(x) ? (double)word.real : word.integer));
        }
    } else {
        struct net_node *node = NODE(net, opcode, x.value);
        if (function == FUNCTION_leaky_relu)
            snug_net_set(net, node, "alpha", slope);
        y.value = snug_net_give(net, node, snug_net_value(net, type, x.value->shape)).value;
    }
    return is_sound(net) ? y : snug_net_whole(&net->nothing);
}

struct term snug_net_function(struct network *net, const char *opcode, struct term x)
{
    int function = number_of(FUNCTION_NAMES, opcode);
    if (function == FUNCTION_COUNT)
        return snug_net_fail(net, "there is no kernel for %.60s", opcode);
    if (x.value->type == ELEMENT_INT32 && function == FUNCTION_neg)
        return snug_net_apply(net, "multiply", x, -1);
    if (x.value->type == ELEMENT_INT32 && function == FUNCTION_abs)
        return snug_net_combine(net, "maximum", x, snug_net_function(net, "neg", x));
    if (is_narrow(x) && !x.value->data)
        return snug_net_fail(net, "there is no kernel for integers of 8 bits that have no scale");
    return map(net, opcode, 0, x, x.value->type);
}

struct term snug_net_leak(struct network *net, struct term x, double slope)
{
    return slope > 0 && is_real_term(x) ? map(net, "leaky_relu", slope, x, ELEMENT_FLOAT32)
                                        : snug_net_apply(net, "prelu", x, slope);
}

struct term snug_net_cast(struct network *net, struct term x, enum element type)
{
    x = snug_net_unshift(net, x);
    if (x.value->type == type)
        return x;
    for (int32_t i = 0; x.value->data && x.value->type == ELEMENT_INT32 && i < x.value->elements;
         i++)
        if (x.value->data[i].integer == INT32_MAX || x.value->data[i].integer == INT32_MIN)
            return snug_net_fail(net, "it casts a constant that may not fit 32 bits");
    if (type == ELEMENT_BOOL)
        return snug_net_apply(net, "not_equal",
                              is_narrow(x) ? snug_net_cast(net, x, ELEMENT_INT32) : x, 0);
    return map(net, "cast", 0, x, type);
}

/* The operands of an elementwise operation. They keep size 1 along axes where they repeat. */
struct elementwise_operands {
    struct term at[3];
    size_t count;
    struct extents shape;   /* Of the result. */
    struct extents varying; /* The same, with 1 where all repeat. */
    bool are_constant;
};

static void line_up(struct network *net, struct elementwise_operands *it)
{
    it->are_constant = true;
    FOR_EACH_OF (const struct term, x, it->at, it->count)
        it->shape.rank = MAX(it->shape.rank, x->shape.rank);
    for (int32_t axis = 0; axis < MAX_VALUE_RANK; axis++)
        it->shape.at[axis] = 1;
    it->varying = it->shape;
    FOR_EACH_OF (struct term, x, it->at, it->count) {
        *x = snug_net_raise(*x, it->shape.rank);
        it->are_constant &= x->value->data != NULL;
        for (int32_t axis = 0; axis < x->shape.rank; axis++) {
            int32_t size = x->shape.at[axis];
            if (size != 1 && it->shape.at[axis] != 1 && size != it->shape.at[axis])
                snug_net_fail(net, "its operands do not broadcast");
            it->shape.at[axis] = size == 1 ? it->shape.at[axis] : size;
            x->shape.at[axis] = x->steps[axis] || !size ? size : 1;
            it->varying.at[axis] = x->shape.at[axis] == 1 ? it->varying.at[axis] : size;
        }
    }
}

static struct term add_elementwise(struct network *net, const char *opcode,
                                   const struct elementwise_operands *it, enum element type)
{
    const struct term *largest = NULL;
    struct net_value *inputs[3];
    FOR_EACH_OF (const struct term, x, it->at, it->count)
        if (!x->value->data &&
            (!largest || snug_net_count(x->shape) > snug_net_count(largest->shape)))
            largest = x;
    struct extents order = snug_net_order(largest ? *largest : *it->at), shape = order;
    for (size_t i = 0; i < it->count; i++)
        inputs[i] = snug_net_place_as(net, it->at[i], order);
    for (int32_t axis = 0; axis < order.rank; axis++)
        shape.at[axis] = it->varying.at[order.at[axis]];
    struct term y = snug_net_give(net, snug_net_node(net, opcode, inputs, it->count),
                                  snug_net_value(net, type, shape));
    return snug_net_untranspose(y, order);
}

static struct term elementwise(struct network *net, const char *opcode,
                               struct elementwise_operands it, enum element type)
{
    int combination = number_of(COMBINATION_NAMES, opcode);
    union word *data;
    line_up(net, &it);
    if (!it.are_constant && is_narrow(it.at[1]))
        snug_net_fail(net, "there is no kernel for integers of 8 bits that have no scale");
    if (!is_sound(net))
        return snug_net_whole(&net->nothing);
    if (!it.are_constant)
        return snug_net_broadcast(net, add_elementwise(net, opcode, &it, type), it.shape);
    struct term y = snug_net_constant(net, type, it.varying, &data);
    FOR_EACH_OF (struct term, x, it.at, it.count)
        *x = snug_net_broadcast(net, *x, it.varying);
    for (int32_t i = 0; data && i < y.value->elements; i++) {
        double first = snug_net_read(it.at[0], i);
        data[i] = result_word(
            type, it.count == 3 ? snug_net_read(it.at[first != 0 ? 1 : 2], i)
                                : combination_at(combination, first, snug_net_read(it.at[1], i)));
    }
    return snug_net_broadcast(net, y, it.shape);
}

struct term snug_net_combine(struct network *net, const char *opcode, struct term a, struct term b)
{
    int combination = number_of(COMBINATION_NAMES, opcode);
    bool commutes = combination == COMBINATION_add || combination == COMBINATION_multiply;
    if (a.value->type != b.value->type)
        return snug_net_fail(net, "its operands differ in type");
    struct elementwise_operands it = {{a, b}, .count = 2};
    if (commutes && a.value->data) /* The passes look for a constant on the right. */
        it.at[0] = b, it.at[1] = a;
    return elementwise(net, opcode, it,
                       combination >= COMBINATION_equal ? ELEMENT_BOOL : a.value->type);
}

struct term snug_net_apply(struct network *net, const char *opcode, struct term x, double number)
{
    if (number == 1 && strcmp(opcode, "multiply") == 0)
        return x;
    return snug_net_combine(net, opcode, x, snug_net_number(net, x.value->type, number));
}

struct term snug_net_power(struct network *net, struct term x, double exponent)
{
    if (exponent == 1)
        return x;
    if (exponent == 2 || exponent == 3) {
        struct term square =
            is_real_term(x) ? snug_net_function(net, "square", x) : net_multiply(net, x, x);
        return exponent == 2 ? square : net_multiply(net, square, x);
    }
    return fabs(exponent) == 0.5 ? snug_net_function(net, exponent > 0 ? "sqrt" : "rsqrt", x)
                                 : snug_net_apply(net, "power", x, exponent);
}

struct term snug_net_select(struct network *net, struct term condition, struct term a,
                            struct term b)
{
    if (a.value->type != b.value->type)
        return snug_net_fail(net, "its operands differ in type");
    return elementwise(net, "select", (struct elementwise_operands){{condition, a, b}, .count = 3},
                       a.value->type);
}

struct term snug_net_reduce(struct network *net, const char *opcode, struct term x, unsigned axes)
{
    struct extents order = snug_net_order(x), shape = order, listed = {0};
    bool gives_index = strncmp(opcode, "arg_", strlen("arg_")) == 0;
    if (!is_real_term(x) && x.value->type != ELEMENT_BOOL)
        return snug_net_fail(net, "there is no kernel that reduces whole numbers");
    for (int32_t i = 0; i < order.rank; i++) {
        shape.at[i] = axes >> order.at[i] & 1 ? 1 : x.shape.at[order.at[i]];
        if (axes >> order.at[i] & 1)
            listed.at[listed.rank++] = i;
    }
    if (!gives_index && snug_net_count(shape) == snug_net_count(x.shape))
        return x;
    struct net_node *node = NODE(net, opcode, snug_net_place_as(net, x, order),
                                 snug_net_list(net, listed.at, listed.rank));
    return snug_net_untranspose(
        snug_net_give(net, node,
                      snug_net_value(net, gives_index ? ELEMENT_INT32 : x.value->type, shape)),
        order);
}

struct term snug_net_softmax(struct network *net, const char *opcode, struct term x, int32_t axis)
{
    struct extents order = snug_net_axis_last(x, axis);
    struct net_value *input = snug_net_place_as(net, x, order);
    struct net_node *node = NODE(net, opcode, input);
    snug_net_set(net, node, "beta", 1);
    return snug_net_untranspose(
        snug_net_give(net, node, snug_net_value(net, input->type, input->shape)), order);
}
