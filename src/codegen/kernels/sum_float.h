/* Sums or means of floats. */
#ifndef SNUG_KERNELS_SUM_FLOAT_H
#define SNUG_KERNELS_SUM_FLOAT_H

#include "reduction.h"

struct sum_float {
    struct reduction shape;
    float divisor;
};

KERNEL void sum_float(const struct sum_float *p, struct rows input, struct rows output,
                      int32_t first, int32_t end)
{
    const struct reduction *shape = &p->shape;
    int32_t stride = shape->stride, span = shape->taps * stride;
    for (int32_t row = first; row < end; row++) {
        float *y = row_of(output, row);
        for (int32_t i = 0; i < shape->output_length; i++) {
            struct reduction_start start = reduction_start_of(shape, row, i);
            float sum = 0;
            for (int32_t k = 0; k < shape->rows; k++) {
                const float *x = reduction_taps(shape, input, start, k, sizeof *x);
                for (int32_t at = 0; at < span; at += stride)
                    sum += x[at];
            }
            y[i] = sum / p->divisor;
        }
    }
}

#endif
