/* Sums or means of int8. */
#ifndef SNUG_KERNELS_SUM_INT8_H
#define SNUG_KERNELS_SUM_INT8_H

#include "reduction.h"
#include "rescale.h"

struct sum_int8 {
    struct reduction shape;
    uint32_t bias; /* It takes the input's zero points out. The sum wraps, as in TFLite. */
    struct scale scale;
    int32_t zero_point;
};

KERNEL void sum_int8(const struct sum_int8 *p, struct rows input, struct rows output, int32_t first,
                     int32_t end)
{
    const struct reduction *shape = &p->shape;
    int32_t stride = shape->stride, span = shape->taps * stride;
    for (int32_t row = first; row < end; row++) {
        int8_t *y = row_of(output, row);
        for (int32_t i = 0; i < shape->output_length; i++) {
            struct reduction_start start = reduction_start_of(shape, row, i);
            uint32_t sum = p->bias;
            for (int32_t k = 0; k < shape->rows; k++) {
                const int8_t *x = reduction_taps(shape, input, start, k, sizeof *x);
                for (int32_t at = 0; at < span; at += stride) {
                    uint32_t term = (uint32_t)x[at];
                    sum += term;
                }
            }
            int32_t result = rescale((int32_t)sum, p->scale.multiplier, p->scale.shift);
            y[i] = (int8_t)(clamp(result, INT8_MIN - p->zero_point, INT8_MAX - p->zero_point) +
                            p->zero_point);
        }
    }
}

#endif
