/* Divides vectors of int8 by their Euclidean norms. The output has a scale of 1/128. */
#ifndef SNUG_KERNELS_L2_NORMALISE_INT8_H
#define SNUG_KERNELS_L2_NORMALISE_INT8_H

#include "fixed_point.h"

struct l2_normalise_int8 {
    int32_t length, depth; /* Of a row, and of each vector in it. */
    int32_t zero_point;
};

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
