/* Reciprocal square roots, by Newton's method in fixed point. */
#ifndef SNUG_KERNELS_RSQRT_INT16_H
#define SNUG_KERNELS_RSQRT_INT16_H

#include "quantised_range.h"

struct rsqrt_int16 {
    int32_t length, zero_point;
    struct scale scale; /* It includes the 2^-20 of the root. */
    struct quantised_range range;
};

/* 2^20 / sqrt(x), for x from 1 to 65535. The iteration has 28 fraction bits. */
HELPER int32_t fixed_reciprocal_root(int32_t x)
{
    const int32_t one = 1 << 28, root_of_half = 1518500250;
    int32_t root = one, shift = 9;
    if (x == 1)
        return 1 << 20;
    for (; x < 1 << 27; x *= 4)
        shift++;
    for (int32_t step = 0; step < 5; step++) {
        int32_t cube = multiply_fractions(multiply_fractions(root, root), root);
        cube = cube >= 1 << 25 ? INT32_MAX : cube * 64;
        root = 8 * (multiply_fractions(one + one / 2, root) - multiply_fractions(x / 4, cube));
    }
    return shift_and_round(multiply_fractions(root, root_of_half), 31 - shift);
}

/* Zero and below give the largest result. */
HELPER int32_t quantised_reciprocal_root(const struct rsqrt_int16 *p, int32_t x)
{
    if (x <= p->zero_point)
        return p->range.high;
    return into_quantised_range(apply_scale(fixed_reciprocal_root(x - p->zero_point), p->scale),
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
