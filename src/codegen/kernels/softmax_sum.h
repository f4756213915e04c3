/* The denominator of an 8-bit softmax. */
#ifndef SNUG_KERNELS_SOFTMAX_SUM_H
#define SNUG_KERNELS_SOFTMAX_SUM_H

#include "fixed_point.h"

/* table[d] is the exponential, in Q0.31, of an input that is d below the largest. It is 0 from
 * `count` on. */
struct softmax_exps {
    const int32_t *table;
    int32_t count;
};

HELPER int32_t softmax_exp(struct softmax_exps exps, int32_t below)
{
    return below < exps.count ? exps.table[below] : 0;
}

HELPER int32_t softmax_max(const int8_t *x, int32_t depth)
{
    int32_t largest = INT8_MIN;
    for (int32_t i = 0; i < depth; i++)
        largest = max32(largest, x[i]);
    return largest;
}

/* With 19 fraction bits, saturated. It is at least 1.0, which the largest input adds. */
HELPER uint32_t softmax_sum(struct softmax_exps exps, const int8_t *x, int32_t depth,
                            int32_t largest)
{
    uint64_t sum = 0;
    for (int32_t i = 0; i < depth; i++)
        sum += ((uint32_t)softmax_exp(exps, largest - x[i]) + 2048) >> 12;
    return sum > UINT32_MAX ? UINT32_MAX : (uint32_t)sum;
}

#endif
