/* Every kind of convolution, and dense layers, with weights of 8 bits. */
#ifndef SNUG_KERNELS_CONVOLUTION_INT16_H
#define SNUG_KERNELS_CONVOLUTION_INT16_H

#include "channel_scales.h"
#include "filter_layout.h"

struct convolution_int16 {
    struct sliding_window window;
    struct filter_layout filter;
    struct channel_scales scales;
    const int8_t *weights;
    const int64_t *bias;
    int32_t is_narrow; /* The sums have 32 bits. */
};

HELPER int64_t convolve_window_int16(const struct convolution_int16 *p, struct rows input,
                                     struct tap_span ys, struct tap_span xs, ptrdiff_t channel)
{
    const struct sliding_window *w = &p->window;
    const int8_t *filter = p->weights + channel * p->filter.channel_step;
    ptrdiff_t depth = p->filter.group_inputs, start = channel / p->filter.group_outputs * depth;
    int64_t sum = 0;
    for (int32_t i = 0; i < ys.count; i++) {
        const int16_t *line = row_of(input, ys.input + i * w->y.input_step);
        int32_t first_tap = (ys.tap + i * w->y.tap_step) * w->x.taps + xs.tap;
        for (int32_t k = 0; k < xs.count; k++) {
            ptrdiff_t column = xs.input + k * w->x.input_step, tap = first_tap + k * w->x.tap_step;
            const int16_t *x = line + column * w->input_channels + start;
            const int8_t *weights = filter + tap * p->filter.tap_step;
            for (ptrdiff_t c = 0; c < depth; c++)
                sum += (int64_t)x[c] * weights[c];
        }
    }
    return sum;
}

KERNEL void convolution_int16(const struct convolution_int16 *p, struct rows input,
                              struct rows output, int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        int16_t *to = row_of(output, row);
        for (int32_t column = 0; column < w->x.outputs; column++) {
            struct tap_span xs = tap_span_at(&w->x, column);
            for (int32_t channel = 0; channel < w->output_channels; channel++) {
                uint64_t sum = (uint64_t)convolve_window_int16(p, input, ys, xs, channel) +
                               (uint64_t)p->bias[channel];
                *to++ = (int16_t)(p->is_narrow ? scale_channel(&p->scales, channel, (uint32_t)sum)
                                               : scale_wide_channel(&p->scales, channel, sum));
            }
        }
    }
}

#endif
