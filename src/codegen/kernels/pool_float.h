/* Max, average or L2 pooling of floats. The padding is left out. */
#ifndef SNUG_KERNELS_POOL_FLOAT_H
#define SNUG_KERNELS_POOL_FLOAT_H

#include <math.h>

#include "sliding_window.h"

struct pool_float {
    struct sliding_window window;
    int32_t is_mean, is_of_squares;
    float low, high;
};

HELPER float pool_window_float(const struct pool_float *p, struct rows input, struct tap_span ys,
                               struct tap_span xs, int32_t channel)
{
    ptrdiff_t channels = p->window.input_channels, start = xs.input * channels + channel;
    float result = p->is_mean ? 0 : p->low;
    for (int32_t i = 0; i < ys.count; i++) {
        const float *x = (const float *)row_of(input, ys.input + i) + start;
        for (int32_t k = 0; k < xs.count; k++) {
            float value = x[k * channels];
            if (p->is_mean)
                result += p->is_of_squares ? value * value : value;
            else if (value > result)
                result = value;
        }
    }
    if (p->is_mean)
        result /= (float)(ys.count * xs.count);
    return p->is_of_squares ? sqrtf(result) : result;
}

KERNEL void pool_float(const struct pool_float *p, struct rows input, struct rows output,
                       int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    for (int32_t row = first; row < end; row++) {
        struct tap_span ys = tap_rows_at(&w->y, row);
        float *to = row_of(output, row);
        for (int32_t column = 0; column < w->x.outputs; column++) {
            struct tap_span xs = tap_span_at(&w->x, column);
            for (int32_t channel = 0; channel < w->output_channels; channel++) {
                float result = pool_window_float(p, input, ys, xs, channel);
                *to++ = result < p->low ? p->low : result > p->high ? p->high : result;
            }
        }
    }
}

#endif
