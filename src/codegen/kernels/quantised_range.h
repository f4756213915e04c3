/* The last step of quantised arithmetic. Sums and products wrap, as they do in TFLite. */
#ifndef SNUG_KERNELS_QUANTISED_RANGE_H
#define SNUG_KERNELS_QUANTISED_RANGE_H

#include "rescale.h"

struct quantised_range {
    int32_t zero_point, low, high;
};

HELPER int32_t sum_modulo_32(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

HELPER int32_t product_modulo_32(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a * (uint32_t)b);
}

HELPER int32_t apply_scale(int32_t x, struct scale scale)
{
    return rescale(x, scale.multiplier, scale.shift);
}

HELPER int32_t into_quantised_range(int32_t x, struct quantised_range range)
{
    return clamp(sum_modulo_32(x, range.zero_point), range.low, range.high);
}

#endif
