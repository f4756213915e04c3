/* Convolutions and pools. */
#include "formats/onnx/operators/rules.h"

struct onnx_window {
    struct list kernel, strides, dilations, pads;
    const struct fact *weights; /* NULL for a pool. */
    bool is_same, is_valid;
};

static struct onnx_window window_of(struct rule *rule, const struct fact *weights)
{
    return (struct onnx_window){snug_list(rule, "kernel_shape", SIZE_MAX),
                                snug_list(rule, "strides", SIZE_MAX),
                                snug_list(rule, "dilations", SIZE_MAX),
                                snug_list(rule, "pads", SIZE_MAX),
                                weights,
                                snug_says(rule, "auto_pad", "SAME_UPPER") ||
                                    snug_says(rule, "auto_pad", "SAME_LOWER"),
                                snug_says(rule, "auto_pad", "VALID")};
}

static int64_t dilated_size(struct rule *rule, const struct onnx_window *window, uint32_t axis)
{
    int64_t size = window->weights
                       ? window->weights->dims[snug_axis(rule, axis + 2, window->weights->rank)]
                       : nth(window->kernel, axis, 0);
    if (size < 1 && window->weights && rule->has_bounds)
        size = 1;
    if (size < 1)
        snug_rule_fail(rule, "its window has no size along axis %" PRIu32, axis + 2);
    return times(size - 1, nth(window->dilations, axis, 1)) + 1;
}

static int64_t padding_of(const struct onnx_window *window, uint32_t axis, uint32_t count)
{
    return window->is_valid ? 0 : nth(window->pads, axis, 0) + nth(window->pads, count + axis, 0);
}

/* Replaces `count` extents by the number of windows along each. */
static void slide(struct rule *rule, const struct onnx_window *window, int64_t *dims,
                  uint32_t count)
{
    bool rounds_up = snug_int(rule, "ceil_mode", 0);
    for (uint32_t i = 0; i < count; i++) {
        int64_t stride = nth(window->strides, i, 1),
                slack = dims[i] + padding_of(window, i, count) - dilated_size(rule, window, i);
        int64_t last = snug_quotient(
            rule, window->is_same ? dims[i] - 1 : slack + (rounds_up ? stride - 1 : 0), stride);
        /* Where a pool's window overhangs the input, ONNX Runtime rounds towards zero. */
        if (slack < 0 && !window->weights && !window->is_same && !rounds_up)
            last = -snug_quotient(rule, -slack, stride);
        /* No window starts in the padding at the end. Runtimes did this before the standard said
         * so. */
        last -= rounds_up && !window->is_same &&
                times(last, stride) >= dims[i] + nth(window->pads, i, 0);
        dims[i] = clamped(last + 1);
    }
}

static uint32_t spatial_rank(struct rule *rule)
{
    return snug_axis(rule, -2, snug_in(rule, 0)->rank);
}

enum {
    PLAIN,
    TO_INT32,
    QUANTISED,
    CHANNELS_LAST
};

static uint32_t first_spatial_axis(const struct rule *rule)
{
    return snug_int(rule, "channels_last", rule->op->variant == CHANNELS_LAST) ? 1 : 2;
}

static void convolve(struct rule *rule)
{
    size_t input = rule->op->variant == QUANTISED ? 3 : 1;
    const struct fact *weights = snug_in(rule, input);
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    struct onnx_window window = window_of(rule, snug_other_bound(rule, input));
    uint32_t first = first_spatial_axis(rule), count = spatial_rank(rule);
    int64_t *channels = &out->dims[first == 1 ? count + 1 : 1];
    slide(rule, &window, out->dims + first, count);
    snug_agree(rule, *channels, times(weights->dims[1], snug_int(rule, "group", 1)));
    *channels = weights->dims[0];
    out->type = rule->op->variant == TO_INT32    ? ONNX_INT32
                : rule->op->variant == QUANTISED ? snug_in(rule, 7)->type
                                                 : out->type;
    rule->flops = 2 * (double)count_of(out) * (double)product_of(weights, 1, weights->rank);
}

static void transposed_extents(struct rule *rule, const struct onnx_window *window)
{
    struct list given = snug_list(rule, "output_shape", SIZE_MAX),
                extra = snug_list(rule, "output_padding", SIZE_MAX);
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    uint32_t count = spatial_rank(rule);
    for (uint32_t i = 0; i < count; i++) {
        int64_t *dim = &out->dims[i + 2], stride = nth(window->strides, i, 1);
        int64_t full = times(*dim - 1, stride) + nth(extra, i, 0) + dilated_size(rule, window, i);
        *dim = clamped(given.count >= count ? nth(given, given.count - count + i, 0)
                       : window->is_same    ? times(*dim, stride)
                                            : full - padding_of(window, i, count));
    }
}

