/* Reciprocal square roots of int16. */
#ifndef SNUG_KERNELS_RSQRT_INT16_H
#define SNUG_KERNELS_RSQRT_INT16_H

#include "fixed_point.h"
#include "quantised_range.h"

struct rsqrt_int16 {
    int32_t length, zero_point;
    struct scale scale; /* From a root with 20 fraction bits to the output. */
    struct quantised_range range;
};

/* Zero and below give the largest result. */
HELPER int32_t quantised_reciprocal_root(const struct rsqrt_int16 *p, int32_t x)
{
    if (x <= p->zero_point)
        return p->range.high;
    struct scale root = inverse_root(x - p->zero_point);
    return into_quantised_range(apply_scale(rescale(1, root.multiplier, root.shift + 20), p->scale),
                                p->range);
}

KERNEL void rsqrt_int16(const struct rsqrt_int16 *p, struct rows input, struct rows output,
                        int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const int16_t *from = row_of(input, row);
        int16_t *to = row_of(output, row);
        for (int32_t i = 0; i < p->length; i++)
            to[i] = (int16_t)quantised_reciprocal_root(p, from[i]);
    }
}

#endif
