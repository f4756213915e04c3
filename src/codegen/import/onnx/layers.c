/* Convolutions, pools, resizes, products and normalisations. */
#include <math.h>

#include "codegen/import/onnx/site.h"

/* A sequence is an image of one row. */
static struct term as_image(struct onnx_site *it, struct term x)
{
    const int32_t *shape = x.shape.at;
    return x.shape.rank == 3
               ? snug_net_reshape(it->net, x, EXTENTS(shape[0], shape[1], 1, shape[2]))
               : x;
}

static struct term as_given(struct onnx_site *it, struct term y)
{
    const int32_t *shape = y.shape.at;
    return in(it, 0).shape.rank == 3
               ? snug_net_reshape(it->net, y, EXTENTS(shape[0], shape[1], shape[3]))
               : y;
}

/* `after` receives the margins at the ends. `filters` may be NO_TERM. */
static struct net_window window_of(struct onnx_site *it, struct term filters, bool is_transposed,
                                   int32_t after[2])
{
    struct net_window window = {{1, 1}, {1, 1}, {1, 1}, {0, 0}, {1, 1}, int_of(it, "group", 1)};
    struct extents input = in(it, 0).shape, output = snug_onnx_output_shape(it, 0);
    struct numbers pads = snug_onnx_numbers(it, "pads", SIZE_MAX);
    const char *padding = text_of(it, "auto_pad", "");
    bool is_fitted =
        strncmp(padding, "SAME", 4) == 0 || (is_transposed && attribute_of(it, "output_shape"));
    int32_t count = input.rank - 2;
    after[0] = after[1] = 0;
    if (count < 1 || count > 2 || window.groups < 1)
        snug_net_fail(it->net, "there are kernels only for windows along one or two axes");
    for (int32_t i = 0, at = 2 - count; is_sound(it->net) && i < count; i++, at++) {
        window.taps[at] = filters.value
                              ? filters.shape.at[2 + i]
                              : listed_at(snug_onnx_numbers(it, "kernel_shape", SIZE_MAX), i, 1);
        window.strides[at] = listed_at(snug_onnx_numbers(it, "strides", SIZE_MAX), i, 1);
        window.dilations[at] = listed_at(snug_onnx_numbers(it, "dilations", SIZE_MAX), i, 1);
        window.outputs[at] = output.at[2 + i];
        int64_t total = ((is_transposed ? input : output).at[2 + i] - 1LL) * window.strides[at] +
                        (window.taps[at] - 1LL) * window.dilations[at] + 1 +
                        listed_at(snug_onnx_numbers(it, "output_padding", SIZE_MAX), i, 0) -
                        (is_transposed ? output : input).at[2 + i];
        bool is_padded = !is_text(padding, "VALID");
        total = MAX(total, 0);
        window.before[at] = is_fitted ? saturated((total + !is_text(padding, "SAME_UPPER")) / 2)
                                      : is_padded * listed_at(pads, i, 0);
        after[at] = is_fitted ? saturated(total - window.before[at])
                              : is_padded * listed_at(pads, count + i, 0);
    }
    return window;
}

static struct term convolution(struct onnx_site *it)
{
    int32_t after[2];
    struct net_window window = window_of(it, in(it, 1), false, after);
    struct term x = as_image(it, in(it, 0));
    return as_given(
        it, snug_net_convolve(it->net, x, as_image(it, in(it, 1)), optional_in(it, 2), window));
}

/* Its filters have their inputs first, and then the outputs of a group. */
static struct term transposed_convolution(struct onnx_site *it)
{
    int32_t after[2];
    struct net_window window = window_of(it, in(it, 1), true, after);
    struct term x = as_image(it, in(it, 0)), filters = as_image(it, in(it, 1));
    struct extents own = filters.shape;
    int32_t groups = MAX(window.groups, 1), inputs = own.at[0] / groups;
    filters =
        snug_net_swap(snug_net_reshape(it->net, filters,
                                       EXTENTS(groups, inputs, own.at[1], own.at[2], own.at[3])),
                      1, 2);
    filters = snug_net_reshape(
        it->net, filters,
        EXTENTS(saturated((int64_t)groups * own.at[1]), inputs, own.at[2], own.at[3]));
    return as_given(it,
                    snug_net_convolve_transposed(it->net, x, filters, optional_in(it, 2), window));
}

