/* A float TFLite model's operations as formulas, so that it can be trained. */
#include <math.h>

#include "codegen/import/import.h"

static const struct extents CHANNELS_FIRST = {4, {0, 3, 1, 2}};

static struct term in(struct listed_site *it, size_t index)
{
    struct term x = snug_listed_input(it, index);
    return x.value ? x : snug_net_fail(it->net, "it lacks input %zu", index);
}

static struct term load(struct listed_site *it, uint32_t id)
{
    const struct tensor *tensor = &it->graph->tensors.at[id];
    enum element type = snug_element_named(tensor->type);
    union word *data;
    if (!is_constant(it->graph, id) || (type != ELEMENT_FLOAT32 && type != ELEMENT_INT32) ||
        tensor->quantisation.count)
        return snug_net_fail(it->net, "'%.200s' is no constant of float32 or int32", tensor->name);
    struct term x = snug_net_constant(it->net, type, snug_listed_shape(it, id), &data);
    size_t bytes = (size_t)x.value->elements * sizeof *data;
    if (!data || (bytes && (!tensor->data.at || tensor->data.bytes < bytes)))
        return snug_net_fail(it->net, "the elements of '%.200s' are not all in the file",
                             tensor->name);
    if (bytes)
        memcpy(data, tensor->data.at, bytes);
    return snug_net_trains(it->net, tensor->name)
               ? snug_net_weight(it->net, tensor->name, x.shape, x, true)
               : x;
}

static int32_t number_in(struct listed_site *it, size_t input, int32_t index)
{
    struct term list = in(it, input);
    if (list.value->data && !is_real_term(list) && index < list.value->elements)
        return (int32_t)snug_net_read(list, index);
    snug_net_fail(it->net, "input %zu must be a constant list of whole numbers", input);
    return 0;
}

/* To work along the batch would mix its samples, which a batch of another size must not. */
static int32_t axis_of(struct listed_site *it, int32_t axis, int32_t rank)
{
    if (axis < -rank || axis >= rank ||
        (axis % MAX(rank, 1) == 0 && it->net->batch != it->net->own_batch)) {
        snug_net_fail(it->net, "it has no axis %" PRId32 ", or that is the batch", axis);
        return 0;
    }
    return axis < 0 ? axis + rank : axis;
}

static struct term activated(struct listed_site *it, struct term x)
{
    switch (listed_int(it, "activation", FUSED_NONE)) {
    case FUSED_NONE:
        return x;
    case FUSED_UNIT_CLAMP:
        return snug_net_clip(it->net, x, -1, 1);
    case FUSED_RELU:
    case FUSED_RELU6:
        return snug_net_function(
            it->net, listed_int(it, "activation", 0) == FUSED_RELU ? "relu" : "relu6", x);
    default:
        return snug_net_fail(it->net, "its fused activation is not a clamp");
    }
}

static struct net_window window_of(struct listed_site *it, struct extents input, int32_t height,
                                   int32_t width)
{
    struct extents output = listed_output(it);
    bool is_transposed = is_listed_as(it, "transposed_convolution");
    struct net_window window = {{height, width},
                                {listed_int(it, "stride_h", 1), listed_int(it, "stride_w", 1)},
                                {listed_int(it, "dilation_h", 1), listed_int(it, "dilation_w", 1)},
                                .outputs = {output.at[1], output.at[2]},
                                .groups = 1 + is_listed_as(it, "depthwise")};
    for (int i = 0; i < 2 && !listed_int(it, "valid", 0); i++) {
        double places = (is_transposed ? input : output).at[1 + i],
               side = (is_transposed ? output : input).at[1 + i];
        double reach = (window.taps[i] - 1.0) * window.dilations[i] + 1;
        window.before[i] =
            (int32_t)MIN(MAX((places - 1) * window.strides[i] + reach - side, 0) / 2, INT32_MAX);
    }
    return window;
}

static struct term convolution(struct listed_site *it)
{
    bool is_transposed = is_listed_as(it, "transposed_convolution");
    struct term x = in(it, is_transposed ? 2 : 0), filters = in(it, 1),
                bias = snug_listed_input(it, 2 + (size_t)is_transposed);
    struct net_window window = window_of(it, x.shape, filters.shape.at[1], filters.shape.at[2]);
    filters = snug_net_transpose(filters, is_listed_as(it, "depthwise") ? EXTENTS(3, 0, 1, 2)
                                                                        : CHANNELS_FIRST);
    x = (is_transposed ? snug_net_convolve_transposed : snug_net_convolve)(
        it->net, snug_net_transpose(x, CHANNELS_FIRST), filters, bias, window);
    return activated(it, snug_net_untranspose(x, CHANNELS_FIRST));
}

static struct term pool(struct listed_site *it)
{
    struct term x = in(it, 0);
    struct net_window window =
        window_of(it, x.shape, listed_int(it, "size_h", 1), listed_int(it, "size_w", 1));
    x = snug_net_pool(it->net, it->operation->opcode, snug_net_transpose(x, CHANNELS_FIRST),
                      window);
    return activated(it, snug_net_untranspose(x, CHANNELS_FIRST));
}

