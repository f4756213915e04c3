/* Convolutions of every kind. A dense layer is one with a single tap. */
#include "codegen/lower/layers.h"

#include "codegen/kernels/convolution_float.h"
#include "codegen/kernels/convolution_int16.h"
#include "codegen/kernels/dense_by_rows_float.h"

DEFINE_KERNEL(convolution_float, 4);
DEFINE_KERNEL(convolution_int16, 2);
DEFINE_KERNEL(dense_by_rows_float, 4);

enum {
    BIAS_TYPE_INT32 = 2 /* Of the setting "bias_type", which counts only if there is no bias. */
};

static bool has_known_types(const struct weighted_layer *layer)
{
    enum element type = layer->input->type, weights = layer->weights->type,
                 bias = layer->bias->type;
    if (layer->output->type != type)
        return false;
    if (type == ELEMENT_FLOAT32)
        return weights == type && (bias == ELEMENT_ABSENT || bias == type);
    if (type == ELEMENT_INT8)
        return (weights == ELEMENT_INT8 || weights == ELEMENT_INT4) &&
               (bias == ELEMENT_ABSENT || bias == ELEMENT_INT32);
    return type == ELEMENT_INT16 && weights == ELEMENT_INT8 &&
           (bias == ELEMENT_ABSENT || bias == ELEMENT_INT64 ||
            (bias == ELEMENT_INT16 && layer->kind == LAYER_TRANSPOSED) ||
            (bias == ELEMENT_INT32 && (layer->kind == LAYER_PLAIN || layer->kind == LAYER_DENSE)));
}

static snug_status find_operands(struct lowering *it, enum layer_kind kind,
                                 struct weighted_layer *layer)
{
    size_t input = kind == LAYER_TRANSPOSED ? 2 : 0;
    int32_t rank = kind == LAYER_DENSE ? 2 : 4;
    *layer = (struct weighted_layer){.kind = kind,
                                     .input_index = input,
                                     .input = input_at(it, input),
                                     .weights = input_at(it, 1),
                                     .bias = input_at(it, kind == LAYER_TRANSPOSED ? 3 : 2),
                                     .output = output_at(it, 0)};
    if (!has_known_types(layer))
        return snug_refuse_types(it);
    REQUIRE(it, layer->weights->rank == rank && layer->weights->elements,
            "its weights must have %" PRId32 " axes, and not be empty", rank);
    int32_t channels = layer->weights->shape[kind == LAYER_DEPTHWISE ? 3 : 0];
    REQUIRE(it,
            layer->output->rank && layer->output->shape[layer->output->rank - 1] == channels &&
                (layer->bias->type == ELEMENT_ABSENT || layer->bias->elements == channels),
            "its weights make %" PRId32 " channels, which its output or its bias does not have",
            channels);
    return SNUG_OK;
}

snug_status snug_set_filter(struct lowering *it, struct filter_layout *field,
                            const struct filter_layout *filter)
{
    SET_IN(it, "filter.", field->group_inputs, filter->group_inputs);
    SET_IN(it, "filter.", field->group_outputs, filter->group_outputs);
    SET_IN(it, "filter.", field->channel_step, filter->channel_step);
    SET_IN(it, "filter.", field->tap_step, filter->tap_step);
    return SNUG_OK;
}

static snug_status call_float(struct lowering *it, const struct weighted_layer *layer)
{
    struct convolution_float *p;
    float low, high;
    TRY(snug_real_limits(it, &low, &high));
    CALL(it, p, convolution_float, layer->rows);
    TRY(snug_set_window(it, "", &p->window, &layer->window));
    TRY(snug_set_filter(it, &p->filter, &layer->filter));
    SET(it, p->low, low);
    SET(it, p->high, high);
    return SNUG_OK;
}

static int64_t bias_at(const struct value *bias, int32_t channel)
{
    return bias->type == ELEMENT_INT64   ? ((const int64_t *)bias->data)[channel]
           : bias->type == ELEMENT_INT32 ? ((const int32_t *)bias->data)[channel]
           : bias->type == ELEMENT_INT16 ? ((const int16_t *)bias->data)[channel]
                                         : 0;
}

