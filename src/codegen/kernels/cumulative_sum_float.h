/* Cumulative sums of floats. */
#ifndef SNUG_KERNELS_CUMULATIVE_SUM_FLOAT_H
#define SNUG_KERNELS_CUMULATIVE_SUM_FLOAT_H

#include "cumulative_axis.h"

struct cumulative_sum_float {
    struct cumulative_axis axis;
};

KERNEL void cumulative_sum_float(const struct cumulative_sum_float *p, struct rows input,
                                 struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const float *x = row_of(input, row);
        float *y = row_of(output, row);
        for (int32_t line = 0; line < p->axis.lines; line++) {
            int32_t at = cumulative_start(&p->axis, line);
            float sum = 0;
            for (int32_t i = 0; i < p->axis.depth; i++, at += p->axis.step) {
                float before = sum;
                sum += x[at];
                y[at] = p->axis.is_exclusive ? before : sum;
            }
        }
    }
}

#endif
