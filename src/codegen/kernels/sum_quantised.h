/* Sums or means of int8 or int16. */
#ifndef SNUG_KERNELS_SUM_QUANTISED_H
#define SNUG_KERNELS_SUM_QUANTISED_H

#include "quantised_range.h"
#include "reduction.h"

struct sum_quantised {
    struct reduction shape;
    int32_t width; /* Of an element, in bytes. */
    uint32_t bias; /* Cancels the input's zero point. The sum wraps, as in TFLite. */
    struct scale scale;
    int32_t zero_point;
};

KERNEL void sum_quantised(const struct sum_quantised *p, struct rows input, struct rows output,
                          int32_t first, int32_t end)
{
    const struct reduction *shape = &p->shape;
    const int32_t stride = shape->stride, span = shape->taps * stride, width = p->width;
    const int32_t high = width == 1 ? INT8_MAX : INT16_MAX, zero = p->zero_point;
    for (int32_t row = first; row < end; row++) {
        void *y = row_of(output, row);
        for (int32_t i = 0; i < shape->output_length; i++) {
            struct reduction_start start = reduction_start_of(shape, row, i);
            int32_t sum = (int32_t)p->bias;
            for (int32_t k = 0; k < shape->rows; k++) {
                const void *x = reduction_taps(shape, input, start, k, width);
                if (width == 1)
                    for (int32_t at = 0; at < span; at += stride)
                        sum = sum_modulo_32(sum, ((const int8_t *)x)[at]);
                else
                    for (int32_t at = 0; at < span; at += stride)
                        sum = sum_modulo_32(sum, ((const int16_t *)x)[at]);
            }
            int32_t result =
                clamp(apply_scale(sum, p->scale), -high - 1 - zero, high - zero) + zero;
            if (width == 1)
                ((int8_t *)y)[i] = (int8_t)result;
            else
                ((int16_t *)y)[i] = (int16_t)result;
        }
    }
}

#endif
