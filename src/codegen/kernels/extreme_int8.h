/* The maximum or minimum of int8 or bool, or its first index. */
#ifndef SNUG_KERNELS_EXTREME_INT8_H
#define SNUG_KERNELS_EXTREME_INT8_H

#include "reduction.h"

struct extreme_int8 {
    struct reduction shape;
    int32_t sign; /* -1 for the minimum. */
    int32_t gives_index;
};

KERNEL void extreme_int8(const struct extreme_int8 *p, struct rows input, struct rows output,
                         int32_t first, int32_t end)
{
    const struct reduction *shape = &p->shape;
    int32_t stride = shape->stride, span = shape->taps * stride;
    for (int32_t row = first; row < end; row++) {
        void *y = row_of(output, row);
        for (int32_t i = 0; i < shape->output_length; i++) {
            struct reduction_start start = reduction_start_of(shape, row, i);
            int32_t best = INT32_MIN, best_index = 0, index = 0;
            for (int32_t k = 0; k < shape->rows; k++) {
                const int8_t *x = reduction_taps(shape, input, start, k, sizeof *x);
                for (int32_t at = 0; at < span; at += stride, index++)
                    if (p->sign * x[at] > best)
                        best = p->sign * x[at], best_index = index;
            }
            if (p->gives_index)
                ((int32_t *)y)[i] = best_index;
            else
                ((int8_t *)y)[i] = (int8_t)(p->sign * best);
        }
    }
}

#endif
