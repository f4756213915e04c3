/* Transposed convolutions. Only the taps that fall on an input are read. */
#ifndef SNUG_KERNELS_TRANSPOSED_INT8_H
#define SNUG_KERNELS_TRANSPOSED_INT8_H

#include "channel_scales.h"
#include "sliding_window.h"

/* So many output channels share each load of an input. */
#define TRANSPOSED_LANES 4

struct transposed_int8 {
    struct sliding_window window;
    struct channel_scales scales;
    const int8_t *weights;
    const int32_t *bias;
    int32_t input_offset;
};

/* Lanes past the `last` repeat it. */
HELPER void convolve_lanes(uint32_t *sums, const int8_t *x, int32_t offset, int32_t length,
                           const int8_t *a, ptrdiff_t step, int32_t last)
{
    const int8_t *b = a + min32(1, last) * step, *c = a + min32(2, last) * step,
                 *d = a + last * step, *end = x + length;
    uint32_t sum_a = sums[0], sum_b = sums[1], sum_c = sums[2], sum_d = sums[3];
    do {
        int32_t value = *x++ + offset;
        sum_a += (uint32_t)(value * *a++);
        sum_b += (uint32_t)(value * *b++);
        sum_c += (uint32_t)(value * *c++);
        sum_d += (uint32_t)(value * *d++);
    } while (x != end);
    sums[0] = sum_a, sums[1] = sum_b, sums[2] = sum_c, sums[3] = sum_d;
}

/* Adds a window to the sums of the channels from `channel` to `channel + last`. */
HELPER void convolve_window_int8(const struct transposed_int8 *p, struct rows input,
                                 struct tap_span ys, struct tap_span xs, int32_t channel,
                                 int32_t last, uint32_t *sums)
{
    const struct sliding_window *w = &p->window;
    ptrdiff_t depth = w->input_channels, step = depth * w->y.taps * w->x.taps;
    for (int32_t i = 0; i < ys.count; i++) {
        const int8_t *line = row_of(input, ys.input + i * w->y.input_step);
        int32_t first_tap = (ys.tap + i * w->y.tap_step) * w->x.taps + xs.tap;
        for (int32_t k = 0; k < xs.count; k++) {
            ptrdiff_t column = xs.input + k * w->x.input_step, tap = first_tap + k * w->x.tap_step;
            convolve_lanes(sums, line + column * depth, p->input_offset, w->input_channels,
                           p->weights + channel * step + tap * depth, step, last);
        }
    }
}

KERNEL void transposed_int8(const struct transposed_int8 *p, struct rows input, struct rows output,
                            int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        int8_t *to = row_of(output, row);
        for (int32_t column = 0; column < w->x.outputs; column++) {
            struct tap_span xs = tap_span_at(&w->x, column);
            for (int32_t channel = 0; channel < w->output_channels;) {
                int32_t lanes = min32(TRANSPOSED_LANES, w->output_channels - channel);
                uint32_t sums[TRANSPOSED_LANES] = {0};
                convolve_window_int8(p, input, ys, xs, channel, lanes - 1, sums);
                for (int32_t lane = 0; lane < lanes; lane++, channel++)
                    *to++ = (int8_t)scale_channel(&p->scales, channel,
                                                  sums[lane] + (uint32_t)p->bias[channel]);
            }
        }
    }
}

#endif
