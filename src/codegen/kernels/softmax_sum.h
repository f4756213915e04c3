/* The denominator of an 8-bit softmax. Qm.n is a number with m integer and n fraction bits. */
#ifndef SNUG_KERNELS_SOFTMAX_SUM_H
#define SNUG_KERNELS_SOFTMAX_SUM_H

#include "norm_bits.h"

/* table[d] is the exponential, in Q0.31, of an input that is d below the largest. It is 0 from
 * `count` on. */
struct softmax_powers {
    const int32_t *table;
    int32_t count;
};

HELPER int32_t softmax_power(struct softmax_powers powers, int32_t below)
{
    return below < powers.count ? powers.table[below] : 0;
}

HELPER int32_t softmax_largest(const int8_t *x, int32_t depth)
{
    int32_t largest = INT8_MIN;
    for (int32_t i = 0; i < depth; i++)
        largest = most(largest, x[i]);
    return largest;
}

/* With 19 fraction bits, saturated. It is at least 1.0, which the largest input adds. */
HELPER uint32_t softmax_sum(struct softmax_powers powers, const int8_t *x, int32_t depth,
                            int32_t largest)
{
    uint64_t sum = 0;
    for (int32_t i = 0; i < depth; i++)
        sum += ((uint32_t)softmax_power(powers, largest - x[i]) + 2048) >> 12;
    return sum > UINT32_MAX ? UINT32_MAX : (uint32_t)sum;
}

/* 1 / (1 + x) in Q0.31, for x from 0 to 1. Three steps of Newton's method in Q2.29 invert
 * d = (1 + x) / 2, starting from 48/17 - 32/17 d. */
HELPER int32_t softmax_reciprocal(int32_t x)
{
    int32_t d = (int32_t)(((uint32_t)x + 0x80000000U) >> 1);
    int32_t inverse = 1515870810 + multiply_fractions(d, -1010580540);
    for (int32_t step = 0; step < 3; step++) {
        int32_t error = (1 << 29) - multiply_fractions(d, inverse);
        inverse += norm_shift_left(multiply_fractions(inverse, error), 2);
    }
    return norm_shift_left(inverse, 1);
}

#endif