static struct term dense(struct listed_site *it)
{
    struct term x = in(it, 0), weights = snug_net_swap(in(it, 1), 0, 1);
    int32_t depth = MAX(weights.shape.at[0], 1);
    x = snug_net_reshape(it->net, x, EXTENTS((int32_t)(snug_net_count(x.shape) / depth), depth));
    x = snug_net_matmul(it->net, x, weights, snug_listed_input(it, 2));
    return activated(it, snug_net_reshape(it->net, x, listed_output(it)));
}

static struct term matmul(struct listed_site *it)
{
    struct term factors[] = {in(it, 0), in(it, 1)};
    for (size_t i = 0; i < 2; i++)
        if (listed_int(it, i ? "turns_right" : "turns_left", 0))
            factors[i] =
                snug_net_swap(factors[i], factors[i].shape.rank - 2, factors[i].shape.rank - 1);
    return snug_net_matmul(it->net, factors[0], factors[1], NO_TERM);
}

static struct term arithmetic(struct listed_site *it)
{
    bool squares = is_listed_as(it, "squared_difference");
    struct term x = in(it, 0);
    x = snug_net_combine(it->net, squares ? "subtract" : it->operation->opcode, x, in(it, 1));
    return squares ? snug_net_function(it->net, "square", x) : activated(it, x);
}

static struct term softmax(struct listed_site *it)
{
    struct term x = snug_net_apply(it->net, "multiply", in(it, 0), listed_real(it, "beta", 1));
    return snug_net_softmax(it->net, it->operation->opcode, x, axis_of(it, -1, x.shape.rank));
}

static struct term reshape(struct listed_site *it)
{
    return snug_net_reshape(it->net, in(it, 0), listed_output(it));
}

static struct term reduction(struct listed_site *it)
{
    struct term x = in(it, 0);
    unsigned axes = 0;
    for (int32_t i = 0; i < in(it, 1).value->elements; i++)
        axes |= 1U << axis_of(it, number_in(it, 1, i), x.shape.rank);
    return snug_net_reshape(it->net, snug_net_reduce(it->net, it->operation->opcode, x, axes),
                            listed_output(it));
}

static struct term concatenate(struct listed_site *it)
{
    term_vec parts = {0};
    for (size_t i = 0; i < it->op->inputs.count; i++) {
        struct term part = in(it, i);
        if (is_listed_as(it, "stack")) {
            struct extents shape = listed_output(it);
            shape.at[axis_of(it, listed_int(it, "axis", 0), shape.rank)] = 1;
            part = snug_net_reshape(it->net, part, shape);
        }
        NET_PUSH(it->net, parts, part);
    }
    return activated(it,
                     snug_net_join(it->net, parts.at, parts.count,
                                   axis_of(it, listed_int(it, "axis", 0), listed_output(it).rank)));
}

static struct term split(struct listed_site *it)
{
    bool is_even = is_listed_as(it, "split"), drops_axis = is_listed_as(it, "unstack");
    struct term x = in(it, is_even);
    int32_t axis = drops_axis ? listed_int(it, "axis", 0) : number_in(it, is_even ? 0 : 2, 0),
            first = 0;
    axis = axis_of(it, axis, x.shape.rank);
    FOR_EACH (const uint32_t, output, it->op->outputs) {
        if (*output == SNUG_NONE)
            return snug_net_fail(it->net, "it lacks an output");
        struct extents shape = snug_listed_shape(it, *output);
        int32_t length = drops_axis ? 1 : shape.at[axis];
        it->terms[*output] =
            snug_net_reshape(it->net, snug_net_slice(it->net, x, axis, first, length, 1), shape);
        first += is_sound(it->net) ? length : 0;
    }
    return it->terms[it->op->outputs.at[0]];
}

/* The output's shape tells where each axis ends. */
static struct term slice(struct listed_site *it)
{
    struct term x = in(it, 0);
    struct extents shape = listed_output(it);
    unsigned whole = (unsigned)listed_int(it, "begin_mask", 0),
             dropped = (unsigned)listed_int(it, "shrink_mask", 0);
    if (listed_int(it, "ellipsis_mask", 0) || listed_int(it, "new_axis_mask", 0))
        return snug_net_fail(it->net, "an ellipsis or a new axis is not supported");
    for (int32_t axis = 0, kept = 0; axis < MIN(in(it, 1).value->elements, x.shape.rank); axis++) {
        int32_t stride = is_listed_as(it, "slice") ? 1 : number_in(it, 3, axis),
                size = x.shape.at[axis];
        int32_t start = whole >> axis & 1 ? -(stride < 0) : number_in(it, 1, axis);
        int32_t count = dropped >> axis & 1 ? 1 : shape.at[kept++];
        start = MIN(MAX(start < 0 ? start + size : start, 0), size - 1);
        x = snug_net_slice(it->net, x,
                           start || count != size ? axis_of(it, axis, x.shape.rank) : axis, start,
                           count, stride);
    }
    return snug_net_reshape(it->net, x, shape);
}

