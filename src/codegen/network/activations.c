/* Activations that have no kernel of their own, as formulas. */
#include <math.h>

#include "codegen/network/network.h"

struct term snug_net_elu(struct network *net, struct term x, double alpha)
{
    struct term y = snug_net_function(net, "elu", x);
    return alpha == 1 ? y : snug_net_leak(net, y, alpha);
}

struct term snug_net_swish(struct network *net, struct term x, double gain)
{
    return net_multiply(
        net, x, snug_net_function(net, "logistic", snug_net_apply(net, "multiply", x, gain)));
}

struct term snug_net_clip(struct network *net, struct term x, double low, double high)
{
    if (low == 0 && is_real_term(x) && (high == 6 || high == HUGE_VAL))
        return snug_net_function(net, high == 6 ? "relu6" : "relu", x);
    x = low == -HUGE_VAL ? x : snug_net_apply(net, "maximum", x, low);
    return high == HUGE_VAL ? x : snug_net_apply(net, "minimum", x, high);
}

/* The exponent is never positive, so the power cannot overflow. */
static struct term softplus(struct network *net, struct term x)
{
    struct term size = snug_net_function(net, "abs", x);
    struct term power = snug_net_function(net, "exp", snug_net_function(net, "neg", size));
    return net_add(net, snug_net_apply(net, "multiply", net_add(net, x, size), 0.5),
                   snug_net_function(net, "log", snug_net_apply(net, "add", power, 1)));
}

static struct term sign(struct network *net, struct term x)
{
    enum element type = x.value->type;
    return snug_net_combine(net, "subtract",
                            snug_net_cast(net, snug_net_apply(net, "greater", x, 0), type),
                            snug_net_cast(net, snug_net_apply(net, "less", x, 0), type));
}

struct term snug_net_activate(struct network *net, const char *name, struct term x)
{
    if (strcmp(name, "softplus") == 0)
        return softplus(net, x);
    if (strcmp(name, "mish") == 0)
        return net_multiply(net, x, snug_net_function(net, "tanh", softplus(net, x)));
    if (strcmp(name, "softsign") == 0)
        return snug_net_combine(net, "divide", x,
                                snug_net_apply(net, "add", snug_net_function(net, "abs", x), 1));
    if (strcmp(name, "reciprocal") == 0)
        return snug_net_combine(net, "divide", net_real(net, 1), x);
    if (strcmp(name, "tan") == 0)
        return snug_net_combine(net, "divide", snug_net_function(net, "sin", x),
                                snug_net_function(net, "cos", x));
    if (strcmp(name, "is_nan") == 0)
        return snug_net_combine(net, "not_equal", x, x);
    return strcmp(name, "sign") == 0 ? sign(net, x) : snug_net_function(net, name, x);
}