static struct term pool(struct onnx_site *it)
{
    int32_t after[4] = {0}, before[4] = {0};
    struct net_window window = window_of(it, NO_TERM, false, after + 2);
    struct term x = as_image(it, in(it, 0));
    if (int_of(it, "count_include_pad", 0) && is_sound(it->net)) {
        memcpy(before + 2, window.before, sizeof window.before);
        x = snug_net_pad(it->net, x, before, after, 0);
        window.before[0] = window.before[1] = 0;
    }
    return as_given(it, snug_net_pool(it->net, it->opcode, x, window));
}

static double source_of(const char *mode, double index, double scale, int32_t size, int32_t count)
{
    if (is_text(mode, "asymmetric"))
        return index / scale;
    if (is_text(mode, "align_corners"))
        return count > 1 ? index * (size - 1) / (count - 1) : 0;
    if (is_text(mode, "tf_half_pixel_for_nn"))
        return (index + 0.5) / scale;
    if (is_text(mode, "half_pixel_symmetric"))
        return size / 2.0 * (1 - count / (scale * size)) + (index + 0.5) / scale - 0.5;
    if (is_text(mode, "pytorch_half_pixel"))
        return count > 1 ? (index + 0.5) / scale - 0.5 : 0;
    return is_text(mode, "half_pixel") ? (index + 0.5) / scale - 0.5 : (double)NAN;
}

/* The scale that the node states for an axis, or else that of the sizes. */
static double scale_of(struct onnx_site *it, int32_t axis, double of_sizes)
{
    const struct attribute *listed = attribute_of(it, "scales");
    if (listed && (size_t)axis < listed->reals.count)
        return listed->reals.at[axis].real;
    struct term scales = optional_in(it, opset_of(it) < 11 ? 1 : 2);
    struct numbers axes = snug_onnx_numbers(it, "axes", SIZE_MAX);
    for (int32_t i = 0; scales.value && scales.value->data && i < snug_net_count(scales.shape); i++)
        if (listed_at(axes, i, i) == axis || listed_at(axes, i, i) == axis - in(it, 0).shape.rank)
            return snug_net_read(scales, i);
    return of_sizes;
}

static struct term places_along(struct onnx_site *it, int32_t axis, bool blends)
{
    bool is_old = opset_of(it) < 11;
    int32_t size = axis > 1 ? in(it, 0).shape.at[axis] : 1,
            count = axis > 1 ? snug_onnx_output_shape(it, 0).at[axis] : 1;
    double scale = axis > 1 ? scale_of(it, axis, (double)count / size) : 1;
    const char *mode =
        text_of(it, "coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel");
    const char *rounding = text_of(it, "nearest_mode",
                                   !is_old     ? "round_prefer_floor"
                                   : scale < 1 ? "ceil"
                                               : "floor");
    union word *data;
    struct term places = snug_net_constant(it->net, ELEMENT_FLOAT32, EXTENTS(count), &data);
    for (int32_t i = 0; data && i < count; i++) {
        double place =
            (float)source_of(mode, i, scale, size, count); /* A runtime's floats decide the ties. */
        if (isnan(place))
            return snug_net_fail(it->net, "there is no kernel for it with the coordinates '%.40s'",
                                 mode);
        place = blends                                   ? place
                : is_text(rounding, "floor")             ? floor(place)
                : is_text(rounding, "ceil")              ? ceil(place)
                : is_text(rounding, "round_prefer_ceil") ? floor(place + 0.5)
                                                         : ceil(place - 0.5);
        data[i].real = (float)fmin(fmax(place, 0), size - 1);
    }
    return places;
}

static struct term resize(struct onnx_site *it)
{
    const char *mode = text_of(it, "mode", "nearest");
    struct term x = in(it, 0);
    bool blends = !is_text(mode, "nearest");
    snug_onnx_refuse(it, "antialias");
    if (is_text(mode, "cubic") ||
        !is_text(text_of(it, "keep_aspect_ratio_policy", "stretch"), "stretch") || x.shape.rank < 3)
        return snug_net_fail(
            it->net,
            "there are kernels only to stretch an image, by its nearest pixels or linearly");
    struct term rows = places_along(it, x.shape.rank - 2, blends),
                columns = places_along(it, x.shape.rank - 1, blends);
    return as_given(it, snug_net_resize(it->net, as_image(it, x), rows, columns, blends));
}

static struct term matmul(struct onnx_site *it)
{
    return snug_net_matmul(it->net, in(it, 0), in(it, 1), NO_TERM);
}

