/* Every kind of convolution, and dense layers. The weights may be made at run time. */
#ifndef SNUG_KERNELS_CONVOLUTION_FLOAT_H
#define SNUG_KERNELS_CONVOLUTION_FLOAT_H

#include "filter_layout.h"

struct convolution_float {
    struct sliding_window window;
    struct filter_layout filter;
    float low, high;
};

HELPER float convolve_window_float(const struct convolution_float *p, struct rows input,
                                   const float *filters, struct tap_span ys, struct tap_span xs,
                                   ptrdiff_t channel)
{
    const struct sliding_window *w = &p->window;
    const float *filter = filters + channel * p->filter.channel_step;
    ptrdiff_t depth = p->filter.group_inputs, start = channel / p->filter.group_outputs * depth;
    float sum = 0;
    for (int32_t i = 0; i < ys.count; i++) {
        const float *line = row_of(input, ys.input + i * w->y.input_step);
        int32_t first_tap = (ys.tap + i * w->y.tap_step) * w->x.taps + xs.tap;
        for (int32_t k = 0; k < xs.count; k++) {
            ptrdiff_t column = xs.input + k * w->x.input_step, tap = first_tap + k * w->x.tap_step;
            const float *x = line + column * w->input_channels + start;
            const float *weights = filter + tap * p->filter.tap_step;
            for (ptrdiff_t c = 0; c < depth; c++)
                sum += x[c] * weights[c];
        }
    }
    return sum;
}

KERNEL void convolution_float(const struct convolution_float *p, struct rows input,
                              struct rows weights, struct rows biases, struct rows output,
                              int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    const float *bias = biases.at;
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        float *to = row_of(output, row);
        for (int32_t column = 0; column < w->x.outputs; column++) {
            struct tap_span xs = tap_span_at(&w->x, column);
            for (int32_t channel = 0; channel < w->output_channels; channel++) {
                float sum = convolve_window_float(p, input, weights.at, ys, xs, channel);
                sum += bias ? bias[channel] : 0;
                *to++ = sum < p->low ? p->low : sum > p->high ? p->high : sum;
            }
        }
    }
}

#endif