static snug_status call_int16(struct lowering *it, const struct weighted_layer *layer)
{
    struct convolution_int16 *p;
    int32_t channels = layer->window.output_channels;
    int64_t *bias;
    bool is_narrow = layer->bias->data ? layer->bias->type == ELEMENT_INT32
                                       : snug_setting(it, "bias_type") == BIAS_TYPE_INT32;
    NEW(it->pool, bias, (size_t)channels);
    for (int32_t channel = 0; channel < channels; channel++)
        bias[channel] = bias_at(layer->bias, channel);
    CALL(it, p, convolution_int16, layer->rows);
    TRY(snug_set_window(it, "", &p->window, &layer->window));
    TRY(snug_set_filter(it, &p->filter, &layer->filter));
    SET_ARRAY(it, p->weights, layer->weights->data, layer->weights->elements);
    SET_ARRAY(it, p->bias, bias, channels);
    SET(it, p->is_narrow, is_narrow);
    return snug_set_channel_scales(it, &p->scales, layer->input, !is_narrow);
}

static bool has_constants(const struct weighted_layer *layer)
{
    return layer->weights->data && (layer->bias->data || layer->bias->type == ELEMENT_ABSENT);
}

static snug_status sum_floats_by_rows(struct lowering *it, const struct weighted_layer *layer)
{
    struct dense_by_rows_float *p;
    float low, high;
    TRY(snug_real_limits(it, &low, &high));
    CALL(it, p, dense_by_rows_float, layer->summed_rows);
    SET(it, p->rows, layer->summed_rows);
    SET(it, p->length, layer->input->elements / p->rows);
    SET(it, p->units, layer->output->elements);
    SET(it, p->low, low);
    SET(it, p->high, high);
    TRY(snug_count_products(it, layer->weights->elements));
    TRY(snug_pass_along(it, layer->input, layer->input->bytes / p->rows));
    TRY(snug_pass(it, layer->weights, 0));
    TRY(snug_pass(it, layer->bias, 0));
    return snug_pass(it, layer->output, 0);
}

static snug_status lower_layer(struct lowering *it, struct weighted_layer *layer)
{
    const struct sliding_window *window = &layer->window;
    enum element type = layer->input->type;
    REQUIRE(it, type == ELEMENT_FLOAT32 || has_constants(layer),
            "its weights and its bias must be constants");
    if (type == ELEMENT_INT8)
        return snug_lower_int8_layer(it, layer);
    if (type == ELEMENT_FLOAT32 && layer->summed_rows)
        return sum_floats_by_rows(it, layer);
    TRY(type == ELEMENT_FLOAT32 ? call_float(it, layer) : call_int16(it, layer));
    TRY(snug_pass_image(it, layer->input, window));
    if (type == ELEMENT_FLOAT32) {
        TRY(snug_pass(it, layer->weights, 0));
        TRY(snug_pass(it, layer->bias, 0));
    }
    TRY(snug_pass_along(it, layer->output, layer->output->bytes / layer->rows));
    double taps =
        snug_taps_read(window) * layer->rows / window->y.outputs * window->output_channels;
    bool is_depthwise = layer->filter.group_outputs == 1;
    TRY(snug_count_products(it, is_depthwise ? 0 : taps * layer->filter.group_inputs));
    TRY(snug_count(it, is_depthwise ? "depthwise tap" : "convolved line",
                   is_depthwise ? taps * layer->filter.group_inputs : taps / window->x.taps));
    return snug_allow_layer_overlap(it, layer, 1);
}

static snug_status describe_filter(struct lowering *it, struct weighted_layer *layer)
{
    const int32_t *shape = layer->weights->shape;
    TRY(snug_read_window(it, layer->input, shape[1], shape[2], layer->kind == LAYER_TRANSPOSED,
                         &layer->window));
    bool is_depthwise = layer->kind == LAYER_DEPTHWISE;
    bool may_group = layer->kind == LAYER_PLAIN || layer->input->type == ELEMENT_FLOAT32;
    int32_t inputs = layer->window.input_channels, outputs = layer->window.output_channels;
    int32_t depth = is_depthwise ? 1 : shape[3], groups = inputs / depth;
    REQUIRE(it,
            groups && inputs % depth == 0 && outputs % groups == 0 &&
                (is_depthwise ? shape[0] == 1 : may_group || groups == 1),
            "its weights do not fit %" PRId32 " input and %" PRId32 " output channels", inputs,
            outputs);
    layer->filter = (struct filter_layout){
        .group_inputs = depth,
        .group_outputs = outputs / groups,
        .channel_step = is_depthwise ? 1 : layer->weights->elements / outputs,
        .tap_step = shape[3]};
    return SNUG_OK;
}

