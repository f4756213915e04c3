/* Convolutions, pools and products, in the layouts that their kernels take. */
#include <stdlib.h>

#include "codegen/network/network.h"

static const struct extents CHANNELS_LAST = {4, {0, 2, 3, 1}};

static struct term slide(struct network *net, struct net_node *node, const struct net_value *image,
                         int32_t channels, const struct net_window *window)
{
    static const char *const NAMES[][2] = {{"size_h", "size_w"},
                                           {"stride_h", "stride_w"},
                                           {"dilation_h", "dilation_w"},
                                           {"before_h", "before_w"}};
    const int32_t *const settings[] = {window->taps, window->strides, window->dilations,
                                       window->before};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        for (size_t axis = 0; axis < 2; axis++)
            snug_net_set(net, node, NAMES[i][axis], settings[i][axis]);
    snug_net_set(net, node, "explicit", 1);
    struct extents shape =
        EXTENTS(image->shape.at[0], window->outputs[0], window->outputs[1], channels);
    return snug_net_untranspose(snug_net_give(net, node, snug_net_value_like(net, image, shape)),
                                CHANNELS_LAST);
}

/* A convolution leaves out the taps that fall on padding, so a pad of zeros need not be made. */
static struct net_value *unpadded(struct net_value *image, struct net_window *window)
{
    const struct net_node *pad = image->maker;
    if (!has_opcode_of(pad, "pad") || image->shape.rank != 4 || pad->inputs.at[2]->data->integer)
        return image;
    const struct net_value *inner = pad->inputs.at[0];
    if (inner->shape.at[0] != image->shape.at[0] || inner->shape.at[3] != image->shape.at[3])
        return image;
    window->before[0] += pad->inputs.at[1]->data[2].integer;
    window->before[1] += pad->inputs.at[1]->data[4].integer;
    return pad->inputs.at[0];
}

static bool are_real_images(struct network *net, struct term x, struct term filters)
{
    if (x.shape.rank != 4 || filters.shape.rank != 4 || !is_real_term(x))
        snug_net_fail(net, "there are kernels only for floats, along one or two axes");
    return is_sound(net);
}

struct term snug_net_convolve(struct network *net, struct term x, struct term filters,
                              struct term bias, struct net_window window)
{
    if (!are_real_images(net, x, filters))
        return x;
    bool is_depthwise = window.groups > 1 && filters.shape.at[1] == 1;
    struct net_value *image = unpadded(snug_net_place_as(net, x, CHANNELS_LAST), &window);
    struct net_value *weights =
        snug_net_place_as(net, filters, is_depthwise ? EXTENTS(1, 2, 3, 0) : CHANNELS_LAST);
    struct net_node *node = NODE(net, is_depthwise ? "depthwise" : "convolution", image, weights,
                                 snug_net_place(net, bias));
    return slide(net, node, image, filters.shape.at[0], &window);
}

/* Puts zeros between the taps along an axis. */
static struct term dilated(struct network *net, struct term filters, int32_t axis, int32_t dilation)
{
    int32_t before[MAX_VALUE_RANK] = {0}, after[MAX_VALUE_RANK] = {[4] = dilation - 1};
    struct term turned = snug_net_swap(filters, axis, 3);
    struct extents shape = turned.shape;
    if (dilation == 1)
        return filters;
    shape.at[shape.rank++] = 1;
    turned = snug_net_pad(net, snug_net_reshape(net, turned, shape), before, after, 0);
    shape.at[--shape.rank - 1] = (int32_t)MIN((int64_t)shape.at[3] * dilation, INT32_MAX);
    turned = snug_net_slice(net, snug_net_reshape(net, turned, shape), 3, 0,
                            shape.at[3] - dilation + 1, 1);
    return snug_net_swap(turned, axis, 3);
}

/* With strides of 1 it is a plain convolution with the taps reversed. */
struct term snug_net_convolve_transposed(struct network *net, struct term x, struct term filters,
                                         struct term bias, struct net_window window)
{
    bool is_plain = !filters.value->weight; /* A weight would be reversed in every run. */
    if (!are_real_images(net, x, filters))
        return x;
    for (int32_t i = 0; i < 2; i++)
        is_plain &= window.strides[i] == 1 &&
                    window.before[i] <= (int64_t)(window.taps[i] - 1) * window.dilations[i];
    for (int32_t i = 0; i < 2; i++) {
        if (is_plain) {
            filters = snug_net_slice(net, filters, 2 + i, window.taps[i] - 1, window.taps[i], -1);
            window.before[i] = (window.taps[i] - 1) * window.dilations[i] - window.before[i];
        } else {
            filters = dilated(net, filters, 2 + i, window.dilations[i]);
            window.dilations[i] = 1;
        }
    }
    if (is_plain)
        return snug_net_convolve(net, x, filters, bias, window);
    struct net_value *image = snug_net_place_as(net, x, CHANNELS_LAST),
                     *weights = snug_net_place_as(net, filters, CHANNELS_LAST);
    struct net_node *node =
        NODE(net, "transposed_convolution", NULL, weights, image, snug_net_place(net, bias));
    return slide(net, node, image, filters.shape.at[0], &window);
}

