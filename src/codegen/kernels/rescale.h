/* Multiplies integers by a real number, with the two roundings of TFLite's 8-bit scheme. */
#ifndef SNUG_KERNELS_RESCALE_H
#define SNUG_KERNELS_RESCALE_H

#include "rows.h"

/* It stands for multiplier * 2^(shift - 31). The multiplier is 0, or from 2^30 up. */
struct scale {
    int32_t multiplier, shift;
};

/* a * b / 2^31, to the nearest; halves go up. The two must not both be INT32_MIN. */
HELPER int32_t multiply_fractions(int32_t a, int32_t b)
{
    return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* x / 2^shift, to the nearest; halves go away from zero. The shift is from 0 to 31. */
HELPER int32_t shift_and_round(int32_t x, int32_t shift)
{
    int32_t mask = (int32_t)((1U << shift) - 1);
    return (x >> shift) + ((x & mask) > (mask >> 1) + (x < 0));
}

HELPER int32_t rescale(int32_t x, int32_t multiplier, int32_t shift)
{
    int32_t raised = (int32_t)((uint32_t)x << max32(shift, 0));
    return shift_and_round(multiply_fractions(raised, multiplier), max32(-shift, 0));
}

HOT_HELPER int32_t clamp(int32_t x, int32_t low, int32_t high)
{
    return min32(max32(x, low), high);
}

#endif
