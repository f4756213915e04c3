/* Normalisations and dropout. */
#include "codegen/network/network.h"

/* The kernel takes a matrix, and its rows or its columns as the groups. So the axes go to the
 * inside, or else all others do. Its second output has the means and then the variances. */
static struct term normalise(struct network *net, struct term x, unsigned axes, bool by_columns,
                             double epsilon, struct term *moments)
{
    struct extents own = snug_net_order(x), order = {0};
    int32_t count = 1;
    for (int inside = 0; inside < 2; inside++)
        for (int32_t i = 0; i < own.rank; i++)
            if ((int)(axes >> own.at[i] & 1) == (inside != by_columns))
                order.at[order.rank++] = own.at[i];
    struct net_value *input = snug_net_place_as(net, x, order);
    for (int32_t axis = 0; is_sound(net) && axis < x.shape.rank; axis++)
        count *= axes >> axis & 1 ? MAX(x.shape.at[axis], 1) : 1;
    struct net_node *node = NODE(net, "normalise", input);
    snug_net_set(net, node, "count", count);
    snug_net_set(net, node, "by_columns", by_columns);
    snug_net_set(net, node, "epsilon", epsilon);
    struct term y = snug_net_give(net, node, snug_net_value(net, ELEMENT_FLOAT32, input->shape));
    if (net->training)
        *moments = snug_net_give(
            net, node, snug_net_value(net, ELEMENT_FLOAT32, EXTENTS(2, input->elements / count)));
    return snug_net_untranspose(y, order);
}

struct term snug_net_normalise(struct network *net, struct term x, unsigned axes, double epsilon)
{
    struct term moments;
    return normalise(net, x, axes, false, epsilon, &moments);
}

static void follow(struct network *net, struct term running, struct term moments, int32_t row,
                   double momentum)
{
    if (!running.value->weight) {
        snug_net_fail(net, "its running statistics must be stored in the model");
        return;
    }
    struct net_value *latest = snug_net_place(net, snug_net_slice(net, moments, 0, row, 1, 1));
    struct net_node *node = NODE(net, "follow", latest, running.value);
    snug_net_set(net, node, "momentum", momentum);
    snug_net_give(net, node, running.value);
}

struct term snug_net_batch_norm(struct network *net, struct term x, const struct batch_norm *norm)
{
    struct extents along = {x.shape.rank, {1, 1, 1, 1, 1, 1, 1, 1}};
    along.at[norm->axis] = x.shape.at[norm->axis];
    struct term scale = snug_net_reshape(net, norm->scale, along),
                shift = snug_net_reshape(net, norm->shift, along);
    if (scale.value->weight && scale.value->weight->is_trained) {
        struct term moments = NO_TERM;
        if (net->training->parts > 1)
            return snug_net_fail(net, "its statistics need the whole batch at once");
        x = normalise(net, x, ~(1U << norm->axis), true, norm->epsilon, &moments);
        follow(net, norm->mean, moments, 0, norm->momentum);
        follow(net, norm->variance, moments, 1, norm->momentum);
    } else {
        struct term variance =
            snug_net_apply(net, "add", snug_net_reshape(net, norm->variance, along), norm->epsilon);
        scale = net_multiply(net, scale, snug_net_function(net, "rsqrt", variance));
        shift =
            snug_net_combine(net, "subtract", shift,
                             net_multiply(net, snug_net_reshape(net, norm->mean, along), scale));
    }
    return net_add(net, net_multiply(net, x, scale), shift);
}

/* The batch stays outermost, so that its parts draw the masks that the whole would. */
struct term snug_net_dropout(struct network *net, struct term x, double rate)
{
    if (!net->training || rate <= 0)
        return x;
    struct extents order = snug_net_order(x);
    for (int32_t i = order.rank - 1; i > 0; i--)
        if (!order.at[i])
            order.at[i] = order.at[i - 1], order.at[i - 1] = 0;
    struct net_value *input = snug_net_place_as(net, x, order);
    uint32_t seed = 0;
    for (const char *at = net->name; *at; at++)
        seed = seed * 31 + (unsigned char)*at;
    struct net_node *node = NODE(net, "dropout", input, net->progress);
    snug_net_set(net, node, "rate", rate);
    snug_net_set(net, node, "seed", seed >> 1);
    return snug_net_untranspose(
        snug_net_give(net, node, snug_net_value(net, ELEMENT_FLOAT32, input->shape)), order);
}
