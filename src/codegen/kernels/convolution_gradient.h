/* The gradient of a layer's input or weights. For each product of the forward pass, it adds the
 * output's gradient times one factor to the gradient of the other. */
#ifndef SNUG_KERNELS_CONVOLUTION_GRADIENT_H
#define SNUG_KERNELS_CONVOLUTION_GRADIENT_H

#include "filter_layout.h"

struct convolution_gradient {
    struct sliding_window window;
    struct filter_layout filter;
    int32_t of_weights, bytes;
};

HOT_HELPER void spread_over_window(const struct convolution_gradient *p, struct tap_span ys,
                                   struct tap_span xs, ptrdiff_t channel, float g,
                                   const float *other, float *sums)
{
    const struct sliding_window *w = &p->window;
    const ptrdiff_t depth = p->filter.group_inputs,
                    start = channel / p->filter.group_outputs * depth;
    for (ptrdiff_t i = 0; i < ys.count; i++) {
        for (ptrdiff_t k = 0; k < xs.count; k++) {
            ptrdiff_t pixel =
                (ys.input + i * w->y.input_step) * w->x.inputs + xs.input + k * w->x.input_step;
            ptrdiff_t tap = (ys.tap + i * w->y.tap_step) * w->x.taps + xs.tap + k * w->x.tap_step;
            ptrdiff_t in_input = pixel * w->input_channels + start;
            ptrdiff_t in_weights = channel * p->filter.channel_step + tap * p->filter.tap_step;
            const float *from = other + (p->of_weights ? in_input : in_weights);
            float *to = sums + (p->of_weights ? in_weights : in_input);
            for (ptrdiff_t d = 0; d < depth; d++)
                to[d] += g * from[d];
        }
    }
}

KERNEL void convolution_gradient(const struct convolution_gradient *p, struct rows gradient,
                                 struct rows other, struct rows output, int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    memset(output.at, 0, (size_t)p->bytes);
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        const float *g = row_of(gradient, row);
        for (int32_t column = 0; column < w->x.outputs; column++) {
            struct tap_span xs = fast_span_at(&w->x, column);
            for (int32_t channel = 0; channel < w->output_channels; channel++, g++)
                if (*g != 0)
                    spread_over_window(p, ys, xs, channel, *g, other.at, output.at);
        }
    }
}

#endif