static void convolve_transposed(struct rule *rule)
{
    const struct fact *weights = snug_in(rule, 1);
    struct onnx_window window = window_of(rule, weights);
    transposed_extents(rule, &window);
    rule->out->dims[1] = clamped(times(weights->dims[1], snug_int(rule, "group", 1)));
    rule->flops =
        2 * (double)count_of(snug_in(rule, 0)) * (double)product_of(weights, 1, weights->rank);
}

static void unpool(struct rule *rule)
{
    struct onnx_window window = window_of(rule, NULL);
    if (has(rule, 2))
        snug_out_from_list(rule, 0, snug_in(rule, 0)->type, snug_lengths(rule, NULL, 2));
    else
        transposed_extents(rule, &window);
}

static void pool(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    struct onnx_window window = window_of(rule, NULL);
    slide(rule, &window, out->dims + first_spatial_axis(rule), spatial_rank(rule));
    snug_out_like(rule, 1, out)->type = ONNX_INT64;
    rule->flops = (double)count_of(out);
    for (size_t i = 0; i < MIN(window.kernel.count, ONNX_MAX_RANK); i++)
        rule->flops *= (double)MAX(nth(window.kernel, i, 1), 0);
}

static void pool_all(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    rule->flops = (double)count_of(out);
    for (uint32_t i = 0, count = spatial_rank(rule); i < count; i++)
        out->dims[first_spatial_axis(rule) + i] = 1;
}

static void columns_to_image(struct rule *rule)
{
    struct list image = snug_lengths(rule, NULL, 1), block = snug_list(rule, NULL, 2);
    int64_t area = 1;
    for (size_t i = 0; i < block.count; i++)
        area = times(area, nth(block, i, 1));
    struct fact *out = SHAPE(rule, 0, snug_in(rule, 0)->type, snug_dim(rule, 0, 0),
                             snug_quotient(rule, snug_dim(rule, 0, 1), area));
    for (size_t i = 0; i < image.count; i++)
        snug_add_dim(rule, out, nth(image, i, 0));
}

static void convolve_with_state(struct rule *rule)
{
    const struct fact *in = snug_out_like(rule, 0, snug_in(rule, 0));
    int64_t taps = snug_dim(rule, 1, 2);
    SHAPE(rule, 1, in->type, snug_dim(rule, 0, 0), snug_dim(rule, 0, 1),
          times(taps - 1, snug_int(rule, "dilation", 1)));
    rule->flops = 2 * (double)count_of(in) * (double)taps;
}

const struct onnx_op snug_onnx_windows[] = {
    {"Conv", convolve, KIND_CONVOLUTION, 0, PLAIN},
    {"DeformConv", convolve, KIND_UNKNOWN, 0, PLAIN},
    {MICROSOFT "FusedConv", convolve, KIND_UNKNOWN, 0, PLAIN},
    {"ConvInteger", convolve, KIND_DISCRETE, 0, TO_INT32},
    {"QLinearConv", convolve, KIND_DISCRETE, 0, QUANTISED},
    {MICROSOFT "QLinearConv", convolve, KIND_DISCRETE, 0, QUANTISED},
    {"ConvTranspose", convolve_transposed, KIND_CONVOLUTION, 0, 0},
    {"CausalConvWithState", convolve_with_state, KIND_UNKNOWN, 0, 0},
    {"MaxPool", pool, KIND_MAX_POOL, 0, 0},
    {MICROSOFT "NhwcMaxPool", pool, KIND_DISCRETE, 0, CHANNELS_LAST},
    {"AveragePool", pool, KIND_AVERAGE_POOL, 0, 0},
    {"LpPool", pool, KIND_REDUCE, 0, 0},
    {MICROSOFT "QLinearAveragePool", pool, KIND_DISCRETE, 0, 0},
    {"GlobalMaxPool", pool_all, KIND_MAX_POOL, 0, 0},
    {"GlobalAveragePool", pool_all, KIND_AVERAGE_POOL, 0, 0},
    {"GlobalLpPool", pool_all, KIND_REDUCE, 0, 0},
    {MICROSOFT "QLinearGlobalAveragePool", pool_all, KIND_DISCRETE, 0, 0},
    {"MaxUnpool", unpool, KIND_GATHER, NO_FLOPS, 0},
    {"Col2Im", columns_to_image, KIND_SUM, 0, 0},
    {0}};
