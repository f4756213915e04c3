/* Chooses the kernel for a layer of int8, and counts its work. */
#include "codegen/kernels/convolution_int8.h"
#include "codegen/kernels/dense_by_rows_int8.h"
#include "codegen/kernels/depthwise_int8.h"
#include "codegen/kernels/pointwise_int8.h"
#include "codegen/kernels/transposed_int8.h"
#include "codegen/lower/packing.h"

DEFINE_KERNEL(convolution_int8, 3);
DEFINE_KERNEL(dense_by_rows_int8, 3);
DEFINE_KERNEL(depthwise_int8, 3);
DEFINE_KERNEL(pointwise_int8, 2);
DEFINE_KERNEL(transposed_int8, 2);

enum {
    PATCH_BYTES = 96 /* Small windows are gathered several at once, up to so many bytes. */
};

bool snug_suits_packing(int32_t depth)
{
    return depth % 4 == 0 || depth > 16;
}

static snug_status count_narrowing(struct lowering *it, const struct narrowing *narrowing,
                                   double outputs)
{
    TRY(snug_count(it, "clipped output",
                   narrowing->high - narrowing->low < UINT8_MAX ? outputs : 0));
    return snug_count(it, narrowing->has_gains ? "narrowed output with gains" : "narrowed output",
                      outputs);
}

static snug_status count_products(struct lowering *it, double vectors, int32_t depth,
                                  int32_t channels)
{
    int32_t blocks = in_fours(channels) / PACKED_LANES, sixteens = (depth - 1) / 16;
    int32_t fours = in_fours(depth % 16) / 4;
    TRY(snug_count(it, "packed head", vectors * blocks));
    TRY(snug_count(it, "packed head of sixteen", depth % 16 ? 0 : vectors * blocks));
    TRY(snug_count(it, "packed four", vectors * blocks * fours));
    return snug_count(it, "packed sixteen", vectors * blocks * sixteens);
}

snug_status snug_count_packed(struct lowering *it, double vectors,
                              const struct packed_weights *filter, int32_t channels)
{
    TRY(count_products(it, vectors, filter->depth, channels));
    TRY(snug_count(it, "packed vector", vectors));
    TRY(snug_count(it, "packed sixteen with gains",
                   filter->narrowing.has_gains ? vectors * channels * filter->depth / 64 : 0));
    TRY(snug_count(it, "packed uneven vector", channels % PACKED_LANES ? vectors : 0));
    TRY(snug_count(it, "packed uneven output", vectors * (channels % PACKED_LANES)));
    return count_narrowing(it, &filter->narrowing, vectors * (channels - channels % PACKED_LANES));
}

static double pixels_of(const struct weighted_layer *layer)
{
    return (double)layer->rows * layer->window.x.outputs;
}

static snug_status call_pointwise(struct lowering *it, const struct weighted_layer *layer)
{
    const struct sliding_window *window = &layer->window;
    struct pointwise_int8 *p;
    CALL(it, p, pointwise_int8, layer->rows);
    TRY(snug_set_axis(it, "y.", &p->y, &window->y));
    SET(it, p->channels, window->output_channels);
    SET(it, p->columns, window->x.outputs);
    SET(it, p->step, MIN(window->x.stride, window->x.inputs) * window->input_channels);
    TRY(snug_pack_weights(it, layer, &p->filter));
    TRY(snug_count(it, "packed row", layer->rows));
    TRY(snug_count_packed(it, pixels_of(layer), &p->filter, window->output_channels));
    return snug_pass_image(it, layer->input, window);
}

