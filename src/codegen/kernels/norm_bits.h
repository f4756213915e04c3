/* Brings the sum of a softmax or a norm into the range of a fixed-point approximation. */
#ifndef SNUG_KERNELS_NORM_BITS_H
#define SNUG_KERNELS_NORM_BITS_H

#include "rescale.h"

/* x must not be 0. */
HELPER int32_t norm_leading_zeros(uint32_t x)
{
    int32_t count = 0;
    for (; x < 0x80000000U; x <<= 1)
        count++;
    return count;
}

/* x * 2^shift, saturated. The shift is from 0 to 31. */
HELPER int32_t norm_shift_left(int32_t x, int32_t shift)
{
    int32_t limit = INT32_MAX >> shift;
    return x > limit ? INT32_MAX : x < -limit ? INT32_MIN : (int32_t)((uint32_t)x << shift);
}

#endif