struct term snug_net_pool(struct network *net, const char *opcode, struct term x,
                          struct net_window window)
{
    if (x.shape.rank != 4 || window.dilations[0] != 1 || window.dilations[1] != 1)
        return snug_net_fail(
            net, "there are kernels only for pools along one or two axes, with no dilation");
    if (x.value->type == ELEMENT_UINT8)
        return snug_net_cast(
            net, snug_net_pool(net, opcode, snug_net_cast(net, x, ELEMENT_FLOAT32), window),
            ELEMENT_UINT8);
    struct net_value *image = snug_net_place_as(net, x, CHANNELS_LAST);
    return slide(net, NODE(net, opcode, image), image, x.shape.at[1], &window);
}

/* If the vectors were copied from an image to flatten it, the weights are turned instead. */
static void flatten_in_place(struct network *net, struct term *vectors, struct term *weights)
{
    const struct net_node *copy = vectors->value->maker;
    if (!has_opcode_of(copy, "walk") || vectors->shape.rank != 2 ||
        !snug_net_is_dense(copy->view) || !snug_net_is_dense(*vectors) || vectors->steps[1] != 1 ||
        copy->view.shape.at[0] != vectors->shape.at[0] || snug_net_order(copy->view).at[0] != 0)
        return;
    struct extents order = snug_net_order(copy->view), shape = copy->view.shape;
    shape.at[0] = weights->shape.at[0];
    struct term turned = snug_net_transpose(snug_net_reshape(net, *weights, shape), order);
    *weights = snug_net_reshape(net, turned, weights->shape);
    *vectors = snug_net_reshape(net, snug_net_transpose(copy->view, order), vectors->shape);
}

static struct term dense(struct network *net, struct term x, struct term weights, struct term bias)
{
    int32_t units = weights.shape.at[0];
    bool is_own_bias = bias.value && snug_net_count(bias.shape) == units &&
                       bias.shape.rank <= x.shape.rank &&
                       (units == 1 || bias.shape.at[bias.shape.rank - 1] == units);
    flatten_in_place(net, &x, &weights);
    struct extents order = snug_net_axis_last(x, x.shape.rank - 1);
    struct net_value *input = snug_net_place_as(net, x, order),
                     *matrix = snug_net_place(net, weights);
    struct net_node *node =
        NODE(net, "dense", input, matrix,
             is_own_bias ? snug_net_place(net, snug_net_reshape(net, bias, EXTENTS(units))) : NULL);
    struct extents shape = input->shape;
    shape.at[MAX(shape.rank - 1, 0)] = units;
    struct term y = snug_net_untranspose(
        snug_net_give(net, node, snug_net_value(net, ELEMENT_FLOAT32, shape)), order);
    return is_own_bias ? y : net_add(net, y, bias);
}

static struct net_value *place_matrices(struct network *net, struct term x, bool *is_turned)
{
    int32_t last = x.shape.rank - 1;
    *is_turned = abs(x.steps[last]) > abs(x.steps[last - 1]) &&
                 MIN(x.shape.at[last], x.shape.at[last - 1]) > 1;
    return snug_net_place(net, *is_turned ? snug_net_swap(x, last - 1, last) : x);
}

static struct term multiply_matrices(struct network *net, struct term a, struct term b)
{
    int32_t rank = MAX(a.shape.rank, b.shape.rank);
    bool turns[2];
    a = snug_net_raise(a, rank), b = snug_net_raise(b, rank);
    struct extents shape = a.shape;
    for (int32_t axis = 0; axis < rank - 2; axis++)
        shape.at[axis] = MAX(shape.at[axis], b.shape.at[axis]);
    shape.at[rank - 1] = b.shape.at[rank - 1];
    struct net_value *left = place_matrices(net, a, &turns[0]),
                     *right = place_matrices(net, b, &turns[1]);
    struct net_node *node = NODE(net, "matmul", left, right);
    snug_net_set(net, node, "turns_left", turns[0]);
    snug_net_set(net, node, "turns_right", turns[1]);
    return snug_net_give(net, node, snug_net_value(net, ELEMENT_FLOAT32, shape));
}

static struct term without_axis(struct term x, int32_t axis)
{
    for (x.shape.rank -= axis >= 0; axis >= 0 && axis < x.shape.rank; axis++)
        x.shape.at[axis] = x.shape.at[axis + 1], x.steps[axis] = x.steps[axis + 1];
    return x;
}

struct term snug_net_matmul(struct network *net, struct term a, struct term b, struct term bias)
{
    if (!is_sound(net) || !a.shape.rank || !b.shape.rank || !is_real_term(a) || !is_real_term(b))
        return snug_net_fail(net, "its factors must be floats, with an axis or more");
    if (b.shape.rank == 1) {
        struct term y =
            snug_net_matmul(net, a, snug_net_reshape(net, b, EXTENTS(b.shape.at[0], 1)), bias);
        return without_axis(y, y.shape.rank - 1);
    }
    if (b.shape.rank == 2 && (b.value->data || b.value->weight))
        return dense(net, a, snug_net_swap(b, 0, 1), bias);
    struct term y = multiply_matrices(net, snug_net_raise(a, 2), b);
    return net_add(net, a.shape.rank == 1 ? without_axis(y, y.shape.rank - 2) : y, bias);
}