static snug_status count_gathering(struct lowering *it, const struct weighted_layer *layer,
                                   const struct convolution_int8 *p)
{
    int32_t groups = p->groups;
    const struct sliding_window *window = &layer->window;
    struct axis_tally y = snug_tally_axis(&window->y), x = snug_tally_axis(&window->x);
    bool has_runs = groups == 1 && window->x.input_step == 1;
    double images = (double)layer->rows / window->y.outputs, lines = images * y.taps * groups;
    double inner = has_runs ? x.whole : 0, runs = lines * (has_runs ? window->x.outputs : x.taps);
    double bytes = lines * x.taps * layer->filter.group_inputs;
    double edges = layer->rows * (window->x.outputs - inner) * groups;
    int32_t gatherings = ((int32_t)inner + p->patches - 1) / p->patches;
    TRY(snug_count(it, "convolved row", layer->rows));
    TRY(snug_count(it, "gathering", (double)layer->rows * gatherings));
    TRY(snug_count(it, "gathered line", lines * gatherings));
    TRY(snug_count(it, "edge line", lines * (window->x.outputs - inner)));
    TRY(snug_count(it, "edge window", edges));
    double padded = (layer->rows * (double)window->x.outputs - images * y.whole * x.whole) * groups;
    padded -= has_runs ? (layer->rows - images * y.whole) * inner : 0;
    TRY(snug_count(it, "padded window", padded));
    TRY(snug_count(it, "padded byte", padded * p->filter.depth));
    int32_t run = layer->filter.group_inputs * (has_runs ? window->x.taps : 1);
    TRY(snug_count(it, "gathered run", runs));
    TRY(snug_count(it, "gathered sixteen", runs * (int32_t)((run - 1) / 16)));
    TRY(snug_count(it, "gathered word", runs * (int32_t)((run - 1) / 4)));
    TRY(snug_count(it, "padded byte",
                   (layer->rows - images * y.whole) * p->patches * p->filter.depth));
    return snug_count(it, bytes < 4 * runs ? "gathered byte of a short run" : "gathered byte",
                      bytes);
}

static snug_status call_convolution(struct lowering *it, const struct weighted_layer *layer)
{
    int32_t groups = layer->window.output_channels / layer->filter.group_outputs;
    struct convolution_int8 *p;
    CALL(it, p, convolution_int8, layer->rows);
    TRY(snug_set_window(it, "", &p->window, &layer->window));
    TRY(snug_pack_weights(it, layer, &p->filter));
    SET(it, p->groups, groups);
    SET(it, p->zero_point, layer->input->zero_point);
    SET(it, p->patches,
        MIN(MAX(PATCH_BYTES / in_fours(p->filter.depth), 1),
            groups > 1 ? 1 : layer->window.x.outputs));
    TRY(count_gathering(it, layer, p));
    TRY(snug_count_packed(it, pixels_of(layer) * groups, &p->filter, layer->filter.group_outputs));
    TRY(snug_pass_image(it, layer->input, &layer->window));
    return snug_pass_transient(it, (int64_t)p->patches * in_fours(p->filter.depth));
}

static snug_status sum_by_rows(struct lowering *it, const struct weighted_layer *layer)
{
    int32_t units = layer->output->elements;
    const struct value *sums;
    struct dense_by_rows_int8 *p;
    TRY(snug_add_scratch(it, in_fours(units) * (int64_t)sizeof(int32_t), &sums));
    CALL(it, p, dense_by_rows_int8, layer->summed_rows);
    SET(it, p->rows, layer->summed_rows);
    SET(it, p->units, units);
    TRY(snug_pack_weights(it, layer, &p->filter));
    TRY(count_products(it, p->rows, p->filter.depth, units));
    TRY(snug_count(it, "summed block", (double)p->rows * in_fours(units) / PACKED_LANES));
    TRY(snug_pass_along(it, layer->input, p->filter.depth));
    TRY(snug_pass(it, sums, 0));
    TRY(snug_pass(it, layer->output, 0));
    return snug_allow_trail(it, 0, 0);
}

