/* Terms as strided views, and the copies that put their elements in a run. */
#include <stdlib.h>

#include "codegen/network/network.h"

struct term snug_net_whole(struct net_value *value)
{
    struct term x = {.value = value, .shape = value->shape};
    for (int32_t axis = x.shape.rank, step = 1; axis-- > 0; step *= MAX(x.shape.at[axis], 1))
        x.steps[axis] = step;
    return x;
}

int32_t snug_net_offset(const struct term *x, int32_t index)
{
    int32_t offset = x->start;
    for (int32_t axis = x->shape.rank; axis-- > 0 && index; index /= x->shape.at[axis])
        offset += index % x->shape.at[axis] * x->steps[axis];
    return offset;
}

struct term snug_net_transpose(struct term x, struct extents order)
{
    struct term y = x;
    for (int32_t i = 0; i < order.rank && order.rank == x.shape.rank; i++)
        y.shape.at[i] = x.shape.at[order.at[i]], y.steps[i] = x.steps[order.at[i]];
    return y;
}

struct term snug_net_untranspose(struct term x, struct extents order)
{
    struct extents inverse = order;
    for (int32_t i = 0; i < order.rank; i++)
        inverse.at[order.at[i]] = i;
    return snug_net_transpose(x, inverse);
}

struct term snug_net_swap(struct term x, int32_t a, int32_t b)
{
    struct extents order = {x.shape.rank, {0, 1, 2, 3, 4, 5, 6, 7}};
    if (MIN(a, b) >= 0 && MAX(a, b) < order.rank)
        order.at[a] = b, order.at[b] = a;
    return snug_net_transpose(x, order);
}

/* From the inside out, each new axis takes its turns from a run of old axes that lie end to end. */
static bool view_as(const struct term *x, struct term *y)
{
    int32_t old = x->shape.rank, left = 1, step = 1;
    for (int32_t axis = y->shape.rank; axis-- > 0;) {
        int32_t size = y->shape.at[axis];
        while (left % size) {
            if (x->shape.at[--old] == 1)
                continue;
            if (left > 1 && x->steps[old] != step * left)
                return false;
            step = left > 1 ? step : x->steps[old];
            left *= x->shape.at[old];
        }
        y->steps[axis] = step;
        left /= size;
        step *= size;
    }
    return true;
}

struct term snug_net_reshape(struct network *net, struct term x, struct extents shape)
{
    struct term y = {x.value, shape, x.start, {0}};
    if (!is_sound(net) || snug_net_count(shape) != snug_net_count(x.shape) ||
        snug_net_count(shape) > MAX_VALUE_BYTES)
        return snug_net_fail(net, "a tensor does not have the shape that its use needs");
    if (snug_net_same(shape, x.shape))
        return x;
    if (!snug_net_count(shape) || view_as(&x, &y))
        return y;
    return snug_net_reshape(net, snug_net_whole(snug_net_place(net, x)), shape);
}

struct term snug_net_slice(struct network *net, struct term x, int32_t axis, int32_t first,
                           int32_t count, int32_t stride)
{
    int64_t last = first + ((int64_t)count - 1) * stride;
    if (axis < 0 || axis >= x.shape.rank || count < 0 ||
        (count && (MIN(first, last) < 0 || MAX(first, last) >= x.shape.at[axis])))
        return snug_net_fail(net, "it reads outside a tensor");
    x.start += count ? first * x.steps[axis] : 0;
    x.steps[axis] *= count > 1 ? stride : 1;
    x.shape.at[axis] = count;
    return x;
}

struct term snug_net_raise(struct term x, int32_t rank)
{
    struct term y = x;
    int32_t added = MAX(rank - x.shape.rank, 0);
    y.shape.rank += added;
    for (int32_t axis = 0; axis < y.shape.rank; axis++) {
        y.shape.at[axis] = axis < added ? 1 : x.shape.at[axis - added];
        y.steps[axis] = axis < added ? MAX_VALUE_BYTES : x.steps[axis - added];
    }
    return y;
}

struct term snug_net_broadcast(struct network *net, struct term x, struct extents shape)
{
    x = snug_net_raise(x, shape.rank);
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        if (x.shape.at[axis] == 1 && shape.at[axis] != 1)
            x.shape.at[axis] = shape.at[axis], x.steps[axis] = 0;
    }
    return snug_net_same(x.shape, shape) ? x : snug_net_fail(net, "its operands do not broadcast");
}

