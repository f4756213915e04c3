/* Divides vectors of int8 by their Euclidean norms. The output has a scale of 1/128. */
#ifndef SNUG_KERNELS_L2_NORMALISE_INT8_H
#define SNUG_KERNELS_L2_NORMALISE_INT8_H

#include "fixed_point.h"

struct l2_normalise_int8 {
    int32_t length, depth; /* Of a row, and of each vector in it. */
    int32_t zero_point;
};

/* 1 / sqrt(sum), by five steps of Newton's method in Q3.28. A sum of 0 counts as 1. */
HELPER struct scale inverse_root(int32_t sum)
{
    struct scale scale = {INT32_MAX, 0};
    int32_t root = 1 << 28, shift = -11;
    if (sum <= 1)
        return scale;
    for (; sum >= 1 << 29; sum /= 4)
        shift--;
    for (; sum < 1 << 27; sum *= 4)
        shift++;
    int32_t half = shift_and_round(sum >> 1, 1);
    for (int32_t step = 0; step < 5; step++) {
        int32_t cube =
            saturating_shift_left(multiply_fractions(multiply_fractions(root, root), root), 6);
        root = saturating_shift_left(
            multiply_fractions(3 << 27, root) - multiply_fractions(half, cube), 3);
    }
    scale.multiplier = multiply_fractions(root, 1518500250 /* sqrt(1/2) */) << max32(shift, 0);
    scale.shift = min32(shift, 0);
    return scale;
}

KERNEL void l2_normalise_int8(const struct l2_normalise_int8 *p, struct rows input,
                              struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        for (int32_t at = 0; at < p->length; at += p->depth) {
            const int8_t *x = (const int8_t *)row_of(input, row) + at;
            int8_t *y = (int8_t *)row_of(output, row) + at;
            int32_t sum = 0;
            for (int32_t i = 0; i < p->depth; i++)
                sum += (x[i] - p->zero_point) * (x[i] - p->zero_point);
            struct scale scale = inverse_root(sum);
            for (int32_t i = 0; i < p->depth; i++)
                y[i] =
                    (int8_t)clamp(rescale(x[i] - p->zero_point, scale.multiplier, scale.shift + 7),
                                  INT8_MIN, INT8_MAX);
        }
    }
}

#endif