snug_status snug_count_filters(struct lowering *it, const struct channel_filters *filters,
                               int32_t images, int32_t group)
{
    const struct sliding_window *window = &filters->window;
    struct axis_tally y = snug_tally_axis(&window->y), x = snug_tally_axis(&window->x);
    int32_t channels = window->output_channels, groups = (channels + group - 1) / group;
    double rows = (double)images * window->y.outputs, pixels = rows * window->x.outputs;
    double squares = window->y.taps == 3 && window->x.taps == 3 ? images * y.whole * x.whole : 0;
    double lines = images * y.taps * window->x.outputs, taps = images * y.taps * x.taps;
    double blocked = channels - channels % 4;
    TRY(snug_count(it, "filtered row", rows * groups));
    TRY(snug_count(it, "filtered window", (pixels - squares) * groups));
    TRY(snug_count(it, "filtered square", squares * groups));
    TRY(snug_count(it, "filtered channel of a square", squares * blocked));
    TRY(snug_count(it, "filtered channel of a window", (pixels - squares) * blocked));
    TRY(snug_count(it, "filtered line", (lines - 3 * squares) * blocked));
    TRY(snug_count(it, "filtered tap", (taps - 9 * squares) * blocked));
    TRY(snug_count(it, "filtered tap of part of a block",
                   channels % FILTER_LANES ? taps + 8 * pixels : 0));
    TRY(snug_count(it, "filtered tap of a lone channel",
                   (taps + 8 * pixels) * (channels - blocked)));
    TRY(snug_count(it, "filtered tap with gains",
                   filters->narrowing.has_gains ? (taps + 8 * pixels) * blocked : 0));
    return snug_count(
        it, "clipped output",
        filters->narrowing.high - filters->narrowing.low < UINT8_MAX ? pixels * blocked : 0);
}

static snug_status call_depthwise(struct lowering *it, const struct weighted_layer *layer)
{
    const struct sliding_window *window = &layer->window;
    int32_t channels = window->output_channels;
    struct depthwise_int8 *p;
    CALL(it, p, depthwise_int8, layer->rows);
    TRY(snug_pack_filters(it, layer, &p->filters));
    TRY(snug_count_filters(it, &p->filters, layer->rows / window->y.outputs, channels));
    TRY(snug_pass_image(it, layer->input, window));
    return snug_pass_transient(it,
                               window->y.taps > MOST_FILTER_ROWS ? 4 * (int64_t)window->y.taps : 0);
}

static snug_status call_transposed(struct lowering *it, const struct weighted_layer *layer)
{
    int32_t channels = layer->window.output_channels, *bias;
    struct transposed_int8 *p;
    int8_t *weights;
    NEW(it->pool, weights, (size_t)layer->weights->elements);
    NEW(it->pool, bias, (size_t)channels);
    for (int32_t i = 0; i < layer->weights->elements; i++)
        weights[i] = snug_weight_at(layer->weights, i);
    for (int32_t channel = 0; channel < channels; channel++)
        bias[channel] = int32_bias_at(layer, channel);
    CALL(it, p, transposed_int8, layer->rows);
    TRY(snug_set_window(it, "", &p->window, &layer->window));
    SET_ARRAY(it, p->weights, weights, layer->weights->elements);
    SET_ARRAY(it, p->bias, bias, channels);
    SET(it, p->input_offset, -layer->input->zero_point);
    TRY(snug_set_channel_scales(it, &p->scales, layer->input, false));
    TRY(snug_count_products(it, snug_taps_read(&layer->window) * layer->output->shape[0] *
                                    in_fours(channels) * layer->window.input_channels));
    return snug_pass_image(it, layer->input, &layer->window);
}

static bool is_unpadded(const struct sliding_axis *axis)
{
    return !axis->padding && snug_tally_axis(axis).whole == axis->outputs;
}

static bool is_pointwise(const struct weighted_layer *layer)
{
    const struct sliding_window *window = &layer->window;
    return taps_of(layer) == 1 && layer->filter.group_inputs == window->input_channels &&
           snug_suits_packing(window->input_channels) && is_unpadded(&window->y) &&
           is_unpadded(&window->x);
}

snug_status snug_lower_int8_layer(struct lowering *it, const struct weighted_layer *layer)
{
    bool is_depthwise = layer->kind == LAYER_DEPTHWISE && layer->filter.group_outputs == 1;
    if (layer->summed_rows)
        return sum_by_rows(it, layer);
    TRY(layer->kind == LAYER_TRANSPOSED ? call_transposed(it, layer)
        : is_depthwise                  ? call_depthwise(it, layer)
        : is_pointwise(layer)           ? call_pointwise(it, layer)
                                        : call_convolution(it, layer));
    TRY(snug_pass_along(it, layer->output, layer->output->bytes / layer->rows));
    return snug_trail_layer(it, layer, PACKED_LANES);
}