static struct term places_along(struct listed_site *it, int32_t axis, bool blends)
{
    struct resize_rule rule = {blends, listed_int(it, "align_corners", 0),
                               listed_int(it, "half_pixel", 0)};
    return snug_net_positions(it->net, in(it, 0).shape.at[axis], listed_output(it).at[axis], rule);
}

static struct term resize(struct listed_site *it)
{
    bool blends = is_listed_as(it, "resize_bilinear");
    struct term rows = places_along(it, 1, blends), columns = places_along(it, 2, blends);
    struct term image = snug_net_transpose(in(it, 0), CHANNELS_FIRST);
    return snug_net_untranspose(snug_net_resize(it->net, image, rows, columns, blends),
                                CHANNELS_FIRST);
}

static struct term pad(struct listed_site *it)
{
    struct term x = in(it, 0), filler = snug_listed_input(it, 2);
    int32_t before[MAX_VALUE_RANK], after[MAX_VALUE_RANK];
    for (int32_t axis = 0; axis < x.shape.rank; axis++)
        before[axis] = number_in(it, 1, 2 * axis), after[axis] = number_in(it, 1, 2 * axis + 1);
    if (filler.value && (!filler.value->data || !filler.value->elements))
        return snug_net_fail(it->net, "the value to fill with must be a constant");
    return snug_net_pad(it->net, x, before, after, filler.value ? snug_net_read(filler, 0) : 0);
}

static struct term transpose(struct listed_site *it)
{
    struct term x = in(it, 0);
    struct extents order = x.shape;
    unsigned seen = 0;
    for (int32_t i = 0; i < order.rank; i++)
        seen |= 1U << (order.at[i] = !i && !number_in(it, 1, 0)
                                         ? 0
                                         : axis_of(it, number_in(it, 1, i), order.rank));
    return seen + 1 == 1U << order.rank ? snug_net_transpose(x, order)
                                        : snug_net_fail(it->net, "it names an axis twice");
}

static struct term gather(struct listed_site *it)
{
    struct term x = in(it, 0);
    int32_t axis = listed_int(it, "axis", 0);
    if (listed_int(it, "batch_axes", 0))
        return snug_net_fail(it->net, "there is no backward rule for it with batch axes");
    return snug_net_gather(
        it->net, x, in(it, 1),
        axis || !(x.value->data || x.value->weight) ? axis_of(it, axis, x.shape.rank) : 0);
}

static struct term function(struct listed_site *it)
{
    if (is_listed_as(it, "leaky_relu"))
        return snug_net_leak(it->net, in(it, 0), listed_real(it, "alpha", 0));
    return snug_net_function(
        it->net, listed_int(it, "approximate", 0) ? "gelu_by_tanh" : it->operation->opcode,
        in(it, 0));
}

static const struct listed_rule RULES[] = {{"convolution", convolution},
                                           {"depthwise", convolution},
                                           {"transposed_convolution", convolution},
                                           {"max_pool", pool},
                                           {"average_pool", pool},
                                           {"dense", dense},
                                           {"matmul", matmul},
                                           {"add", arithmetic},
                                           {"subtract", arithmetic},
                                           {"multiply", arithmetic},
                                           {"divide", arithmetic},
                                           {"maximum", arithmetic},
                                           {"minimum", arithmetic},
                                           {"prelu", arithmetic},
                                           {"squared_difference", arithmetic},
                                           {"softmax", softmax},
                                           {"log_softmax", softmax},
                                           {"reshape", reshape},
                                           {"mean", reduction},
                                           {"sum", reduction},
                                           {"reduce_max", reduction},
                                           {"reduce_min", reduction},
                                           {"concatenate", concatenate},
                                           {"stack", concatenate},
                                           {"split", split},
                                           {"split_unevenly", split},
                                           {"unstack", split},
                                           {"slice", slice},
                                           {"strided_slice", slice},
                                           {"resize_bilinear", resize},
                                           {"resize_nearest", resize},
                                           {"pad", pad},
                                           {"transpose", transpose},
                                           {"gather", gather},
                                           {NULL, function}};

void snug_import_tflite(struct network *net, const snug_model *model)
{
    snug_model forward = {.pool = *net->pool};
    struct listed_site site = {.net = net, .graph = model->forward, .load = load};
    struct operation *operations = snug_net_alloc(net, site.graph->ops.count, sizeof *operations);
    snug_borrow_model(&forward, model);
    forward.graph = model->forward;
    if (operations && snug_net_keep(net, model->forward_format->list_operations(
                                             net->pool, &forward, operations, net->err)))
        snug_import_listed(&site, operations, RULES);
}
