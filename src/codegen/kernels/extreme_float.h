/* The maximum or minimum of floats, or its first index. */
#ifndef SNUG_KERNELS_EXTREME_FLOAT_H
#define SNUG_KERNELS_EXTREME_FLOAT_H

#include "reduction.h"

struct extreme_float {
    struct reduction shape;
    float sign; /* -1 for the minimum. */
    int32_t gives_index;
};

KERNEL void extreme_float(const struct extreme_float *p, struct rows input, struct rows output,
                          int32_t first, int32_t end)
{
    const struct reduction *shape = &p->shape;
    int32_t stride = shape->stride, span = shape->taps * stride;
    for (int32_t row = first; row < end; row++) {
        float *y = row_of(output, row);
        for (int32_t i = 0; i < shape->output_length; i++) {
            struct reduction_start start = reduction_start_of(shape, row, i);
            /* As in TFLite, a search for the value starts from the lowest finite float, and one for
             * the index from the first input. */
            float best = -0x1.fffffep127F;
            int32_t best_index = 0, index = 0;
            if (p->gives_index)
                best =
                    p->sign * *(const float *)reduction_taps(shape, input, start, 0, sizeof best);
            for (int32_t k = 0; k < shape->rows; k++) {
                const float *x = reduction_taps(shape, input, start, k, sizeof *x);
                for (int32_t at = 0; at < span; at += stride, index++)
                    if (p->sign * x[at] > best)
                        best = p->sign * x[at], best_index = index;
            }
            if (p->gives_index)
                memcpy(y + i, &best_index, sizeof best_index); /* It may overlap the input. */
            else
                y[i] = p->sign * best;
        }
    }
}

#endif
