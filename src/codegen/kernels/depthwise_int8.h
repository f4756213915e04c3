/* Each input channel is filtered on its own, into `multiplier` output channels. */
#ifndef SNUG_KERNELS_DEPTHWISE_INT8_H
#define SNUG_KERNELS_DEPTHWISE_INT8_H

#include "channel_scales.h"
#include "sliding_window.h"

struct depthwise_int8 {
    struct sliding_window window;
    struct channel_scales scales;
    const int8_t *weights;
    const int32_t *bias;
    int32_t input_offset, multiplier;
};

HELPER uint32_t depthwise_sum(const struct depthwise_int8 *p, struct rows input, struct tap_span ys,
                              struct tap_span xs, int32_t channel)
{
    const struct sliding_window *w = &p->window;
    ptrdiff_t channels = w->output_channels;
    ptrdiff_t start = xs.input * w->input_channels + channel / p->multiplier;
    ptrdiff_t step = (ptrdiff_t)least(w->x.input_step, w->x.inputs) * w->input_channels;
    uint32_t sum = (uint32_t)p->bias[channel];
    for (int32_t i = 0; i < ys.count; i++) {
        const int8_t *x = (const int8_t *)row_of(input, ys.input + i * w->y.input_step) + start;
        const int8_t *weights =
            p->weights + ((ys.tap + i) * w->x.taps + xs.tap) * channels + channel;
        for (int32_t k = 0; k < xs.count; k++)
            sum += (uint32_t)((x[k * step] + p->input_offset) * weights[k * channels]);
    }
    return sum;
}

/* The same for four neighbouring channels, which share the work of finding each tap. The multiplier
 * must be 1. */
HELPER void depthwise_four_sums(const struct depthwise_int8 *p, struct rows input,
                                struct tap_span ys, struct tap_span xs, int32_t channel,
                                uint32_t *sums)
{
    const struct sliding_window *w = &p->window;
    const int32_t *bias = p->bias + channel, offset = p->input_offset;
    ptrdiff_t channels = w->output_channels, start = xs.input * channels + channel;
    ptrdiff_t step = least(w->x.input_step, w->x.inputs) * channels;
    uint32_t a = (uint32_t)bias[0], b = (uint32_t)bias[1], c = (uint32_t)bias[2],
             d = (uint32_t)bias[3];
    for (int32_t i = 0; i < ys.count; i++) {
        const int8_t *line = (const int8_t *)row_of(input, ys.input + i * w->y.input_step) + start;
        const int8_t *taps = p->weights + ((ys.tap + i) * w->x.taps + xs.tap) * channels + channel;
        for (int32_t k = 0; k < xs.count; k++) {
            const int8_t *x = line + k * step, *weights = taps + k * channels;
            a += (uint32_t)((x[0] + offset) * weights[0]);
            b += (uint32_t)((x[1] + offset) * weights[1]);
            c += (uint32_t)((x[2] + offset) * weights[2]);
            d += (uint32_t)((x[3] + offset) * weights[3]);
        }
    }
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

KERNEL void depthwise_int8(const struct depthwise_int8 *p, struct rows input, struct rows output,
                           int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        int8_t *to = row_of(output, row);
        for (int32_t column = 0; column < w->x.outputs; column++) {
            struct tap_span xs = tap_span_at(&w->x, column);
            for (int32_t channel = 0; channel < w->output_channels;) {
                int32_t lanes = p->multiplier == 1 && channel + 4 <= w->output_channels ? 4 : 1;
                uint32_t sums[4];
                if (lanes == 4)
                    depthwise_four_sums(p, input, ys, xs, channel, sums);
                else
                    sums[0] = depthwise_sum(p, input, ys, xs, channel);
                for (int32_t lane = 0; lane < lanes; lane++, channel++)
                    *to++ = (int8_t)scale_channel(&p->scales, channel, sums[lane]);
            }
        }
    }
}

#endif
