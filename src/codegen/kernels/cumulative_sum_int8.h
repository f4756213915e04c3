/* Cumulative sums of int8. */
#ifndef SNUG_KERNELS_CUMULATIVE_SUM_INT8_H
#define SNUG_KERNELS_CUMULATIVE_SUM_INT8_H

#include "cumulative_axis.h"
#include "rescale.h"

struct cumulative_sum_int8 {
    struct cumulative_axis axis;
    int32_t input_zero_point, output_zero_point;
    struct scale scale; /* For a sum with 19 fraction bits. */
};

KERNEL void cumulative_sum_int8(const struct cumulative_sum_int8 *p, struct rows input,
                                struct rows output, int32_t first, int32_t end)
{
    int32_t zero = p->output_zero_point;
    for (int32_t row = first; row < end; row++) {
        const int8_t *x = row_of(input, row);
        int8_t *y = row_of(output, row);
        for (int32_t line = 0; line < p->axis.lines; line++) {
            int32_t at = cumulative_start(&p->axis, line);
            /* As in TFLite Micro, the sum starts from the quantised number 0, and wraps. */
            uint32_t sum = (uint32_t)-p->input_zero_point;
            for (int32_t i = 0; i < p->axis.depth; i++, at += p->axis.step) {
                uint32_t before = sum;
                sum += (uint32_t)(x[at] - p->input_zero_point);
                int32_t result = rescale((int32_t)((p->axis.is_exclusive ? before : sum) << 19),
                                         p->scale.multiplier, p->scale.shift);
                y[at] = (int8_t)(clamp(result, INT8_MIN - zero, INT8_MAX - zero) + zero);
            }
        }
    }
}

#endif
