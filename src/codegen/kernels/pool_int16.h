/* Max or average pooling of int16. An average leaves the padding out. */
#ifndef SNUG_KERNELS_POOL_INT16_H
#define SNUG_KERNELS_POOL_INT16_H

#include "rescale.h"
#include "sliding_window.h"

struct pool_int16 {
    struct sliding_window window;
    int32_t is_mean, low, high;
};

HELPER int32_t pool_window_int16(const struct pool_int16 *p, struct rows input, struct tap_span ys,
                                 struct tap_span xs, int32_t channel)
{
    ptrdiff_t channels = p->window.input_channels, start = xs.input * channels + channel;
    int32_t result = p->is_mean ? 0 : INT16_MIN, count = max32(ys.count * xs.count, 1);
    for (int32_t i = 0; i < ys.count; i++) {
        const int16_t *x = (const int16_t *)row_of(input, ys.input + i) + start;
        for (int32_t k = 0; k < xs.count; k++)
            result = p->is_mean ? result + x[k * channels] : max32(result, x[k * channels]);
    }
    return p->is_mean ? (result + (result > 0 ? count : -count) / 2) / count : result;
}

KERNEL void pool_int16(const struct pool_int16 *p, struct rows input, struct rows output,
                       int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        int16_t *to = row_of(output, row);
        for (int32_t column = 0; column < w->x.outputs; column++) {
            struct tap_span xs = tap_span_at(&w->x, column);
            for (int32_t channel = 0; channel < w->output_channels; channel++)
                *to++ =
                    (int16_t)clamp(pool_window_int16(p, input, ys, xs, channel), p->low, p->high);
        }
    }
}

#endif