static struct sliding_axis single_tap(int32_t size)
{
    return (struct sliding_axis){
        .inputs = size, .outputs = size, .taps = 1, .stride = 1, .input_step = 1, .tap_step = 1};
}

/* A dense layer after a flattened image can take it a row at a time, if its sums are small. */
static int32_t rows_to_sum(const struct weighted_layer *layer)
{
    const struct value *input = layer->input;
    int32_t length = snug_row_length(input);
    bool is_worth_it = layer->weights->shape[1] == input->elements && length < input->elements &&
                       (int64_t)layer->output->elements * 8 <= input->bytes;
    return is_worth_it && (input->type != ELEMENT_INT8 || snug_suits_packing(length))
               ? input->elements / length
               : 0;
}

static snug_status describe_dense(struct lowering *it, struct weighted_layer *layer)
{
    int32_t units = layer->weights->shape[0], depth = layer->weights->shape[1];
    int32_t vectors = layer->output->elements / units;
    REQUIRE(it, !snug_setting(it, "shuffled"), "its weights are shuffled");
    REQUIRE(it, vectors && (int64_t)vectors * depth == layer->input->elements,
            "its input is not %" PRId32 " vectors of %" PRId32 " elements", vectors, depth);
    int32_t columns = snug_row_length(layer->output) / units;
    layer->summed_rows = rows_to_sum(layer);
    layer->window =
        (struct sliding_window){single_tap(vectors / columns), single_tap(columns), depth, units};
    layer->filter = (struct filter_layout){
        .group_inputs = depth, .group_outputs = units, .channel_step = depth, .tap_step = depth};
    return SNUG_OK;
}

snug_status snug_describe_layer(struct lowering *it, enum layer_kind kind,
                                struct weighted_layer *layer)
{
    TRY(find_operands(it, kind, layer));
    TRY(kind == LAYER_DENSE ? describe_dense(it, layer) : describe_filter(it, layer));
    layer->rows =
        layer->output->elements / (layer->window.x.outputs * layer->window.output_channels);
    return SNUG_OK;
}

static snug_status lower_filter(struct lowering *it, enum layer_kind kind)
{
    struct weighted_layer layer;
    TRY(snug_describe_layer(it, kind, &layer));
    return lower_layer(it, &layer);
}

static snug_status lower_convolution(struct lowering *it)
{
    return lower_filter(it, LAYER_PLAIN);
}

static snug_status lower_depthwise(struct lowering *it)
{
    return lower_filter(it, LAYER_DEPTHWISE);
}

static snug_status lower_transposed(struct lowering *it)
{
    return lower_filter(it, LAYER_TRANSPOSED);
}

static snug_status lower_dense(struct lowering *it)
{
    struct weighted_layer layer;
    TRY(snug_describe_layer(it, LAYER_DENSE, &layer));
    /* TFLite heeds the weights' zero point only here, and only if there is just one. */
    bool has_offset = layer.input->type != ELEMENT_FLOAT32 && layer.weights->zero_point &&
                      layer.weights->quantisation.count == 1;
    if (layer.input->type == ELEMENT_INT8 && (has_offset || !has_constants(&layer)))
        return snug_lower_dense_as_matmul(it);
    REQUIRE(it, !has_offset, "its weights have a zero point");
    return lower_layer(it, &layer);
}

const struct lowering_rule snug_layer_lowerings[] = {{"average_pool", snug_lower_average_pool},
                                                     {"convolution", lower_convolution},
                                                     {"dense", lower_dense},
                                                     {"depthwise", lower_depthwise},
                                                     {"l2_pool", snug_lower_l2_pool},
                                                     {"matmul", snug_lower_matmul},
                                                     {"max_pool", snug_lower_max_pool},
                                                     {"transposed_convolution", lower_transposed},
                                                     {0}};
