/* Every kind of convolution, and dense layers. The weights may be made at run time. */
#ifndef SNUG_KERNELS_CONVOLUTION_FLOAT_H
#define SNUG_KERNELS_CONVOLUTION_FLOAT_H

#include "filter_layout.h"

struct convolution_float {
    struct sliding_window window;
    struct filter_layout filter;
    float low, high;
};

/* This many channels share the work of finding each tap. */
#define FLOAT_LANES 4

/* From one lane to the next, the inputs move on by `lane_step`: 0 within a group, and 1 in a
 * depthwise filter. */
HOT_HELPER void convolve_window_float(const struct convolution_float *p, struct rows input,
                                      const float *filters, struct tap_span ys, struct tap_span xs,
                                      ptrdiff_t channel, int lanes, ptrdiff_t lane_step,
                                      float *sums)
{
    const struct sliding_window *w = &p->window;
    const ptrdiff_t step = lane_step ? 1 : p->filter.channel_step,
                    depth = lane_step ? 1 : p->filter.group_inputs;
    const ptrdiff_t start = lane_step ? channel : channel / p->filter.group_outputs * depth;
    /* Taps that lie side by side, in both the input and the filter, are one run. */
    const int is_run = !lane_step && w->x.input_step == 1 && w->x.tap_step == 1 &&
                       depth == w->input_channels && depth == p->filter.tap_step;
    const ptrdiff_t runs = is_run ? min32(xs.count, 1) : xs.count,
                    length = is_run ? depth * xs.count : depth;
    float a = 0, b = 0, c = 0, d = 0;
    for (int32_t i = 0; i < ys.count; i++) {
        const float *line = row_of(input, ys.input + i * w->y.input_step);
        ptrdiff_t first_tap = (ys.tap + i * w->y.tap_step) * w->x.taps + xs.tap;
        for (ptrdiff_t k = 0; k < runs; k++) {
            const float *x = line + (xs.input + k * w->x.input_step) * w->input_channels + start,
                        *end = x + length;
            const float *weights =
                filters + channel * step + (first_tap + k * w->x.tap_step) * p->filter.tap_step;
            do {
                a += x[0] * weights[0];
                if (lanes > 1) {
                    b += x[lane_step] * weights[step];
                    c += x[2 * lane_step] * weights[2 * step];
                    d += x[3 * lane_step] * weights[3 * step];
                }
                weights++;
            } while (++x != end);
        }
    }
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

KERNEL void convolution_float(const struct convolution_float *p, struct rows input,
                              struct rows weights, struct rows biases, struct rows output,
                              int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    const float *bias = biases.at, low = p->low, high = p->high;
    const int32_t group = p->filter.group_outputs;
    const int is_depthwise =
        group == 1 && p->filter.group_inputs == 1 && p->filter.channel_step == 1;
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        float *to = row_of(output, row);
        for (int32_t column = 0; column < w->x.outputs; column++) {
            struct tap_span xs = fast_span_at(&w->x, column);
            for (int32_t channel = 0; channel < w->output_channels;) {
                int32_t left =
                    is_depthwise ? w->output_channels - channel : group - channel % group;
                float sums[FLOAT_LANES];
                if (left < FLOAT_LANES)
                    convolve_window_float(p, input, weights.at, ys, xs, channel, 1, 0, sums);
                else if (is_depthwise)
                    convolve_window_float(p, input, weights.at, ys, xs, channel, FLOAT_LANES, 1,
                                          sums);
                else
                    convolve_window_float(p, input, weights.at, ys, xs, channel, FLOAT_LANES, 0,
                                          sums);
                for (int32_t lane = 0; lane < (left < FLOAT_LANES ? 1 : FLOAT_LANES);
                     lane++, channel++) {
                    float sum = sums[lane] + (bias ? bias[channel] : 0);
                    *to++ = sum < low ? low : sum > high ? high : sum;
                }
            }
        }
    }
}

#endif
