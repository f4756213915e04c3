/* Chooses the kernel for a layer of int8. */
#include "codegen/kernels/convolution_int8.h"
#include "codegen/kernels/dense_by_rows_int8.h"
#include "codegen/kernels/depthwise_int8.h"
#include "codegen/kernels/pointwise_int8.h"
#include "codegen/kernels/transposed_int8.h"
#include "codegen/lower/work_int8.h"

DEFINE_KERNEL(convolution_int8, 3);
DEFINE_KERNEL(dense_by_rows_int8, 3);
DEFINE_KERNEL(depthwise_int8, 3);
DEFINE_KERNEL(pointwise_int8, 2);
DEFINE_KERNEL(transposed_int8, 2);

enum {
    PATCH_BYTES = 96 /* Small windows are gathered several at once, up to this size. */
};

bool snug_suits_packing(int32_t depth)
{
    return depth % 4 == 0 || depth > 16;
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
        MIN(MAX(PATCH_BYTES / round_up_4(p->filter.depth), 1),
            groups > 1 ? 1 : layer->window.x.outputs));
    TRY(snug_count_gathering(it, layer, p));
    TRY(snug_count_packed(it, pixels_of(layer) * groups, &p->filter, layer->filter.group_outputs));
    TRY(snug_pass_image(it, layer->input, &layer->window));
    return snug_pass_transient(it, (int64_t)p->patches * round_up_4(p->filter.depth));
}

static snug_status sum_by_rows(struct lowering *it, const struct weighted_layer *layer)
{
    int32_t units = layer->output->elements;
    const struct value *sums;
    struct dense_by_rows_int8 *p;
    TRY(snug_add_scratch(it, round_up_4(units) * (int64_t)sizeof(int32_t), &sums));
    CALL(it, p, dense_by_rows_int8, layer->summed_rows);
    SET(it, p->rows, layer->summed_rows);
    SET(it, p->units, units);
    TRY(snug_pack_weights(it, layer, &p->filter));
    TRY(snug_count_blocks(it, p->rows, p->filter.depth, units));
    TRY(snug_count(it, "summed block", (double)p->rows * round_up_4(units) / PACKED_LANES));
    TRY(snug_pass_along(it, layer->input, p->filter.depth));
    TRY(snug_pass(it, sums, 0));
    TRY(snug_pass(it, layer->output, 0));
    return snug_allow_trail(it, 0, 0);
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
                               window->y.taps > MAX_FILTER_ROWS ? 4 * (int64_t)window->y.taps : 0);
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
                                    round_up_4(channels) * layer->window.input_channels));
    return snug_pass_image(it, layer->input, &layer->window);
}

static bool is_unpadded(const struct sliding_axis *axis)
{
    return !axis->padding && snug_tally_axis(axis).unpadded == axis->outputs;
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
    return snug_allow_layer_overlap(it, layer, PACKED_LANES);
}
