/* The backward pass of a pool. In the forward pass, it can also save where each maximum was. */
#ifndef SNUG_KERNELS_POOL_GRADIENT_H
#define SNUG_KERNELS_POOL_GRADIENT_H

#include "sliding_window.h"

enum pool_job {
    POOL_MEAN_GRADIENT,
    POOL_MAX_GRADIENT_BY_INPUT,   /* To the first maximum of each window. */
    POOL_MAX_GRADIENT_BY_INDICES, /* Likewise, from a saved byte for each output. */
    POOL_SAVE_INDICES
};

struct pool_gradient {
    struct sliding_window window;
    int32_t job, bytes;
};

struct pooled_taps {
    ptrdiff_t start, row_step, step;
    int32_t columns, count;
};

HELPER ptrdiff_t pooled_tap(const struct pooled_taps *taps, int32_t index)
{
    return taps->start + index / taps->columns * taps->row_step +
           index % taps->columns * taps->step;
}

HELPER int32_t first_maximum(const struct pooled_taps *taps, const float *x)
{
    int32_t best = 0;
    for (int32_t i = 1; i < taps->count; i++)
        best = x[pooled_tap(taps, i)] > x[pooled_tap(taps, best)] ? i : best;
    return best;
}

KERNEL void pool_gradient(const struct pool_gradient *p, struct rows gradient, struct rows saved,
                          struct rows output, int32_t first, int32_t end)
{
    const struct sliding_window *w = &p->window;
    const ptrdiff_t channels = w->input_channels;
    const float *g = gradient.at;
    float *to = output.at;
    ptrdiff_t at = 0;
    memset(output.at, 0, (size_t)p->bytes);
    for (int32_t row = first; row < end; row++) {
        for (int32_t column = 0; column < w->x.outputs; column++) {
            struct tap_span ys = tap_rows_at(&w->y, row), xs = tap_span_at(&w->x, column);
            struct pooled_taps taps = {((ptrdiff_t)ys.input * w->x.inputs + xs.input) * channels,
                                       w->x.inputs * channels, channels, max32(xs.count, 1),
                                       ys.count * xs.count};
            for (ptrdiff_t channel = 0; channel < channels; channel++, taps.start++, at++) {
                if (p->job == POOL_SAVE_INDICES)
                    ((uint8_t *)output.at)[at] = (uint8_t)first_maximum(&taps, saved.at);
                else if (p->job == POOL_MAX_GRADIENT_BY_INDICES)
                    to[pooled_tap(&taps, ((const uint8_t *)saved.at)[at])] += g[at];
                else if (p->job == POOL_MAX_GRADIENT_BY_INPUT)
                    to[pooled_tap(&taps, first_maximum(&taps, saved.at))] += g[at];
                for (int32_t i = 0; p->job == POOL_MEAN_GRADIENT && i < taps.count; i++)
                    to[pooled_tap(&taps, i)] += g[at] / (float)taps.count;
            }
        }
    }
}

#endif
