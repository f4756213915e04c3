/* Fixed-point functions, with the roundings of gemmlowp, which TFLite uses. Qm.n is a number with m
 * integer and n fraction bits. */
#ifndef SNUG_KERNELS_FIXED_POINT_H
#define SNUG_KERNELS_FIXED_POINT_H

#include "rescale.h"

/* x must not be 0. */
HELPER int32_t leading_zeros(uint32_t x)
{
    int32_t count = 0;
    for (; x < 0x80000000U; x <<= 1)
        count++;
    return count;
}

/* x * 2^shift, saturated. The shift is from 0 to 31. */
HELPER int32_t saturating_shift_left(int32_t x, int32_t shift)
{
    int32_t limit = INT32_MAX >> shift;
    return x > limit ? INT32_MAX : x < -limit ? INT32_MIN : (int32_t)((uint32_t)x << shift);
}

/* 1 / (1 + x) in Q0.31, for x from 0 to 1. Three steps of Newton's method in Q2.29 invert
 * d = (1 + x) / 2, starting from 48/17 - 32/17 d. */
HELPER int32_t reciprocal_of_one_plus(int32_t x)
{
    int32_t d = (int32_t)(((uint32_t)x + 0x80000000U) >> 1);
    int32_t inverse = 1515870810 + multiply_fractions(d, -1010580540);
    for (int32_t step = 0; step < 3; step++) {
        int32_t error = (1 << 29) - multiply_fractions(d, inverse);
        inverse += saturating_shift_left(multiply_fractions(inverse, error), 2);
    }
    return saturating_shift_left(inverse, 1);
}

#endif
