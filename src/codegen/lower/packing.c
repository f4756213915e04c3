#include "codegen/lower/packing.h"

int8_t snug_weight_at(const struct value *weights, int64_t index)
{
    const uint8_t *bytes = weights->data;
    if (weights->type != ELEMENT_INT4)
        return ((const int8_t *)weights->data)[index];
    return (int8_t)((((bytes[index / 2] >> (index % 2 * 4)) & 15) ^ 8) - 8);
}

static void put_constant(int8_t *to, int64_t number)
{
    for (int i = 0; i < 4; i++)
        to[i] = (int8_t)((uint64_t)number >> (8 * i));
}

static snug_status set_narrowing(struct lowering *it, const struct weighted_layer *layer,
                                 const char *path, struct narrowing *field,
                                 struct channel_scales *scales)
{
    bool has_gains = false;
    TRY(snug_find_channel_scales(it, layer->input, false, scales));
    for (size_t i = 0; i < layer->weights->quantisation.count; i++)
        has_gains |= scales->shifts[i] > 0;
    SET_IN(it, path, field->zero_point, scales->zero_point);
    SET_IN(it, path, field->low, scales->low);
    SET_IN(it, path, field->high, scales->high);
    SET_IN(it, path, field->has_gains, has_gains);
    return SNUG_OK;
}

/* False for a multiplier of 0, which the kernels cannot take: the channel then keeps weights and a
 * bias of 0. */
static bool put_scale(const struct channel_scales *scales, int32_t channel, int8_t *multiplier,
                      int8_t *shift)
{
    int32_t at = channel * scales->step;
    put_constant(multiplier, MAX(scales->multipliers[at], 1 << 30));
    *shift = (int8_t)(scales->multipliers[at] ? scales->shifts[at] : -1);
    return scales->multipliers[at] != 0;
}

/* The offset of the first channel's weight for an element of the vector. */
static ptrdiff_t place_in_block(int32_t element, int32_t depth)
{
    int32_t head = head_of(depth);
    ptrdiff_t place = element < head ? element : element - head + round_up_4(head);
    return place / 4 * 4 * PACKED_LANES + place % 4;
}

/* Lays out one channel's weights for the elements [first, first + depth) of its window, and gives
 * their sum. */
static int64_t pack_channel(const struct weighted_layer *layer, int32_t channel, int32_t first,
                            int32_t depth, int8_t *to)
{
    const struct filter_layout *filter = &layer->filter;
    int32_t tap = first / filter->group_inputs, input = first % filter->group_inputs;
    int64_t sum = 0;
    for (int32_t i = 0; i < depth; i++) {
        int8_t weight = snug_weight_at(layer->weights, (int64_t)channel * filter->channel_step +
                                                           (int64_t)tap * filter->tap_step + input);
        to[place_in_block(i, depth)] = weight;
        sum += weight;
        if (++input == filter->group_inputs)
            input = 0, tap++;
    }
    return sum;
}

snug_status snug_pack_weights(struct lowering *it, const struct weighted_layer *layer,
                              struct packed_weights *field)
{
    int32_t parts = MAX(layer->summed_rows, 1), group = layer->filter.group_outputs;
    int32_t depth = taps_of(layer) * layer->filter.group_inputs / parts;
    int64_t blocks =
        (int64_t)layer->window.output_channels / group * (round_up_4(group) / PACKED_LANES);
    int64_t run = (int64_t)PACKED_LANES * round_up_4(depth),
            bytes = blocks * (PACKED_BIASES + parts * run + PACKED_SCALES);
    struct channel_scales scales;
    int8_t *all;
    REQUIRE(it, bytes <= MAX_VALUE_BYTES, "its weights would take more than 1 GiB");
    TRY(set_narrowing(it, layer, "filter.narrowing.", &field->narrowing, &scales));
    NEW(it->pool, all, (size_t)bytes + PACKED_SLACK);
    for (int32_t channel = 0; channel < layer->window.output_channels; channel++) {
        int64_t place = (int64_t)channel / group * round_up_4(group) + channel % group;
        int64_t block = place / PACKED_LANES, lane = place % PACKED_LANES, sum = 0;
        int8_t *biases = all + block * (layer->summed_rows ? PACKED_BIASES : block_bytes(depth));
        int8_t *weights = layer->summed_rows ? all + blocks * PACKED_BIASES + block * run
                                             : biases + PACKED_BIASES;
        int8_t *own =
            layer->summed_rows ? all + bytes - (blocks - block) * PACKED_SCALES : weights + run;
        if (!put_scale(&scales, channel, own + 4 * lane, own + 16 + lane))
            continue;
        for (int32_t part = 0; part < parts; part++)
            sum += pack_channel(layer, channel, part * depth, depth,
                                weights + part * blocks * run + 4 * lane);
        put_constant(biases + 4 * lane,
                     int32_bias_at(layer, channel) - sum * layer->input->zero_point);
    }
    SET_ARRAY_IN(it, "filter.", field->blocks, all, bytes + PACKED_SLACK);
    SET_IN(it, "filter.", field->depth, depth);
    return SNUG_OK;
}

