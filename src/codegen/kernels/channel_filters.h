/* One output row of an int8 depthwise convolution. */
#ifndef SNUG_KERNELS_CHANNEL_FILTERS_H
#define SNUG_KERNELS_CHANNEL_FILTERS_H

#include "filter_blocks.h"
#include "sliding_window.h"

#define MAX_FILTER_ROWS 16 /* A taller filter has its row offsets in scratch. */

struct channel_filters {
    struct sliding_window window;
    struct narrowing narrowing;
    const int8_t *blocks;
    int32_t input_offset;
};

/* The rows of the input that one row of the output reads. They hold `channels` channels, starting
 * at `channel`, which is a multiple of eight. */
struct filter_lines {
    int32_t channel, channels;
    int32_t first_tap, count;
    const int8_t *base;
    int32_t *offsets;
};

/* Where the taps of some pixels lie. Steps are in bytes. */
struct filter_taps {
    const int8_t *start, *block;
    const int32_t *lines, *end;
    int32_t step, first_weight, columns;
    int32_t channels; /* A multiple of FILTERED_AT_ONCE. */
    int32_t block_bytes;
    int32_t pixels, pixel_step;
};

HOT_HELPER struct filter_sums add_three_taps(struct filter_sums s, const int8_t *x, ptrdiff_t step,
                                             const int8_t *weights)
{
    s = add_tap(s, x, weights);
    s = add_tap(s, x + step, weights + FILTER_LANES);
    s = add_tap(s, x + 2 * step, weights + (ptrdiff_t)2 * FILTER_LANES);
    return s;
}

/* Moves on by FILTERED_AT_ONCE channels. */
HOT_HELPER void next_lanes(const int8_t **block, ptrdiff_t *lane, int32_t block_bytes)
{
    *lane = (*lane + FILTERED_AT_ONCE) & (FILTER_LANES - 1);
    *block += *lane ? 0 : block_bytes;
}

/* Windows of 3 by 3 with no padding. */
ROUTINE void filter_3x3(const struct channel_filters *p, const struct filter_taps *taps, int8_t *to)
{
#ifdef WITH_HELIUM
    const struct narrowing own = p->narrowing, *narrowing = &own;
#else
    const struct narrowing *narrowing = &p->narrowing;
#endif
    const ptrdiff_t step = taps->step, second = taps->lines[1] - taps->lines[0],
                    third = taps->lines[2] - taps->lines[0];
    const int8_t *x = taps->start + taps->lines[0];
    for (int32_t pixels = taps->pixels;;) {
        const int8_t *block = taps->block, *end = to + taps->channels;
        ptrdiff_t lane = 0;
        do {
            const int8_t *weights = block + FILTER_WEIGHTS + lane;
            struct filter_sums s = start_sums(block + FILTER_FOLDED_BIASES, lane);
            s = add_three_taps(s, x, step, weights);
            s = add_three_taps(s, x + second, step, weights + 24);
            s = add_three_taps(s, x + third, step, weights + 48);
            put_sums(narrowing, s, block, lane, to);
            next_lanes(&block, &lane, FILTER_WEIGHTS + 9 * FILTER_LANES);
            x += FILTERED_AT_ONCE;
        } while ((to += FILTERED_AT_ONCE) != end);
        if (!--pixels)
            break;
        x += taps->pixel_step - taps->channels;
        to += p->window.output_channels - taps->channels;
    }
}

/* One window of any size. */
ROUTINE void filter_window(const struct channel_filters *p, const struct filter_taps *taps,
                           int8_t *to)
{
#ifdef WITH_HELIUM
    const struct narrowing own = p->narrowing, *narrowing = &own;
#else
    const struct narrowing *narrowing = &p->narrowing;
#endif
    const ptrdiff_t step = taps->step, run = (ptrdiff_t)taps->columns * FILTER_LANES;
    const ptrdiff_t gap = (ptrdiff_t)p->window.x.taps * FILTER_LANES - run;
    const int32_t offset = p->input_offset;
    const int8_t *block = taps->block, *start = taps->start, *end = to + taps->channels;
    ptrdiff_t lane = 0;
    do {
        const int8_t *w = block + taps->first_weight + lane;
        struct filter_sums s = start_sums(block, lane);
        for (const int32_t *line = taps->lines; line != taps->end; line++, w += gap) {
            const int8_t *last = w + run;
            for (ptrdiff_t at = *line; w != last; at += step, w += FILTER_LANES)
                s = add_offset_tap(s, start + at, offset, w);
        }
        put_sums(narrowing, s, block, lane, to);
        next_lanes(&block, &lane, taps->block_bytes);
        start += FILTERED_AT_ONCE;
    } while ((to += FILTERED_AT_ONCE) != end);
}

