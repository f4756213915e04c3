/* Divides vectors of floats by their Euclidean norms. */
#ifndef SNUG_KERNELS_L2_NORMALISE_FLOAT_H
#define SNUG_KERNELS_L2_NORMALISE_FLOAT_H

#include <math.h>

#include "rows.h"

struct l2_normalise_float {
    int32_t length, depth; /* Of a row, and of each vector in it. */
};

KERNEL void l2_normalise_float(const struct l2_normalise_float *p, struct rows input,
                               struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        for (int32_t at = 0; at < p->length; at += p->depth) {
            const float *x = (const float *)row_of(input, row) + at;
            float *y = (float *)row_of(output, row) + at;
            float sum = 0;
            for (int32_t i = 0; i < p->depth; i++)
                sum += x[i] * x[i];
            float norm = sqrtf(sum);
            norm = norm < 1e-6F ? 1e-6F : norm;
            for (int32_t i = 0; i < p->depth; i++)
                y[i] = x[i] / norm;
        }
    }
}

#endif
