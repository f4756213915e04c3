/* A kernel of its own, so that only a model with powers links powf. */
#ifndef SNUG_KERNELS_POWER_FLOAT_H
#define SNUG_KERNELS_POWER_FLOAT_H

#include <math.h>

#include "broadcasting.h"

struct power_float {
    struct broadcasting shape;
};

KERNEL void power_float(const struct power_float *p, struct rows bases, struct rows exponents,
                        struct rows output, int32_t first, int32_t end)
{
    for (int32_t row = first; row < end; row++) {
        const float *a = broadcast_row(&p->shape, 0, bases, row);
        const float *b = broadcast_row(&p->shape, 1, exponents, row);
        float *to = row_of(output, row);
        FOR_BROADCAST_PAIRS (p->shape, i, j, k)
            to[k] = powf(a[i], b[j]);
    }
}

#endif