/* The same for the channels that are left over, up to `end`. */
ROUTINE void filter_rest(const struct channel_filters *p, const struct filter_taps *taps,
                         int32_t end, int8_t *to)
{
    const ptrdiff_t across = (ptrdiff_t)p->window.x.taps * FILTER_LANES;
#ifdef WITH_HELIUM
    if (!p->narrowing.has_gains) {
        const int8_t *block =
            taps->block + (ptrdiff_t)(taps->channels / FILTER_LANES) * taps->block_bytes;
        const mve_pred16_t rest = vctp16q((uint32_t)(end - taps->channels));
        struct filter_sums s = start_sums(block, 0);
        for (ptrdiff_t i = 0; i < taps->end - taps->lines; i++) {
            const int8_t *x = taps->start + taps->lines[i] + taps->channels,
                         *w = block + taps->first_weight + i * across;
            for (ptrdiff_t k = 0; k < taps->columns; k++)
                s = add_lanes(
                    s,
                    vaddq_n_s16(vldrbq_z_s16(x + k * taps->step, rest), (int16_t)p->input_offset),
                    w + k * FILTER_LANES);
        }
        vstrbq_p_s16(to + taps->channels, narrow_sums(&p->narrowing, s, block), rest);
        return;
    }
#endif
    for (ptrdiff_t channel = taps->channels; channel < end; channel++) {
        const int8_t *block = taps->block + channel / FILTER_LANES * taps->block_bytes;
        ptrdiff_t lane = channel % FILTER_LANES, place = filter_lane_index(lane);
        uint32_t sum = (uint32_t)constant_at(block + 4 * place);
        for (ptrdiff_t i = 0; i < taps->end - taps->lines; i++) {
            const int8_t *x = taps->start + taps->lines[i] + channel,
                         *w = block + taps->first_weight + lane + i * across;
            for (ptrdiff_t k = 0; k < taps->columns; k++)
                sum += (uint32_t)((x[k * taps->step] + p->input_offset) * w[k * FILTER_LANES]);
        }
        to[channel] = narrow_any(&p->narrowing, (int32_t)sum,
                                 constant_at(block + FILTER_MULTIPLIERS + 4 * place),
                                 block[FILTER_SHIFTS + place]);
    }
}

/* `to` is the whole row of the output. */
HOT_HELPER void filter_row(const struct channel_filters *p, const struct filter_lines *lines,
                           int8_t *to)
{
    const struct sliding_axis *axis = &p->window.x;
    const int32_t channels = lines->channels, area = p->window.y.taps * axis->taps;
    const int32_t inner = axis->inputs - 1 - (axis->taps - 1) * axis->input_step;
    struct filter_taps taps;
    taps.block_bytes = FILTER_WEIGHTS + area * FILTER_LANES;
    taps.block = p->blocks + (ptrdiff_t)(lines->channel / FILTER_LANES) * taps.block_bytes;
    taps.lines = lines->offsets, taps.end = lines->offsets + lines->count;
    taps.step = min32(axis->input_step, axis->inputs) * channels;
    taps.pixel_step = min32(axis->stride, axis->inputs) * channels;
    taps.channels = channels & -FILTERED_AT_ONCE;
#ifdef WITH_HELIUM
    taps.channels = p->narrowing.has_gains ? 0 : taps.channels;
#endif
    const int is_3x3 = area == 9 && axis->taps == 3 && lines->count == 3;
    to += lines->channel;
    for (int32_t column = 0; column < axis->outputs; column += taps.pixels) {
        struct tap_span xs = {column * axis->stride - axis->padding, 0, axis->taps};
        int is_inner = xs.input >= 0 && xs.input <= inner;
        if (!is_inner)
            xs = tap_span_at(axis, column);
        taps.start = lines->base + (ptrdiff_t)xs.input * channels;
        taps.first_weight = FILTER_WEIGHTS + (lines->first_tap + xs.tap) * FILTER_LANES;
        taps.columns = xs.count;
        /* The output may overlap the input, so a pixel is finished before the next is begun. */
        taps.pixels = is_3x3 && is_inner && taps.channels == channels
                          ? min32((inner - xs.input) / axis->stride + 1, axis->outputs - column)
                          : 1;
        if (taps.channels)
            (is_3x3 && is_inner ? filter_3x3 : filter_window)(p, &taps, to);
#ifdef WITH_DSP
        for (ptrdiff_t i = 0; is_clipped(&p->narrowing) && i < taps.pixels; i++)
            clip_bytes(&p->narrowing, to + i * p->window.output_channels, taps.channels / 4);
#endif
        if (taps.channels < channels)
            filter_rest(p, &taps, channels, to);
        to += (ptrdiff_t)taps.pixels * p->window.output_channels;
    }
}

#endif