/* An axis that is broadcast stays behind the one that it follows. Of two with one step, that of
 * size 1 is the inner, as a single channel is. */
struct extents snug_net_order(struct term x)
{
    struct extents order = {x.shape.rank, {0}};
    int64_t keys[MAX_VALUE_RANK];
    for (int32_t axis = 0; axis < order.rank; axis++) {
        int32_t at = axis;
        keys[axis] = x.steps[axis] ? 2 * (int64_t)abs(x.steps[axis]) + (x.shape.at[axis] > 1)
                     : axis        ? keys[axis - 1]
                                   : INT64_MAX;
        for (; at && keys[order.at[at - 1]] < keys[axis]; at--)
            order.at[at] = order.at[at - 1];
        order.at[at] = axis;
    }
    return order;
}

struct extents snug_net_axis_last(struct term x, int32_t axis)
{
    struct extents order = snug_net_order(x);
    for (int32_t i = 0; i + 1 < order.rank; i++)
        if (order.at[i] == axis)
            order.at[i] = order.at[i + 1], order.at[i + 1] = axis;
    return order;
}

static bool is_one_run(const struct term *x)
{
    int64_t step = 1;
    for (int32_t axis = x->shape.rank; axis-- > 0; step *= x->shape.at[axis])
        if (x->shape.at[axis] != 1 && x->steps[axis] != step)
            return false;
    return !x->start && step == x->value->elements;
}

bool snug_net_is_dense(struct term x)
{
    x = snug_net_transpose(x, snug_net_order(x));
    return is_one_run(&x);
}

static bool is_same_view(const struct term *a, const struct term *b)
{
    bool is_same = snug_net_same(a->shape, b->shape) && a->start == b->start;
    for (int32_t axis = 0; is_same && axis < a->shape.rank; axis++)
        is_same = a->shape.at[axis] == 1 || a->steps[axis] == b->steps[axis];
    return is_same;
}

static const union word *gathered(struct network *net, const struct term *x, const union word *from,
                                  int32_t count)
{
    if (!from || is_one_run(x))
        return from;
    union word *to = snug_net_alloc(net, (size_t)count, sizeof *to);
    for (int32_t i = 0; to && i < count; i++)
        to[i] = from[snug_net_offset(x, i)];
    return to;
}

static struct net_node *add_walk(struct network *net, const struct term *x)
{
    int32_t walk[1 + MAX_VALUE_RANK] = {x->start};
    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        walk[1 + axis] = x->shape.at[axis] > 1 ? x->steps[axis] : 0;
    struct net_node *node =
        NODE(net, "walk", x->value, snug_net_list(net, walk, 1 + x->shape.rank));
    struct term image = snug_net_transpose(snug_net_whole(x->value), EXTENTS(0, 2, 3, 1));
    if (image.shape.rank == 4 && is_same_view(&image, x))
        snug_net_set(net, node, "interleaves_planes", 1);
    return node;
}

struct net_value *snug_net_place(struct network *net, struct term x)
{
    if (!x.value || !is_sound(net))
        return x.value ? &net->nothing : NULL;
    if (is_one_run(&x) && snug_net_same(x.shape, x.value->shape))
        return x.value;
    FOR_EACH (struct net_node *const, copy, x.value->copies)
        if (is_same_view(&(*copy)->view, &x))
            return (*copy)->outputs[0];
    struct net_value *value = snug_net_value_like(net, x.value, x.shape);
    if (x.value->data && is_sound(net)) {
        value->data = gathered(net, &x, x.value->data, value->elements);
        value->quanta = gathered(net, &x, x.value->quanta, value->elements);
        return is_sound(net) ? value : &net->nothing;
    }
    struct net_node *node = is_one_run(&x) ? NODE(net, "reshape", x.value) : add_walk(net, &x);
    node->view = x;
    value = snug_net_give(net, node, value).value;
    NET_PUSH(net, x.value->copies, node);
    return value;
}

struct net_value *snug_net_place_as(struct network *net, struct term x, struct extents order)
{
    return x.value ? snug_net_place(net, snug_net_transpose(snug_net_raise(x, order.rank), order))
                   : NULL;
}
