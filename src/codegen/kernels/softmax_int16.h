/* Softmax of int16, by interpolation in two tables. */
#ifndef SNUG_KERNELS_SOFTMAX_INT16_H
#define SNUG_KERNELS_SOFTMAX_INT16_H

#include "fixed_point.h"

struct softmax_int16 {
    int32_t length, depth; /* Of a row, and of each vector in it. */
    struct scale scale;    /* To units in which -65535 stands for -10. */
    /* 513 samples each, in Q0.15: exp(x) from -10 to 0, and 1 / x from 1 to 2. */
    const int16_t *exps, *inverses;
};

/* The position is from 0 to 65535. */
HELPER int32_t softmax_interpolate(const int16_t *table, int32_t position)
{
    const int16_t *pair = table + (position >> 7);
    return pair[0] + (((pair[1] - pair[0]) * (position & 127) + 64) >> 7);
}

KERNEL void softmax_int16(const struct softmax_int16 *p, struct rows input, struct rows output,
                          int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        for (int32_t at = 0; at < p->length; at += p->depth) {
            const int16_t *x = (const int16_t *)row_of(input, row) + at;
            int16_t *y = (int16_t *)row_of(output, row) + at;
            int32_t largest = INT16_MIN, sum = 0;
            for (int32_t i = 0; i < p->depth; i++)
                largest = max32(largest, x[i]);
            for (int32_t i = 0; i < p->depth; i++) {
                int32_t exponent = rescale(x[i] - largest, p->scale.multiplier, p->scale.shift);
                y[i] = (int16_t)softmax_interpolate(p->exps, clamp(exponent, -65535, 0) + 65535);
                sum += y[i];
            }
            int32_t zeros = leading_zeros((uint32_t)sum);
            int32_t mantissa = (int32_t)((((uint32_t)sum << (zeros - 1)) + (1U << 13)) >> 14);
            int32_t inverse = softmax_interpolate(p->inverses, min32(mantissa - 65536, 65535));
            for (int32_t i = 0; i < p->depth; i++)
                y[i] = (int16_t)min32(shift_and_round(y[i] * inverse, 31 - zeros), INT16_MAX);
        }
    }
}

#endif