snug_status snug_pack_filters(struct lowering *it, const struct weighted_layer *layer,
                              struct channel_filters *field)
{
    int32_t channels = layer->window.output_channels;
    int64_t block_bytes = FILTER_WEIGHTS + (int64_t)taps_of(layer) * FILTER_LANES;
    int64_t bytes = (channels + FILTER_LANES - 1) / FILTER_LANES * block_bytes;
    struct channel_scales scales;
    int8_t *all;
    REQUIRE(it, bytes <= MAX_VALUE_BYTES, "its weights would take more than 1 GiB");
    TRY(set_narrowing(it, layer, "filters.narrowing.", &field->narrowing, &scales));
    NEW(it->pool, all, (size_t)bytes);
    for (int32_t channel = 0; channel < channels; channel++) {
        int8_t *block = all + channel / FILTER_LANES * block_bytes;
        int64_t lane = channel % FILTER_LANES, place = filter_lane_index((ptrdiff_t)lane), sum = 0;
        if (!put_scale(&scales, channel, block + FILTER_MULTIPLIERS + 4 * place,
                       block + FILTER_SHIFTS + place))
            continue;
        for (int64_t tap = 0; tap < taps_of(layer); tap++)
            sum += block[FILTER_WEIGHTS + tap * FILTER_LANES + lane] =
                snug_weight_at(layer->weights, tap * channels + channel);
        put_constant(block + 4 * place, int32_bias_at(layer, channel));
        put_constant(block + FILTER_FOLDED_BIASES + 4 * place,
                     int32_bias_at(layer, channel) - sum * layer->input->zero_point);
    }
    TRY(snug_set_window(it, "filters.", &field->window, &layer->window));
    SET_ARRAY_IN(it, "filters.", field->blocks, all, bytes);
    SET_IN(it, "filters.", field->input_offset, -layer->input->zero_point);
    return SNUG_OK;
}

snug_status snug_pack_rows(struct lowering *it, const struct value *const *matrices,
                           const int32_t *const *biases, size_t count, int32_t zero_point,
                           const int8_t **blocks, size_t *bytes)
{
    int32_t depth = matrices[0]->shape[1];
    size_t rows = count * (size_t)matrices[0]->shape[0],
           block = (size_t)(block_bytes(depth) - PACKED_SCALES);
    int8_t *all;
    *bytes = (rows + PACKED_LANES - 1) / PACKED_LANES * block + PACKED_SCALES + PACKED_SLACK;
    NEW(it->pool, all, *bytes);
    for (size_t row = 0; row < rows; row++) {
        const int8_t *weights =
            (const int8_t *)matrices[row % count]->data + row / count * (size_t)depth;
        int8_t *to = all + row / PACKED_LANES * block + 4 * (row % PACKED_LANES);
        int64_t sum = 0;
        for (int32_t i = 0; i < depth; i++)
            sum += to[PACKED_BIASES + place_in_block(i, depth)] = weights[i];
        put_constant(to, (biases[row % count] ? biases[row % count][row / count] : 0) -
                             sum * zero_point);
    }
    *blocks = all;
    return SNUG_OK;
}