static struct term gemm(struct onnx_site *it)
{
    struct network *net = it->net;
    struct term a = snug_net_swap(in(it, 0), 0, int_of(it, "transA", 0) != 0),
                b = snug_net_swap(in(it, 1), 0, int_of(it, "transB", 0) != 0);
    struct term bias = optional_in(it, 2).value
                           ? snug_net_apply(net, "multiply", in(it, 2), real_of(it, "beta", 1))
                           : NO_TERM;
    double alpha = real_of(it, "alpha", 1);
    return alpha == 1 ? snug_net_matmul(net, a, b, bias)
                      : net_add(net,
                                snug_net_apply(net, "multiply", snug_net_matmul(net, a, b, NO_TERM),
                                               alpha),
                                bias);
}

static struct term batch_norm(struct onnx_site *it)
{
    struct batch_norm norm = {in(it, 1),
                              in(it, 2),
                              in(it, 3),
                              in(it, 4),
                              snug_onnx_axis(it, 1),
                              real_of(it, "epsilon", 1e-5),
                              real_of(it, "momentum", 0.9)};
    if (!is_sound(it->net))
        return in(it, 0);
    if (norm.scale.value->weight) {
        norm.mean = snug_net_weight(it->net, it->action->inputs.at[3]->name, norm.mean.shape,
                                    norm.mean, false);
        norm.variance = snug_net_weight(it->net, it->action->inputs.at[4]->name,
                                        norm.variance.shape, norm.variance, false);
    } else if (!it->net->training) {
        snug_onnx_refuse(it, "training_mode");
    }
    return snug_net_batch_norm(it->net, in(it, 0), &norm);
}

static struct term layer_norm(struct onnx_site *it)
{
    struct network *net = it->net;
    unsigned axes = ~0U << snug_onnx_axis(it, int_of(it, "axis", -1));
    double epsilon = real_of(it, "epsilon", 1e-5);
    struct term x = in(it, 0);
    if (it->opcode) { /* By the root mean square. */
        struct term mean = snug_net_reduce(net, "mean", snug_net_power(net, x, 2), axes);
        x = net_multiply(
            net, x, snug_net_function(net, "rsqrt", snug_net_apply(net, "add", mean, epsilon)));
    } else {
        x = snug_net_normalise(net, x, axes, epsilon);
    }
    return net_add(net, net_multiply(net, x, in(it, 1)), optional_in(it, 2));
}

/* An instance normalisation has a group for each channel. */
static struct term group_norm(struct onnx_site *it)
{
    struct network *net = it->net;
    struct term x = in(it, 0);
    int32_t channels = x.shape.at[snug_onnx_axis(it, 1)],
            groups = MAX(int_of(it, "num_groups", channels), 1);
    struct extents grouped = EXTENTS(x.shape.at[0], groups, channels / groups),
                   along = EXTENTS(groups, channels / groups, 1);
    if (!is_sound(net) || !snug_net_count(x.shape))
        return x;
    grouped.at[grouped.rank++] = saturated(snug_net_count(x.shape) / x.shape.at[0] / channels);
    along.at[1] = snug_net_count(in(it, 1).shape) == channels
                      ? along.at[1]
                      : 1; /* Until opset 21, one for each group. */
    struct term y = snug_net_normalise(net, snug_net_reshape(net, x, grouped), ~3U,
                                       real_of(it, "epsilon", 1e-5));
    y = net_multiply(net, y, snug_net_reshape(net, in(it, 1), along));
    return snug_net_reshape(net, net_add(net, y, snug_net_reshape(net, in(it, 2), along)), x.shape);
}

const struct onnx_import snug_onnx_layer_imports[] = {
    {"Conv", convolution, NULL},
    {"ConvTranspose", transposed_convolution, NULL},
    {"MaxPool", pool, "max_pool"},
    {"AveragePool", pool, "average_pool"},
    {"Resize", resize, NULL},
    {"Upsample", resize, NULL},
    {"MatMul", matmul, NULL},
    {"Gemm", gemm, NULL},
    {"BatchNormalization", batch_norm, NULL},
    {"LayerNormalization", layer_norm, NULL},
    {"RMSNormalization", layer_norm, "root"},
    {"SimplifiedLayerNormalization", layer_norm, "root"},
    {"InstanceNormalization", group_norm, NULL},
    {"GroupNormalization", group_norm, NULL},
    {0}};
